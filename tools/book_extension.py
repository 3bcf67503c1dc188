"""The Sphinx extension that fits Jupyter Book to this book."""

import html
import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.docutils import SphinxDirective, SphinxRole

from dsdqn_lite import __version__
from dsdqn_lite.settings import LinearSettings, Settings

from . import cross_links, editions, search, slides
from .chapters import ASSIGNMENTS, CHAPTERS, find
from .cover import draw_cover

WHEEL = f"dsdqn_lite-{__version__}-py3-none-any.whl"
SETTINGS = {"Settings": Settings, "LinearSettings": LinearSettings}
HOW_TO_RUN = """<p class="how-to-run">To change this chapter and run it again,
<a href="../_sources/notebooks/{stem}.ipynb">download it</a> and
<a href="../book/running.html">open it in Colab or Jupyter</a>. It also comes as
<a href="../slides/{stem}.html">slides</a>, and in the
<a href="../book/running.html#the-pdf-the-slides-and-the-student-edition">PDF and the student
edition</a>.</p>"""
COLAB_TITLE = re.compile(r"\A# @title .*\n")  # names a folded cell there, and is litter elsewhere


class SettingsTable(SphinxDirective):
    """List one of `SETTINGS`: each field, its default and its meaning."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
        for item in fields(SETTINGS[self.arguments[0]]):
            rows.append(f"| `{item.name}` | `{item.default!r}` | {item.metadata['doc']} |")
        return self.parse_text_to_nodes("\n".join(rows))


class LabTable(SphinxDirective):
    """List each chapter's exercises, and the time that they take."""

    def run(self) -> list[nodes.Node]:
        rows = ["| Chapter | Marked by `ds.check` | Marked by you | In all |", "|---|---|---|---|"]
        for path in CHAPTERS:
            notebook = nbformat.read(path, as_version=4)
            found = editions.exercises(notebook)
            checked, other = (
                "; ".join(
                    f"{e.number} {e.kind.lower()} ({e.minutes})"
                    for e in found
                    if bool(e.function) == flag
                )
                for flag in (True, False)
            )
            link = f"[{editions.title(notebook)}](../notebooks/{path.name})"
            rows.append(f"| {link} | {checked} | {other} | {sum(e.minutes for e in found)} |")
        return self.parse_text_to_nodes("\n".join(rows))


class WheelLink(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        link = f'<p><a href="../{WHEEL}" download>Download <code>{WHEEL}</code></a></p>'
        return [nodes.raw("", link, format="html")]


class CloneCommand(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        address = editions.address()
        text = f"```sh\ngit clone {address or 'ADDRESS'} features\ncd features\n```"
        if not address:
            text += (
                "\n\nThis copy of the book does not know where its repository is. Ask whoever gave "
                "you these pages for `ADDRESS`, which may be a URL or a folder."
            )
        return self.parse_text_to_nodes(text)


class KitLinks(SphinxDirective):
    """Link to the course kit on a site that has one, which is a site that the workflow builds."""

    def run(self) -> list[nodes.Node]:
        if not (editions.address() and os.environ.get("GITHUB_ACTIONS")):
            return self.parse_text_to_nodes(
                "This copy of the site has neither the PDF nor the student edition. In a clone, "
                "`make kit` writes them to `_build/kit/book.pdf` and `_build/kit/student/`."
            )
        chapters, assignments = (
            ", ".join(
                f'<a href="../kit/student/{prefix}{path.name}" download>{number}</a>'
                for number, path in enumerate(paths, 1)
            )
            for prefix, paths in (("", CHAPTERS), ("assignment-", ASSIGNMENTS))
        )
        links = (
            '<p>Here are <a href="../kit/book.pdf">the PDF</a>, '
            f"and the student edition of chapters {chapters}, and of assignments {assignments}.</p>"
        )
        return [nodes.raw("", links, format="html")]


class SlideLink(SphinxRole):
    """{slide}`3 Every state` links to the slide of deck 3 whose title starts so."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        number, _, start = self.text.partition(" ")
        headings = slides.headings(nbformat.read(path := find(number), as_version=4))
        place = next((i for i, each in enumerate(headings) if each.startswith(start)), None)
        if place is None:
            raise ValueError(f"No slide of {path.name} starts with {start!r}.")
        text = html.escape(f"Deck {number}: {headings[place]}")
        link = f'<a href="../slides/{path.stem}.html#/{place + 1}">{text}</a>'
        return [nodes.raw("", link, format="html")], []


def add_slides(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        slides.write_all(Path(app.outdir, "slides"), beside_book=True)


def add_cover_and_wheel(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        draw_cover(Path(app.outdir, "_static", "cover.png"))
        command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", str(app.outdir)]
        subprocess.run([*command, str(app.srcdir)], check=True, stdout=subprocess.DEVNULL)
        Path(app.outdir, f"dsdqn_lite-{__version__}.tar.gz").unlink()


def add_colab_buttons(app: Sphinx, config: Config) -> None:
    """Without the repository's address, the buttons would lead nowhere."""
    if address := editions.address():
        options = config.html_theme_options
        options |= {"repository_url": address, "repository_branch": editions.COLAB_BRANCH}
        options["launch_buttons"]["colab_url"] = "https://colab.research.google.com"


def read_published(app: Sphinx, name: str, source: list[str]) -> None:
    if name.startswith("notebooks/"):
        original = nbformat.reads(source[0], as_version=4)
        notebook, written = editions.published(original), {c.id: c.source for c in original.cells}
        for cell in notebook.cells:
            if cell.cell_type == "markdown":  # a page keeps the links that a lone copy gives up
                cell.source = editions.SLIDE.sub("", written[cell.id])
            cell.source = COLAB_TITLE.sub("", cell.source)
        notebook.cells[0].source += f"\n\n{HOW_TO_RUN.format(stem=Path(name).name)}"
        source[0] = nbformat.writes(notebook)


def offer_published(app: Sphinx, error: Exception | None) -> None:
    downloads = Path(app.outdir, "_sources", "notebooks")
    editions.offer(Path(app.srcdir, "notebooks"), downloads, editions.published)


def drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """The theme adds a live-code script that this book does not use, and that logs errors."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes}".lower()
    ]


def name_folds(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """A screen reader should say what a folded cell's button shows, not one label for them all."""
    context["body"] = context.get("body", "").replace(' aria-label="Toggle hidden content"', "")


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("settings-table", SettingsTable)
    app.add_directive("wheel-link", WheelLink)
    app.add_directive("clone-command", CloneCommand)
    app.add_directive("kit-links", KitLinks)
    app.add_directive("lab-table", LabTable)
    app.add_role("slide", SlideLink())
    app.connect("build-finished", add_slides)
    app.connect("source-read", read_published)
    app.connect("doctree-read", cross_links.link)
    app.connect("doctree-read", search.give_addresses, priority=900)
    app.connect("build-finished", search.write_passages)
    app.connect("build-finished", offer_published)
    app.connect("config-inited", add_colab_buttons)
    app.connect("html-page-context", drop_thebe, priority=900)
    app.connect("html-page-context", name_folds)
    app.connect("build-finished", add_cover_and_wheel)
    return {"parallel_read_safe": True}
