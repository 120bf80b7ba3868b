"""Settings that earlier releases wrote into config.yaml and results.h5, which must open for ever."""

import logging
from typing import Any

log = logging.getLogger(__name__)

# Each former setting, such as "model.name", with what it is called today, or None if it is gone.
FORMER: dict[str, str | None] = {}


def modernise(given: dict[str, Any]) -> None:
    """Rename or remove the former settings among those read from YAML."""
    for former, current in FORMER.items():
        section, key = _place(given, former)
        if key not in section:
            continue
        value = section.pop(key)
        if current is None:
            log.info("the setting %s no longer exists, and is ignored", former)
        else:
            section, key = _place(given, current, create=True)
            section.setdefault(key, value)


def _place(given: dict[str, Any], setting: str, create: bool = False) -> tuple[dict[str, Any], str]:
    name, _, key = setting.rpartition(".")
    if name and create and not given.get(name):
        given[name] = {}
    section = given.get(name) if name else given
    return section if isinstance(section, dict) else {}, key
