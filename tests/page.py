"""Opens each kind of page in headless Chromium, with hostile names. The argument is the folder for screenshots."""

import os
import sys
import tempfile
from pathlib import Path

from browsing import HOSTILE, SCREENS, check_looks, hindlog, launch, write_cards
from playwright.sync_api import sync_playwright

LONG = '"><svg/onload=alert(2)>\u202e' + "w" * 400


def write_pages():
    """Gives each page's file, with text that it must show."""
    hindlog("tour", "tour")
    hindlog("init", "--name", f"{HOSTILE} node")
    hindlog("rule", "set", "--after", "1")
    for name in (HOSTILE, LONG):
        record = hindlog("record", "--action", name, "--peer", name)
        hindlog("verdict", "record", "--about", f"{name}={record}", "--ruling", "contradicted")
        hindlog("halo", "log", "--agent", name, "--kind", "observe", "--summary", name)
    deal = hindlog("deal", "open")
    hindlog("deal", "step", deal, "completed")
    hindlog("deal", "step", deal, "failed")
    hindlog("deal", "share", "--to", HOSTILE, deal, "-o", "deals.json")
    hindlog("halo", "prove", HOSTILE, "-o", "level.json")
    hindlog("record", "--action", "uncovered")
    hindlog("page", "-o", "hostile.html")
    for name in ("deals", "level"):
        hindlog("verify", f"{name}.json", "--key", hindlog("key"), "--html", f"{name}.html")
    write_cards()
    hindlog("verify", "card.json", "--key", hindlog("key"), "--html", "card.html")
    hindlog("verify", "tampered.json", "--key", hindlog("key"), "--html", "tampered.html", status=1)
    return {
        "tampered.html": ["Do not rely", "the content is not what was signed", "tampered.json"],
        "tour/history.html": ["Private", "provider-b was blocked"],
        "hostile.html": [f"{HOSTILE} was blocked", "\\u202e", "Not covered", "L0 Session local"],
        "deals.html": [HOSTILE, "Outcomes: not established", "Step completed", "Step failed"],
        "level.html": [HOSTILE, "not proved"],
        "card.html": ["History card", "Verified"],
    }


def check(browser, file, texts, screen, scheme, screenshots):
    width, height = SCREENS[screen]
    page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
    events = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.goto(file.as_uri())
    where = f"{file.name}, {screen}, {scheme}"

    assert page.locator("script").count() == 0, where
    # The keyboard alone reaches and opens everything that opens.
    for _ in range(page.locator("a, summary").count()):
        page.keyboard.press("Tab")
        if page.locator("summary:focus").count():
            page.keyboard.press("Enter")
    assert page.locator("details:not([open])").count() == 0, where
    shown = page.inner_text("body")
    assert all(text in shown for text in texts), (where, shown)
    check_looks(page, where)
    assert events == [file.as_uri()], (where, events)
    page.screenshot(path=screenshots / f"{file.stem}-{screen}-{scheme}.png", full_page=True)
    page.close()


def main():
    screenshots = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.chdir(folder)
        os.environ.update(HINDLOG_STORE="store", HINDLOG_STATE="state")
        browser = launch(playwright)
        for file, texts in write_pages().items():
            for screen, scheme in (("desktop", "light"), ("phone", "dark")):
                check(browser, Path(file).resolve(), texts, screen, scheme, screenshots)
    print(f"the pages pass; screenshots are in {screenshots}")


main()
