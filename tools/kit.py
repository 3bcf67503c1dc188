"""Make the course kit from the chapters: `python -m tools.kit [FOLDER]`."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import nbformat
from playwright.sync_api import Browser, Error, Playwright, sync_playwright

from . import editions, slides
from .chapters import CHAPTERS, ROOT


def chromium() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright: Playwright) -> Browser:
    """Windows and macOS keep browsers off the PATH, but Playwright knows where to look."""
    if path := chromium():
        return playwright.chromium.launch(executable_path=path)
    for channel in ("chrome", "msedge"):
        with suppress(Error):
            return playwright.chromium.launch(channel=channel)
    raise FileNotFoundError("Found no Chromium, Chrome or Edge.")


def build(out: Path, builder: str = "html") -> Path:
    """Build the book under `out`, and return the folder that holds its pages."""
    command = [str(shutil.which("jupyter-book", path=Path(sys.executable).parent)), "build"]
    options = ["--all", "-W", "--builder", builder, "--path-output", str(out)]
    subprocess.run([*command, str(ROOT), *options], check=True)
    return out / "_build" / builder


def print_pdf(page_path: Path, pdf: Path) -> None:
    with sync_playwright() as playwright:
        page = launch(playwright).new_page()
        page.set_default_timeout(300_000)
        page.goto(page_path.as_uri())
        page.evaluate("MathJax.startup.promise")
        # Paper cannot be unfolded. Code that only draws a figure stays out.
        folds = "article details:not(.hide), article .tag_solution details"
        page.evaluate(
            "folds => document.querySelectorAll(folds).forEach(f => f.open = true)", folds
        )
        footer = '<div style="margin: auto; font-size: 9px" class="pageNumber"></div>'
        page.pdf(
            path=pdf,
            format="A4",
            margin={"top": "16mm", "bottom": "18mm", "left": "16mm", "right": "16mm"},
            scale=0.85,
            print_background=True,
            outline=True,
            tagged=True,
            display_header_footer=True,
            header_template="<span></span>",
            footer_template=footer,
        )


def main(folder: str | Path = ROOT / "_build" / "kit") -> None:
    out = Path(folder).expanduser().absolute()
    with tempfile.TemporaryDirectory() as work:
        kit = Path(work, "kit")
        (kit / "student").mkdir(parents=True)
        slides.write_assets(kit / "slides")
        for path in CHAPTERS:
            notebook = nbformat.read(path, as_version=4)
            nbformat.write(editions.for_students(notebook), kit / "student" / path.name)
            (kit / "slides" / f"{path.stem}.html").write_text(slides.deck(notebook), "utf-8")
        site = build(Path(work), "singlehtml")
        shutil.copy(next(site.glob("*.whl")), kit / "student")
        # Sphinx puts this page in book/, but links its styles and images as if from the top.
        page = (site / "book" / "index.html").read_text("utf-8")
        (site / "index.html").write_text(page.replace("../_static/", "_static/"), "utf-8")
        shutil.copytree(kit, out, dirs_exist_ok=True)
        (out / "book.pdf").unlink(missing_ok=True)  # an old one may hold solutions now withheld
        try:
            print_pdf(site / "index.html", out / "book.pdf")
        except FileNotFoundError as error:
            sys.exit(f"{error} The student edition and the slides are in {out}, but no PDF.")
    print(f"The student edition, the slides and book.pdf are in {out}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
