"""The Sphinx extension that shows the assignments, and only ever in their student edition."""

from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from . import assignments, editions
from .chapters import ASSIGNMENTS

HOW_TO_RUN = """<p class="how-to-run">To do this assignment,
<a href="../_sources/{name}.ipynb">download it</a> and
<a href="../book/running.html">open it in Colab or Jupyter</a>.</p>"""
FOLD = {"code_prompt_show": "Show the check", "code_prompt_hide": "Hide the check"}


class AssignmentTable(SphinxDirective):
    """List what each assignment's solution and its usual bugs score, beside its bar."""

    def run(self) -> list[nodes.Node]:
        rows = [
            "| Assignment | Bar | Solution: median (range) | Its seeds that reach the bar "
            "| Runs with a ruinous bug that do |",
            "|---|---|---|---|---|",
        ]
        for path in ASSIGNMENTS:
            if (stored := assignments.beside(path, "scores.csv")).exists():
                title = editions.title(nbformat.read(path, as_version=4))
                cells = [f"[{title}](../assignments/{path.name})", *_summary(pd.read_csv(stored))]
                rows.append(f"| {' | '.join(cells)} |")
        return self.parse_text_to_nodes("\n".join(rows))


def _summary(table: pd.DataFrame) -> list[str]:
    right, reached = table["variant"] == "solution", table["score"] >= table["bar"]
    low, middle, high = table["score"][right].quantile([0, 0.5, 1])
    return [
        f"{table['bar'][0]:g}".replace("-", "−"),
        f"{middle:.3g} ({low:.3g} to {high:.3g})".replace("-", "−"),
        *(f"{reached[rows].sum()} of {rows.sum()}" for rows in (right, ~right)),
    ]


def read_student_edition(app: Sphinx, name: str, source: list[str]) -> None:
    if name.startswith("assignments/"):
        notebook = editions.skeleton(nbformat.reads(source[0], as_version=4))
        notebook.cells[0].source += f"\n\n{HOW_TO_RUN.format(name=name)}"
        for cell in assignments.checks(notebook).values():
            cell.metadata.update(tags=["check", "hide-input"], mystnb=FOLD)
        source[0] = nbformat.writes(notebook)


def offer_student_edition(app: Sphinx, error: Exception | None) -> None:
    downloads = Path(app.outdir, "_sources", "assignments")
    editions.offer(Path(app.srcdir, "assignments"), downloads, editions.skeleton)


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("assignment-table", AssignmentTable)
    app.connect("source-read", read_student_edition, priority=100)
    app.connect("build-finished", offer_student_edition, priority=100)  # before any hook can fail
    return {"parallel_read_safe": True}
