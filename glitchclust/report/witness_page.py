"""The section on witnesses as a page of its own, for findings that are written apart from any run."""

from pathlib import Path

from glitchclust import __version__
from glitchclust.report.page import PAGE, templates
from glitchclust.report.witnesses import witness_context
from glitchclust.runs.witnesses import Witnesses


def write_witness_page(found: Witnesses, folder: Path) -> None:
    template = templates().get_template("witness_page.html")
    page = template.render(witnesses=witness_context(found), version=__version__)
    (folder / PAGE).write_text(page, encoding="utf-8")
