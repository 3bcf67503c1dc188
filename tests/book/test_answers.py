"""Exercises answered in the page, by real Python in a real browser."""

import shutil
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

from dsdqn_lite.course import exercises
from tests.browsing import offline, serious_violations, serving
from tools import answers, editions
from tools.chapters import CHAPTERS

FIRST = "notebooks/01-gridworld.html"
RIGHT = """def updates_to_learn(phi, alpha):
    return len(phi) / alpha / np.linalg.eigvalsh(phi @ phi.T)[0]"""
PATIENCE = {"timeout": 120_000}
slow = pytest.mark.slow


def test_the_checks_need_nothing_but_numpy(tmp_path):
    shutil.copytree(exercises.__path__[0], tmp_path / "exercises")
    shutil.copy(answers.HERE / "run.py", tmp_path)
    code = "import run, sys; print({'torch', 'scipy', 'pandas', 'dsdqn_lite'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"set()"


@pytest.fixture(scope="module")
def root(site):
    if not shutil.which("npm"):
        pytest.skip("needs npm, to fetch Pyodide")
    with serving(site) as address:
        yield address


class Answer:
    def __init__(self, page, place=0):
        self.form = page.locator(".answer").nth(place)
        self.editor, self.verdict = self.form.get_by_role("textbox"), self.form.locator(".verdict")

    def press(self, button):
        self.form.get_by_role("button", name=button).click()

    def checked(self, code=None):
        if code is not None:
            self.editor.fill(code)
        self.press("Check")
        expect(self.form.locator(".check")).to_have_text("Check", **PATIENCE)
        return self.verdict.text_content()


@pytest.fixture
def page(root, browser):
    with browser.new_page() as page:
        page.goto(f"{root}/{FIRST}")
        yield page


