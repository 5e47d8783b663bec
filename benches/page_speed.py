"""Times a shared page in headless Chromium, from the start of loading until the checked records are painted."""

import shutil
import statistics
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

RUNS = 5
PAINTED = """() => new Promise((resolve) => {
    const poll = () => document.querySelector(".record")
        ? requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
        : setTimeout(poll, 5);
    poll();
})"""


def main() -> None:
    waits = []
    work = []
    with sync_playwright() as playwright:
        for _ in range(RUNS):
            # A new browser has no compiled copy of the module.
            offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(Path(sys.argv[1]).resolve().as_uri())
            waits.append(page.evaluate(PAINTED))
            metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
            work.append(metrics["ThreadTime"] * 1000)
            records = page.locator(".record").count()
            browser.close()
    print(f"{records} records, medians: painted after {statistics.median(waits):.0f} ms")
    print(f"processor time of the page's main thread: {statistics.median(work):.0f} ms")


main()
