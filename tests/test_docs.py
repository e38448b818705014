"""The manual's code runs, and what it quotes is current."""

import json
import re
import shlex
import shutil

import pytest
from support.problems import ROOT
from support.processes import pinncc, python

from pinncc import limits

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_lead_somewhere(page, folder):
    """Commands run in order. A block with a title is a file; the other Python is one script."""
    text, script = page.read_text("utf-8"), ""
    for language, title, code in FENCE.findall(text):
        if language == "python" and title:
            (folder / title).write_text(code)
        elif language == "python":
            script += code
        elif language == "sh":
            for line in re.findall(r"^(?:\./run )?pinncc (.*)", code, re.MULTILINE):
                assert pinncc(*shlex.split(line)).exit_code == 0, line
        elif title:
            pinncc("compile", title.replace("_solver", ""))
            assert code in (folder / title).read_text()
    python(script, folder)
    for target, anchor in re.findall(r"\]\(([\w./]+)(?:#([\w-]+))?\)", text):
        linked = (page.parent / target).read_text("utf-8").lower()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked, (target, anchor)


def test_the_notebook_runs(folder):
    cells = json.loads((ROOT / "examples" / "tour.ipynb").read_text("utf-8"))["cells"]
    script = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    rate = python(f"{script}\nprint(fitted.parameters['beta'])", folder)
    assert float(rate) == pytest.approx(0.8, rel=0.02)


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "problems.md").read_text("utf-8")
    stated = re.findall(r"\| ([\d,]+) \|$", page, re.MULTILINE)
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert sorted(int(text.replace(",", "")) for text in stated) == sorted(values)
