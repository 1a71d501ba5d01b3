"""The manual's examples run, and its links lead somewhere.

A page's blocks run in order, in one folder. A `<!-- not run: reason -->` line above a block skips it.
In a console block, commands start with "$ ", and their output is not compared.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from examples import make_churn, make_sales

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PROGRAMS = {"hornbeam": [sys.executable, "-m", "hornbeam"], "python": [sys.executable]}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples", folder / "examples")
    make_churn.write(folder / "churn.csv")
    make_sales.write(folder / "sales.csv")
    return folder


def commands(language, block):
    """Each command's words, and whether the page shows it ending in an error."""
    block = block.replace("\\\n", " ")
    for entry in block.splitlines() if language == "sh" else re.split(r"(?m)^\$ ", block)[1:]:
        line, _, output = entry.partition("\n")
        if words := shlex.split(line, comments=True):
            yield words, bool(re.search(r"(?m)^Error: ", output))


def run_command(words, fails, cli):
    if words[0] == "hornbeam" and not {"|", "<", ">"} & set(words):
        # In this process, which saves loading the kernels for every command.
        cli(*words[1:], status=2 if fails else 0)
        return
    assert "pip" not in words, "Mark blocks that install with <!-- not run: reason -->."
    line = " ".join(
        word if word in ("|", "<", ">") else shlex.join(PROGRAMS.get(word, [word])) for word in words
    )
    done = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=300)
    assert bool(done.returncode) == fails, f"{line}\n{done.stderr}"


@each_page
def test_examples_run(page, example_files, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "work"))
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for found in BLOCK.finditer(text):
        skipped, language, block = found.groups()
        if skipped:
            continue
        if language == "python":
            lines_above = "\n" * text.count("\n", 0, found.start(3))  # so a traceback names the page's line
            exec(compile(lines_above + block, page, "exec"), names)
        elif language in ("console", "sh"):
            for words, fails in commands(language, block):
                run_command(words, fails, cli)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []
