"""Times a shared page in headless Chromium, from the start of loading until the checked records are painted."""

import shutil
import statistics
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

RUNS = 9
PAINTED = """() => new Promise((resolve) => {
    const poll = () => document.querySelector(".record")
        ? requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
        : setTimeout(poll, 5);
    poll();
})"""


def main() -> None:
    times = []
    with sync_playwright() as playwright:
        for _ in range(RUNS):
            # A new browser has no compiled copy of the module.
            offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
            page = browser.new_page()
            page.goto(Path(sys.argv[1]).resolve().as_uri())
            times.append(page.evaluate(PAINTED))
            records = page.locator(".record").count()
            browser.close()
    print(f"{records} records: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms")


main()
