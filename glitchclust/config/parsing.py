"""Settings from YAML and from options, checked, and back to commented YAML."""

import difflib
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, fields, is_dataclass, replace
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
import yaml

from glitchclust import __version__
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.in_memory import IN_MEMORY, InMemory, Input, as_inputs
from glitchclust.config.sections import Config

MAX_BYTES = 1_000_000
_MAX_DEPTH = 8
_RANGES = (("start", "end"), ("min_snr", "max_snr"), ("min_frequency", "max_frequency"))
_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false"}
_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


def make_config(source: Config | str | Path | None = None, **options: Any) -> Config:
    """A YAML file or a Config, or else the defaults, overridden by options. A section is given as a dict."""
    config = _load(Path(source).expanduser()) if isinstance(source, str | Path) else source or Config()
    config = _updated(config, {name: _held(name, value) for name, value in options.items()}, Path.cwd(), "")
    for low, high in _RANGES:
        if None not in (bounds := (getattr(config, low), getattr(config, high))) and bounds[0] >= bounds[1]:
            raise GlitchclustError(f"{low} ({bounds[0]}) must be less than {high} ({bounds[1]})")
    if config.scheduler and config.batch.system:
        raise GlitchclustError("give either a scheduler or a batch.system, not both")
    if config.cache and config.out and config.cache.resolve().is_relative_to(config.out.resolve()):
        raise GlitchclustError(f"{config.cache}: the cache must lie outside the run folder")
    return config


def _held(name: str, value: Any) -> Any:
    """An option, with any input that is in memory marked as such."""
    if name in ("snippets", "catalog") and not isinstance(value, str | os.PathLike | InMemory | None):
        return InMemory(value)
    if name in ("strain", "triggers", "segments", "examples") and not isinstance(value, str | None):
        return as_inputs(value)
    return value


