"""The docs' commands and examples run, and the layout rules hold."""

import doctest
import importlib
import re
import subprocess
import sys

import pytest
from build_reference import render_reference
from files import ROOT, read_rows

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
CORE = sorted((ROOT / "core").rglob("*.py"))


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_tutorial_commands_run(tmp_path):
    (tmp_path / "run").write_text(f'#!/bin/sh\nexec "{ROOT}/run" "$@"\n')
    (tmp_path / "run").chmod(0o755)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    subprocess.run(
        ["bash", "-e", "-c", "".join(read_code_blocks(ROOT / "docs" / "tutorial.md", "sh"))],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    assert len(read_rows(tmp_path / "tutorial" / "targets.gpkg")) > 3
    assert read_rows(tmp_path / "tutorial" / "follow-up.gpkg")["shape"].notna().all()
    assert "strong" in set(read_rows(tmp_path / "tutorial" / "drill-targets.gpkg")["strength"])
    assert (tmp_path / "tutorial" / "model-field" / "sheets.pdf").exists()


@pytest.mark.parametrize(
    "example",
    [block for page in PAGES for block in read_code_blocks(page, "python")],
    ids=lambda block: block.split()[1],
)
def test_python_example_runs(example, tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    assert subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout


def test_demo_writes_a_report():
    output = subprocess.run([ROOT / "run", "demo"], check=True, capture_output=True, text=True).stdout
    report = ROOT / "demo-output" / "report.html"
    assert str(report) in output
    assert "better than chance" in report.read_text(encoding="utf-8")


def test_reference_is_current(plugin):
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == render_reference(plugin.provider), (
        "run ./run docs"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "path", [path for path in CORE if ">>>" in path.read_text(encoding="utf-8")], ids=lambda path: path.name
)
def test_docstring_examples_pass(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        doctest.testmod(
            importlib.import_module(
                ".".join(("geohawk", *path.relative_to(ROOT).with_suffix("").parts)).removesuffix(".__init__")
            )
        ).failed
        == 0
    )