@slow
def test_every_solution_is_right_in_the_page_and_no_starter_is(root, browser):
    """One Python judges them all, since each start takes seconds."""
    cases, in_notebook = [], 0
    with browser.new_page() as page:
        for path in CHAPTERS:
            page.goto(f"{root}/notebooks/{path.stem}.html")
            in_notebook += page.locator(".in-notebook a[href$='.ipynb']").count()
            cells = nbformat.read(path, as_version=4).cells
            starters = page.locator(".answer textarea").evaluate_all("e => e.map(x => x.value)")
            for cell, solution in zip(cells, cells[2:], strict=False):
                body, _, call = cell.source.partition("\n\n\nds.check")
                if editions.tagged(cell, "answer") and body in starters:
                    name, solved = call.split('"')[1], solution.source.partition("ds.check")[0]
                    cases += [
                        (name, body, False),
                        (name, f"{body}\n{solved}{name} = solution", True),
                    ]
        ask = """async cases => {
            const worker = new Worker("../_static/answers/worker.js", {type: "module"}), all = [];
            for (const [name, code] of cases) all.push(await new Promise(done => {
                worker.onmessage = ({data}) => (data.message || data.fault) && done(data);
                worker.postMessage({name, code});
            }));
            return all;
        }"""
        replies = page.evaluate(ask, cases)
    assert (len(cases) // 2, in_notebook) == (len(exercises.EXERCISES) - 1, 1)
    for (name, _, is_right), reply in zip(cases, replies, strict=True):
        assert reply["right"] == is_right and "raised" not in reply["message"], (name, reply)


@slow
def test_a_reader_goes_wrong_in_every_way_and_then_right(root, browser):
    with browser.new_page(color_scheme="dark") as page:
        requests = []
        page.context.on("request", lambda request: requests.append(request.url))
        page.goto(f"{root}/{FIRST}", wait_until="networkidle")
        answer, start = Answer(page), "def updates_to_learn(phi, alpha):\n    "
        assert not page.workers and not any("/python/" in url for url in requests)

        assert "Not attempted" in answer.checked()
        assert "Line 3 raised NameError" in answer.checked(f"{start}x = 1\n    return y")
        assert "cannot read line 2" in answer.checked(f"{start}return 1 +")
        assert "called updates_to_learn" in answer.checked("x = 1")
        assert "Line 1 raised SystemExit" in answer.checked("raise SystemExit")
        assert "it gives 7" in answer.checked(f"{start}return 7")
        assert "fastest direction" in answer.checked(RIGHT.replace("[0]", "[-1]"))

        markup = "<img src=x onerror=alert(1)>"
        assert markup in answer.checked(f"print({markup!r})\nraise ValueError({markup!r})")
        expect(answer.form.locator(".printed")).to_have_text(markup)
        assert answer.form.locator("img").count() == 0
        assert serious_violations(page, ".answer") == []

        answer.editor.fill("while True:\n    print('again')")
        answer.press("Check")
        expect(answer.form.locator(".printed")).to_contain_text("… and more.")
        answer.press("Stop")
        expect(answer.verdict).to_contain_text("Stopped")
        assert answer.checked(RIGHT) == "Right, in all 12 cases."
        assert all(url.startswith((root, "data:", "blob:")) for url in requests)
        assert any(url.endswith(".wasm") for url in requests)


@slow
def test_an_answer_survives_a_reload_and_a_reset_can_be_undone(page):
    answer = Answer(page)
    starter = answer.editor.input_value()
    answer.editor.fill(RIGHT)
    page.reload()
    expect(answer.editor).to_have_value(RIGHT)
    answer.press("Reset")
    expect(answer.editor).to_have_value(starter)
    answer.editor.press("Control+z")
    expect(answer.editor).to_have_value(RIGHT)
    answer.press("Reset")
    page.reload()
    expect(answer.editor).to_have_value(starter)


@slow
def test_the_keyboard_alone_passes_through_edits_and_checks(page):
    answer, keys = Answer(page), page.keyboard
    answer.editor.focus()
    keys.press("Tab")
    expect(answer.form.locator(".check")).to_be_focused()
    for key in ("Shift+Tab", "Control+a"):
        keys.press(key)
    keys.type(RIGHT.replace("\n    ", "\n") + "\n")
    for key in ("Tab", "Backspace", "Backspace", "Control+Enter"):
        keys.press(key)
    expect(answer.editor).to_have_value(RIGHT + "\n")
    expect(answer.verdict).to_contain_text("Right", **PATIENCE)
    for key in ("Escape", "Tab"):
        keys.press(key)
    expect(answer.form.locator(".check")).to_be_focused()


@slow
def test_from_disk_on_a_phone_it_says_what_to_do_and_on_paper_it_is_the_plain_cell(site, browser):
    with offline(browser, viewport={"width": 390, "height": 800}, has_touch=True) as page:
        page.goto((site / FIRST).as_uri())
        answer, cell = Answer(page), page.locator(".cell.tag_answer").first
        answer.editor.fill(RIGHT)
        answer.form.get_by_role("button", name="Check").tap()
        expect(answer.verdict).to_contain_text("make serve")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        expect(cell).to_be_hidden()
        page.emulate_media(media="print")
        expect(answer.form).to_be_hidden()
        expect(cell).to_contain_text("# your code here", use_inner_text=True)


@slow
def test_without_the_runtime_it_says_what_to_do(site, browser, tmp_path):
    shutil.copytree(site, tmp_path / "site", ignore=shutil.ignore_patterns("python", "slides"))
    with serving(tmp_path / "site") as root, browser.new_page() as page:
        page.goto(f"{root}/{FIRST}")
        for _ in range(2):
            assert "install Node.js" in Answer(page).checked(RIGHT)


def test_without_npm_the_build_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(answers, "RUNTIME", tmp_path / "tools" / "runtime")
    app = type("App", (), {"outdir": tmp_path, "builder": type("Builder", (), {"name": "html"})})
    answers.add_python(app, None)
    assert (tmp_path / "_static/answers/checks.zip").exists()
    assert not (tmp_path / "_static/answers/python").exists()
    assert not any((tmp_path / "tools").iterdir())


@slow
def test_in_firefox(root, firefox):
    firefox.get(f"{root}/{FIRST}")
    editor, button, verdict = (
        firefox.find_element("css selector", f".answer {part}")
        for part in ("textarea", ".check", ".verdict")
    )

    def check(code, awaited):
        editor.send_keys(Keys.CONTROL, "a")
        editor.send_keys(code)
        editor.send_keys(Keys.CONTROL, Keys.ENTER)
        WebDriverWait(firefox, 120).until(lambda _: awaited in verdict.text)

    check("while True: pass", "Checking")
    button.send_keys(Keys.ENTER)
    assert "Stopped" in verdict.text
    check(RIGHT.replace("\n    ", Keys.ENTER), "Right")
    firefox.refresh()
    assert firefox.find_element("css selector", ".answer textarea").get_property("value") == RIGHT