def config_from_yaml(text: str | bytes, folder: Path = Path()) -> Config:
    """Relative paths are taken to be in `folder`."""
    try:
        _check_structure(text)
        # Every value stays text until its setting says what it is: YAML alone misreads 1e-3, 12:30 and dates.
        given = yaml.load(text, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise GlitchclustError(f"not valid YAML: {' '.join(str(error).split())}") from error
    if isinstance(given, dict):
        given.pop("version", None)
    return _updated(Config(), given, folder, "")


def config_to_yaml(config: Config) -> str:
    lines = ["# The version of glitchclust that wrote this file.", f'version: "{__version__}"', *_lines(config, "")]
    return "\n".join(lines) + "\n"


def _load(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise GlitchclustError(f"a config may hold at most {MAX_BYTES:,} bytes")
        return config_from_yaml(text, path.absolute().parent)
    except (OSError, GlitchclustError) as error:
        raise GlitchclustError(f"{path}: {getattr(error, 'strerror', error)}") from error


def _check_structure(text: str | bytes) -> None:
    """Refuse what YAML would take silently or slowly: tags, deep nesting, and a key given twice."""
    levels: list[list[str] | None] = []  # what each open mapping has held so far, keys and values in turn
    for event in yaml.parse(text, yaml.BaseLoader):
        line = f"line {event.start_mark.line + 1}" if event.start_mark else ""
        if getattr(event, "tag", None):
            raise GlitchclustError(f"{line}: YAML tags are not allowed")
        if isinstance(event, yaml.NodeEvent) and levels and (held := levels[-1]) is not None:
            key = getattr(event, "value", "")
            if len(held) % 2 == 0 and key in held[::2]:
                raise GlitchclustError(f"{line}: {key!r} is given twice")
            held.append(key)
        if isinstance(event, yaml.CollectionStartEvent):
            levels.append([] if isinstance(event, yaml.MappingStartEvent) else None)
        elif isinstance(event, yaml.CollectionEndEvent):
            levels.pop()
        if len(levels) > _MAX_DEPTH or (levels and len(levels[-1] or ()) > 1000):
            raise GlitchclustError(f"{line}: nested too deeply, or too many keys, to be a config")


def _updated(section: Any, given: Any, folder: Path, prefix: str) -> Any:
    if isinstance(given, type(section)):
        return given
    if not isinstance(given, Mapping):
        raise GlitchclustError(f"{prefix.rstrip('.') or 'a config'} must be a list of `key: value` lines")
    known = {field.name: field for field in fields(section)}
    changes = {}
    for key, value in given.items():
        if key not in known:
            raise GlitchclustError(f"unknown setting {prefix + str(key)!r}{_suggestion(str(key))}")
        if is_dataclass(known[key].default):
            changes[key] = _updated(getattr(section, key), value or {}, folder, f"{key}.")
        else:
            changes[key] = _checked(known[key], value, folder, prefix + key)
    return replace(section, **changes)


def _suggestion(key: str) -> str:
    names = {field.name: field.name for field in fields(Config)}
    for section in fields(Config):
        if is_dataclass(section.default):
            names |= {field.name: f"{section.name}.{field.name}" for field in fields(section.default)}
    close = difflib.get_close_matches(key.lower().rpartition(".")[2], names, 1)
    return f"; did you mean {names[close[0]]!r}?" if close else "; `glitchclust config` lists them all"


def _checked(field: Field, value: Any, folder: Path, name: str) -> Any:
    kind: Any = field.type
    absent = value is None or (isinstance(value, str) and value.lower() in ("", "~", "null", "none"))
    if get_origin(kind) is tuple:
        values = () if absent else value if isinstance(value, list | tuple) else [value]
        return tuple(_converted(get_args(kind)[0], one, folder, name) for one in values)
    if NoneType in get_args(kind):
        if absent:
            return None
        kind = Input if InMemory in get_args(kind) else get_args(kind)[0]
    if name in ("start", "end") and not isinstance(value, list | dict):
        from glitchclust.base.gpstime import to_gps

        try:
            return to_gps(_not_a_date(value))
        except GlitchclustError as error:
            raise GlitchclustError(f"{name}: {error}") from error
    return _converted(kind, value, folder, name, field.metadata["low"], field.metadata["high"])


def _not_a_date(time: Any) -> Any:
    """As GPS seconds, 20190402 would be in 1980, and 2019040215 in 2043."""
    if date := re.fullmatch(r"(199\d|20\d\d)(0[1-9]|1[0-2])([0-3]\d)(\d\d|\d{4}|\d{6})?", str(time).strip()):
        raise GlitchclustError(
            f"{time} is ambiguous: write {'-'.join(date.groups()[:3])} for a date, or {time}.0 for GPS"
        )
    return time


def _converted(
    kind: Any, value: Any, folder: Path, name: str, low: float | None = None, high: float | None = None
) -> Any:
    if isinstance(value, list | dict | None):
        raise GlitchclustError(f"{name} must be a single value")
    text = str(value)
    if kind == Input and text == IN_MEMORY:
        return value if isinstance(value, InMemory) else InMemory()
    if kind in (Input, Path):
        return folder / os.path.expanduser(text)  # noqa: PTH111 - Path's raises for an unknown user
    if kind is str:
        return text
    if low is not None:
        kind = Annotated[kind, msgspec.Meta(ge=low, le=high)]
    try:
        return msgspec.convert(_scalar(text), kind, strict=False)
    except msgspec.ValidationError:
        raise GlitchclustError(f"{name} must be {_described(kind)}, not {text[:60]!r}") from None


def _scalar(text: str) -> Any:
    """As people write it: msgspec takes only JSON's spellings, and so neither .5 nor yes."""
    for number in int, float:
        with suppress(ValueError):
            return number(text)
    return _BOOLEANS.get(text.lower(), text.lower())


def _described(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return f"one of {', '.join(map(str, get_args(kind)))}"
    if get_origin(kind) is Annotated:
        number, bounds = get_args(kind)
        return f"{_KIND_NAMES[number]} from {bounds.ge:g}" + (f" to {bounds.le:g}" if bounds.le else "")
    return _KIND_NAMES[kind]


def _lines(section: Any, indent: str) -> list[str]:
    lines = []
    for field in fields(section):
        value = getattr(section, field.name)
        if is_dataclass(field.default):
            lines += ["", f"# {value.__doc__}", f"{field.name}:", *_lines(value, "  ")]
        else:
            plain = [str(one) for one in value] if isinstance(value, tuple) else value
            entry = yaml.safe_dump({field.name: str(value) if isinstance(value, Input) else plain}, width=math.inf)
            lines += [indent + line for line in (f"# {field.metadata['help']}", *entry.splitlines())]
    return lines
