import inspect
import re
import shlex
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import click
import matplotlib.pyplot as plt
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import glitchclust
from glitchclust import partitions
from glitchclust.cli import main
from glitchclust.config.parsing import make_config
from glitchclust.simulate import SETS, STANDARD

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCES = [path for folder in ("glitchclust", "benchmarks", "configs") for path in (ROOT / folder).rglob("*.py")]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", text_of(page))


def code_in(page):
    return re.findall(r"`([^`]+)`", prose(page))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text_of(page))


def commands_in(block):
    lines = [shlex.split(line, comments=True) for line in block.splitlines() if line.startswith("glitchclust ")]
    return [words[1:] for words in lines]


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


@pytest.mark.parametrize(
    ("page", "names"), [("partitions", partitions.__all__), ("families", STANDARD), ("api", SETS)], ids=range(3)
)
def test_the_laws_classes_and_sets_are_named(page, names):
    assert set(names) <= {code.partition("(")[0] for code in code_in(f"docs/{page}.md")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def cited(pattern):
    return {found for path in SOURCES for found in re.findall(pattern, text_of(path))}


def test_the_pages_that_the_source_cites_exist():
    assert {page for page in cited(r"docs/[\w-]+\.md") if not (ROOT / page).exists()} == set()


def test_the_equations_that_the_source_cites_exist():
    maths = "".join(text_of(f"docs/{page}.md") for page in ("model", "signal", "partitions"))
    numbered = re.findall(r"(?m)(?:\\tag\{|  \()([A-Z]\d+)(?:\}|\)$)", maths)
    citations = cited(r"\(([WFMGRNSP]\d+(?:(?:, | to )[A-Z]\d+)*)\)")
    assert len(numbered) == len(set(numbered))
    assert set(re.findall(r"[A-Z]\d+", " ".join(citations))) - set(numbered) == set()


def options_of(command):
    options = [one for one in command.params if isinstance(one, click.Option)]
    return {flag for one in options for flag in (*one.opts, *one.secondary_opts) if flag.startswith("--")}


def test_each_command_is_listed_with_its_options():
    page = prose("docs/running.md")
    in_place = re.findall(r"`(\w+)`", re.search(r"All but (.*) also take", page)[1])
    listed = {}
    for commands, options in re.findall(r"(?m)^\| (\[?`.*?) \|(.*)", page):
        for name in re.findall(r"`(\w+)", commands):
            writing = [] if name in in_place else ["--out", "--overwrite"]
            listed[name] = {*re.findall(r"`(--[\w-]+)`", options), *writing}
    assert listed == {name: options_of(command) for name, command in main.commands.items()}
    assert options_of(main) <= set(code_in("docs/running.md"))


def test_the_examples_of_commands_and_settings_are_understood():
    for name, *arguments in commands_in("\n".join(block for page in PAGES for block in blocks(page, "sh"))):
        main.commands[name].make_context(name, arguments)
    for block in blocks("docs/running.md", "yaml"):
        assert make_config(**yaml.safe_load(block)) != make_config()


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks("docs/api.md", "python") + blocks("docs/partitions.md", "python"):
        exec(block, {})
    plt.close("all")
    assert "blip" in glitchclust.load("first").prototypes
    assert Path("F1.pdf").stat().st_size > 0


def test_the_first_run_works_and_each_column_that_follows_from_it_is_described(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        result = CliRunner().invoke(main, ["--quiet", *arguments])
        assert result.exit_code == 0, result.output

    for arguments in commands_in(blocks("docs/recipes.md", "sh")[0]):
        run(arguments)
    blips = pd.read_csv("monday/assignments.csv").query("cluster == 'Blip'")
    assert len(blips) > 20
    blips[["gps_time", "snr"]].assign(channel="H1:AUX").to_csv("aux.txt", index=False)
    blips[["gps_time"]].head(1).assign(label="Blip").to_csv("examples.txt", index=False)
    time = blips["gps_time"].iloc[0]
    run(["label", "monday", "--examples", "examples.txt"])
    run(["witness", "monday", "--aux", "aux.txt"])
    run(["export", "monday", "--out", "exported"])
    run(["history", "monday", "--out", "history"])
    run(["show", "monday", "--time", str(time)])
    run(["subtract", "monday", "--time", str(time), "--out", "cleaned"])
    tables = [path for path in tmp_path.rglob("*.csv") if path.parent.name != "data"]
    described = {code for page in ROOT.glob("docs/*.md") for code in code_in(page)}
    assert {name for path in tables for name in (path.name, *pd.read_csv(path))} - described == set()
