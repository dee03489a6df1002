"""The examples in the docs run."""

import re
import shlex
from pathlib import Path

import pytest

import smorn
from smorn.fleet.assets import as_asset, read_fleet
from smorn.live.sources.settings import read_sources

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for text in examples(page, "toml")[:1]:
        (tmp_path / "limits.toml").write_text(text)
    exec("\n".join(examples(page, "python")), {})
    assert capsys.readouterr().out


def test_the_settings_example(tmp_path):
    (tmp_path / "example.toml").write_text(examples(ROOT / "docs/benchmark.md", "toml")[0])
    settings = smorn.read_settings(tmp_path / "example.toml")
    assert (settings.channels["1"].unit, sum(each.patterns for each in settings.operations)) == ("MW", 1169)


def test_the_sources_example(tmp_path):
    for name in "smorn.der", "smorn_key.pem", "dcs.der":
        (tmp_path / name).touch()
    (tmp_path / "sources.toml").write_text(examples(ROOT / "docs/live.md", "toml")[0])
    assert [len(each.tags) for each in read_sources(tmp_path / "sources.toml").connections] == [2, 1]


def test_the_fleet_example(tmp_path):
    (tmp_path / "fleet.toml").write_text(examples(ROOT / "docs/fleet.md", "toml")[0])
    assets = [as_asset(fields) for fields in read_fleet(tmp_path / "fleet.toml").values()]
    assert [asset.estimates for asset in assets] == [True, True, False]


def test_the_simulator_commands(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in examples(ROOT / "docs/simulator.md", "sh")[0].splitlines():
        assert run(*shlex.split(line, comments=True)[1:])[0] == 0


def test_the_tutorial(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(examples(ROOT / "docs/tutorial.md", "sh")).splitlines():
        assert run(*shlex.split(line, comments=True)[1:])[0] == 0


def test_links_and_named_tests_exist():
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    for page in PAGES:
        text = page.read_text("utf-8")
        assert [link for link in re.findall(r"\]\(([\w./-]+)[#)]", text) if not (page.parent / link).exists()] == []
        assert [name for name in re.findall(r"`(test_\w+)`", text) if f"def {name}(" not in tests] == []
