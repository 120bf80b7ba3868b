import inspect
import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import click
import pytest

import glitchclust
from glitchclust.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def code_in(page):
    return re.findall(r"`([^`]+)`", prose(ROOT / page))


def anchors(page):
    """As GitHub makes them from the headings."""
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def public(module):
    """Its `__all__`, or else the functions that it defines."""
    functions = inspect.getmembers(module, inspect.isfunction)
    own = [name for name, one in functions if one.__module__ == module.__name__ and not name.startswith("_")]
    return {name: getattr(module, name) for name in getattr(module, "__all__", own)}


def call_pattern(name, function):
    """Matches a call with each parameter in its place, and each plain default."""
    words = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and r"\*" not in words:
            words.append(r"\*")
        word = r"\*\*" * (one.kind is one.VAR_KEYWORD) + one.name
        if isinstance(one.default, str | int | float | tuple | None):
            word += "=" + re.escape(repr(one.default).replace("'", '"'))
        elif one.default is not one.empty:
            word += "=[^,]+"
        words += [word] * (one.name != "self")
    return rf"{name}\({', '.join(words)}\)"


def missing_from_reference(members):
    code = code_in("docs/api.md")
    patterns = [call_pattern(name, one) if callable(one) else name for name, one in members.items()]
    return [pattern for pattern in patterns if not any(re.fullmatch(pattern, text) for text in code)]


@pytest.mark.parametrize("module", ["", ".report", ".scoring", ".forecast", ".simulate"])
def test_the_reference_has_each_public_name_with_its_parameters(module):
    members = public(import_module(f"glitchclust{module}"))
    only_named = dict.fromkeys(members.keys() & {"Config", "Run", "GlitchclustError"})
    assert members
    assert missing_from_reference(members | only_named) == []


def test_the_reference_has_all_of_a_run():
    members = {name: one for name, one in inspect.getmembers(glitchclust.Run) if not name.startswith("_")}
    assert missing_from_reference(members | dict.fromkeys(field.name for field in fields(glitchclust.Run))) == []


@pytest.mark.parametrize("estimator", ["GlitchClusterer", "FeatureClusterer"])
def test_the_reference_has_the_estimators_methods(estimator):
    methods = {name: getattr(getattr(glitchclust, estimator), name) for name in ("fit", "fit_predict", "predict")}
    assert missing_from_reference(methods) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def options_of(command):
    options = [one for one in command.params if isinstance(one, click.Option)]
    return {flag for one in options for flag in (*one.opts, *one.secondary_opts) if flag.startswith("--")}


def test_each_command_is_listed_with_its_options():
    commands, _, settings = prose(ROOT / "docs/commands.md").partition("## Settings as options")
    rows = dict(re.findall(r"(?m)^\| `(\w+)(.*)", commands))
    rows["run"] = rows["classify"] = rows["run"] + settings
    listed = {name: set(re.findall(r"`(--[\w-]+)`", row)) for name, row in rows.items()}
    assert listed == {name: options_of(command) for name, command in main.commands.items()}
    assert options_of(main) <= set(code_in("docs/commands.md"))
