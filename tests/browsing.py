"""What the tests of the pages and of the console share: running the command, and checking how a page looks."""

import json
import os
import shutil
import subprocess
from pathlib import Path

HOSTILE = "</script><img src=x onerror=alert(1)>"
SCREENS = {"desktop": (1280, 900), "phone": (320, 740)}
CONTRAST = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (c) => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = (node) => {
        const colour = channels(getComputedStyle(node).backgroundColor);
        return colour[3] === 0 ? behind(node.parentElement) : colour;
    };
    const ratio = (node) => light(channels(getComputedStyle(node).color)) / light(behind(node));
    return Math.min(...[...document.querySelectorAll("body *")].map(ratio).map((r) => Math.max(r, 1 / r)));
}"""
# The short words that are split over two lines. Ids and long names have to break somewhere.
BROKEN_WORDS = """() => {
    const broken = [];
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        for (const run of texts.currentNode.data.matchAll(/\\S+/g)) {
            if (!/^[A-Za-z]{2,15}[.,:]?$/.test(run[0])) continue;
            const range = new Range();
            range.setStart(texts.currentNode, run.index);
            range.setEnd(texts.currentNode, run.index + run[0].length);
            if (new Set([...range.getClientRects()].map((box) => Math.round(box.top))).size > 1) broken.push(run[0]);
        }
    }
    return broken;
}"""


def hindlog(*arguments, feed=None, status=0):
    done = subprocess.run([os.environ["HINDLOG"], *arguments], input=feed, capture_output=True, text=True, check=False)
    assert status in (done.returncode, None), (arguments, done.stderr)
    return done.stdout.strip()


def write_cards():
    """Writes the store's history card to card.json, and with one letter changed to tampered.json."""
    request = {"subject": {"checkpoints": None}, "coverage": {"min_freshness": 1}, "derivation": "history_card/1"}
    reply = hindlog("answer", feed=json.dumps(request))
    Path("card.json").write_text(reply)
    card = json.loads(reply)["artifact"]
    middle = len(card) // 2
    changed = card[:middle] + ("B" if card[middle] == "A" else "A") + card[middle + 1 :]
    Path("tampered.json").write_text(reply.replace(card, changed))


def launch(playwright):
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)


def check_looks(page, where):
    assert page.locator("img, iframe, object, [onerror], [onload]").count() == 0, where
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], f"{where} is too wide"
    assert page.evaluate(CONTRAST) >= 4.5, f"{where} has faint text"
    assert page.evaluate(BROKEN_WORDS) == [], (where, page.evaluate(BROKEN_WORDS))
