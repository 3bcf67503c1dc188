"""A chapter or an assignment as it is published and as students get it, and the settings for that.

`BOOK_ADDRESS` is the repository's address, and `BOOK_SOLUTIONS=no` withholds the chapters'
solutions. An assignment's are always withheld.
"""

import copy
import json
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode, v4

from .chapters import ROOT

COLAB_BRANCH = "colab"
SLIDE = re.compile(r"<!-- slide: (.*?)-->\n*", re.DOTALL)
HEADING = re.compile(r"### Exercise ([\d.]+): (.+)\n+\*([\w ]+), about (\d+) minutes\.\*")
BOOK_LINK = re.compile(r"\[([^\[\]]+)\]\(\.\./(book/[\w-]+)\.md(#[\w-]+)?\)")
SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION$.*?^ *# END SOLUTION$", re.DOTALL | re.MULTILINE)
GAP = "raise NotImplementedError  # your code here"


class Exercise(NamedTuple):
    number: str
    title: str
    kind: str
    minutes: int
    function: str  # the name that `ds.check` knows it by, or ""


def address() -> str:
    text = os.environ.get("BOOK_ADDRESS", "").strip().rstrip("/").removesuffix(".git")
    if text and not re.fullmatch(r"https://github\.com/[\w.-]+/[\w.-]+", text):
        raise ValueError(
            f"BOOK_ADDRESS must look like https://github.com/OWNER/NAME, not {text!r}."
        )
    return text


def shows_solutions() -> bool:
    answers = {"yes": True, "true": True, "no": False, "false": False}
    text = os.environ.get("BOOK_SOLUTIONS", "").strip() or "yes"
    if text.lower() not in answers:
        raise ValueError(f"BOOK_SOLUTIONS cannot be {text!r}. Choose from: yes, no.")
    return answers[text.lower()]


def title(notebook: NotebookNode) -> str:
    return notebook.cells[0].source.splitlines()[0].removeprefix("# ")


def tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def exercises(notebook: NotebookNode) -> list[Exercise]:
    found = []
    for cell, following in zip(notebook.cells, notebook.cells[1:], strict=False):
        if tagged(cell, "exercise"):
            if not (heading := HEADING.match(cell.source)):
                raise ValueError(f"An exercise must start as {HEADING.pattern}:\n{cell.source}")
            check = tagged(following, "answer") and re.search(r'check\("(\w+)"', following.source)
            number, title, kind, minutes = heading.groups()
            found.append(Exercise(number, title, kind, int(minutes), check[1] if check else ""))
    return found


def standalone(markdown: str) -> str:
    """Lead links to the book's pages to the published site, or leave their words if it has none."""
    if not address():
        return BOOK_LINK.sub(r"\1", markdown)
    owner, name = address().split("/")[-2:]
    host = f"{owner.lower()}.github.io"
    site = host if name.lower() == host else f"{host}/{name}"
    return BOOK_LINK.sub(rf"[\1](https://{site}/\2.html\3)", markdown)


def stamped(notebook: NotebookNode, source: str) -> NotebookNode:
    """Return a copy that stands alone, without slides, and installs from the git URL `source`."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        cell.source = standalone(SLIDE.sub("", cell.source)).rstrip()
    set_up = next(cell for cell in notebook.cells if cell.cell_type == "code")
    set_up.source = set_up.source.replace('SOURCE = ""', f'SOURCE = "{source}"')
    return notebook


def published(notebook: NotebookNode) -> NotebookNode:
    notebook = stamped(notebook, _source())
    if not shows_solutions():
        notebook.cells = [cell for cell in notebook.cells if not tagged(cell, "solution")]
    return notebook


def for_students(notebook: NotebookNode) -> NotebookNode:
    """Return a copy with no outputs, and with room for an answer in place of each solution."""
    notebook, cells = stamped(notebook, _source()), []
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if not tagged(cell, "solution"):
            cells.append(cell)
        elif tagged(cells[-1], "exercise"):
            cells += [v4.new_code_cell("# Your code"), v4.new_markdown_cell("*Your answer*")]
    notebook.cells = cells
    notebook.metadata.pop("outputs_made_from", None)
    return notebook


def skeleton(assignment: NotebookNode) -> NotebookNode:
    """Return an assignment's student edition, with a gap in place of each solution."""
    notebook = stamped(assignment, _source())
    notebook.cells = [cell for cell in notebook.cells if not tagged(cell, "solution")]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            gapped, gaps = SOLUTION.subn(rf"\1{GAP}", cell.source)
            if len(re.findall(r"(?i)#\s*(?:begin|end)\W*solution", cell.source)) != 2 * gaps:
                raise ValueError(f"A solution's markers are misspelt or unpaired:\n{cell.source}")
            cell.source = gapped
    return notebook


def offer(source: Path, downloads: Path, edition: Callable[[NotebookNode], NotebookNode]) -> None:
    """Sphinx copies each notebook whole for the download buttons. Put this edition in its place."""
    for path in downloads.glob("*.ipynb"):
        nbformat.write(edition(nbformat.read(source / path.name, as_version=4)), path)
        arguments = json.dumps([path.name, path.read_text("utf-8")])  # see book.js
        path.with_suffix(".ipynb.js").write_text(f"saveChapter(...{arguments});", "utf-8")


def _source() -> str:
    """Name this very commit, so that a student's copy keeps the module that it was written for."""
    if not address():
        return ""
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True)
    return f"{address()}@{commit.strip()}"
