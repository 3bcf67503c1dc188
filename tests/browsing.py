"""What the browser tests share."""

from contextlib import contextmanager
from threading import Thread

import pytest
from playwright.sync_api import expect

from tools import serve
from tools.chapters import ROOT

AXE = ROOT / ".tools" / "node_modules" / "axe-core" / "axe.min.js"
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=60_000)  # a busy machine is no fault of the page


@contextmanager
def offline(browser, **options):
    """Give a page with no network, and fail if it logs an error or tries to fetch anything."""
    with browser.new_context(offline=True, **options) as context:
        page, problems = context.new_page(), []
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("request", lambda r: r.url.startswith("http") and problems.append(r.url))
        yield page
        assert problems == []


@contextmanager
def serving(site):
    with serve.server(site, 0) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def drag_finger(page, points):
    """Touch the first point, move through the others, and lift. Playwright itself can only tap."""
    session = page.context.new_cdp_session(page)
    for i, (x, y) in enumerate(points):
        touch = {"type": "touchMove" if i else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        session.send("Input.dispatchTouchEvent", touch)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def drag_mouse(page, points):
    page.mouse.move(*points[0])
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*point)
    page.mouse.up()


def serious_violations(frame, selector):
    if not AXE.exists():
        pytest.skip("needs axe-core: npm install --no-save --prefix .tools axe-core")
    frame.add_script_tag(path=AXE)
    options = {"iframes": False, "preload": False, "resultTypes": ["violations"]}
    found = frame.evaluate("([where, options]) => axe.run(where, options)", [selector, options])
    return [
        (violation["id"], node["html"][:200], node["failureSummary"])
        for violation in found["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
