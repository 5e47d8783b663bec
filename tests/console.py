"""Uses the console in headless Chromium, on a store with 200 peers and 60 days of verdicts.

The argument is the folder for screenshots.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from datetime import UTC, datetime, timedelta
from pathlib import Path

from browsing import HOSTILE, SCREENS, check_looks, hindlog, launch
from playwright.sync_api import expect, sync_playwright

BAD = "bedrock-eu"
ARN = "arn:aws:bedrock:eu-central-1:123456789012:application-inference-profile/a-long-shared-prefix-and-then-"
BUSY = ["azure-east", BAD, "vertex-us"]
QUIET = [HOSTILE, ARN + "one", ARN + "two", *(f"worker-{number:03}" for number in range(194))]
QUIET_PER_DAY = 7
DAYS = 60


def lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def share_wrong(peer, days_ago):
    """One provider has a bad day and is let back in, and later goes bad for good."""
    if peer != BAD:
        return 0.015
    return 0.7 if days_ago == 31 else 0.4 if days_ago < 7 else 0.015


def live_one_day(days_ago, chance):
    now = ["--now", (datetime.now(UTC) - timedelta(days=days_ago, minutes=5)).isoformat()]
    quiet = [QUIET[(days_ago * QUIET_PER_DAY + turn) % len(QUIET)] for turn in range(QUIET_PER_DAY)]
    served = [peer for peer in BUSY for _ in range(chance.randint(14, 22))] + quiet
    chance.shuffle(served)
    actions, verdicts = [], []
    for number, peer in enumerate(served):
        a, b = chance.randint(3, 99), chance.randint(3, 99)
        answer = a * b - (chance.random() < share_wrong(peer, days_ago))
        labels = {"request": f"r{days_ago}-{number}", "customer": chance.choice(["acme", "globex", "initech"])}
        prompt = [{"role": "user", "content": f"What is {a} times {b}?"}]
        call = {"input": prompt, "output": f"It is {answer}.", "keep": True}
        actions.append({"action": "chat", "peer": peer, "model": "small", "labels": labels, **call})
        note = {} if answer == a * b else {"note": f"The product is {a * b}, and not {answer}."}
        verdicts.append({"request": labels["request"], "ruling": "fail" if note else "pass", **note})
    hindlog(*now, "record", "-", feed=lines(actions))
    if days_ago == 29:
        hindlog(*now, "unblock", BAD, "--reason", "They rolled the update back.")
    hindlog(*now, "verdict", "record", "-", feed=lines(verdicts))
    if days_ago == 45:
        hindlog(*now, "block", "vertex-us", "--for", "2d", "--reason", "Planned maintenance")


def make_store():
    start = ["--now", f"{DAYS}d"]
    hindlog(*start, "init", "--name", "gateway")
    hindlog(*start, "rule", "set", "--after", "9", "--of-last", "60", "--never-block", "azure-east")
    hindlog(*start, "pool", "set", "chat", *BUSY)
    chance = random.Random(7)
    for days_ago in reversed(range(DAYS)):
        live_one_day(days_ago, chance)
    hindlog("block", ARN + "two", "--for", "12h", "--reason", "Quota is used up")
    for session, kind, summary, uses in [
        ("monday", "observe", "The user asks for the weather", []),
        ("monday", "remember", HOSTILE, ["--uses", "e1"]),
        ("tuesday", "act", "Looked up the forecast", ["--uses", "e2", "--trigger", "request"]),
    ]:
        hindlog("halo", "log", "--agent", "helper", "--session", session, "--kind", kind, "--summary", summary, *uses)
    hindlog("deal", "step", hindlog("deal", "open", "--with", "Acme Ltd"), "failed")


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def open_tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def walk_to_a_prompt(page):
    """Returns the addresses on the way."""
    expect(page.locator("h1")).to_have_text("2 peers are blocked")
    block = page.locator("article", has_text=BAD)
    expect(block).to_contain_text("after 9 contradictions among its last 60 verdicts")
    expect(page.locator("article", has_text=ARN + "two")).to_contain_text("Quota is used up")
    block.get_by_role("link", name="verdicts behind it").click()
    addresses = {"block": page.url}
    verdict = page.locator("#cited .verdicts > li").first
    expect(verdict).to_contain_text("The product is")
    verdict.locator("a code").first.click()
    expect(page.locator(".exchange")).to_contain_text("What is")
    expect(page.locator(".exchange")).to_contain_text("It is")
    addresses["record"] = page.url
    page.locator("#judged a code").last.click()
    expect(page.locator("h1")).to_have_text("Verdict")
    return {**addresses, "verdict": page.url}


def browse(page):
    """Opens every other kind of view, and returns their addresses."""
    open_tab(page, "Peers")
    addresses = {"peers": page.url}
    names = []
    while True:
        names += page.locator("tbody th a").all_inner_texts()
        if not page.get_by_role("link", name="Next page").count():
            break
        page.get_by_role("link", name="Next page").click()
    assert names == sorted([*BUSY, *QUIET], key=str.lower), names

    page.get_by_role("searchbox").fill("ROCK-EU")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=BAD).click()
    addresses["peer"] = page.url
    expect(page.locator(".large .block")).to_have_count(2)
    expect(page.locator(".large .undo")).to_have_count(1)
    contradicted = json.loads(hindlog("--json", "counts", BAD))["peers"][BAD]["contradicted"]["verdict_capsule_ids"]
    page.get_by_role("link", name=f"Contradicted {len(contradicted)}").click()
    addresses["verdicts"] = page.url
    listed = page.locator(".verdicts .soft code").all_inner_texts()
    page.get_by_role("link", name="Older").click()
    listed += page.locator(".verdicts .soft code").all_inner_texts()
    assert listed == [verdict[:12] for verdict in reversed(contradicted)], listed

    open_tab(page, "Records")
    page.get_by_label("Label").fill("customer=acme")
    page.get_by_label("Since").fill("last week")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("last week")
    page.get_by_label("Since").fill("2d")
    page.keyboard.press("Enter")
    found = hindlog("--json", "list", "--label", "customer=acme", "--since", "2d")
    expect(page.locator("tbody tr")).to_have_count(len(json.loads(found)["records"]))
    addresses["records"] = page.url

    open_tab(page, "Agents")
    addresses["agents"] = page.url
    page.get_by_role("link", name="helper").click()
    expect(page.locator(".next")).to_contain_text("What L3 needs")
    addresses["agent"] = page.url
    page.get_by_role("link", name="1 link").first.click()
    expect(page.locator(".link")).to_contain_text(HOSTILE)
    addresses["channel"] = page.url

    for tab, text in [("Blocks", "Lapsed"), ("Deals", "1 failed step")]:
        open_tab(page, tab)
        expect(page.locator("main")).to_contain_text(text)
        addresses[tab.lower()] = page.url
    return addresses


def look_at(page, addresses, screenshots):
    for name, address in addresses.items():
        page.goto(address)
        for screen, (width, height) in SCREENS.items():
            page.set_viewport_size({"width": width, "height": height})
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                check_looks(page, f"{name}, {screen}, {scheme}")
                page.screenshot(path=screenshots / f"console-{name}-{screen}-{scheme}.png", full_page=True)


def nothing_without_a_token(addresses):
    stranger = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    pages = set()
    for address in addresses:
        try:
            raise AssertionError(stranger.open(address).read())
        except urllib.error.HTTPError as refusal:
            assert refusal.code == 401, address
            page = refusal.read().decode()
            # Apart from the address that the stranger asked for, each refusal is the same page.
            pages.add(page[: page.index('name="next"')] + page[page.index("<label>") :])
    assert len(pages) == 1 and "gateway" not in pages.pop()


def follow_and_undo(page, url):
    page.goto(url)
    reason = page.locator("article", has_text=BAD).get_by_label("Reason to unblock")
    reason.fill("The provider has mended")
    hindlog("block", "azure-east")
    hindlog("verify")
    expect(page.locator("h1")).to_have_text("3 peers are blocked", timeout=30_000)
    expect(page.locator("#log")).to_contain_text("last verified in full", timeout=30_000)
    # A block has appeared above the form, which keeps its text and the focus.
    page.keyboard.type(" it")
    page.keyboard.press("Enter")
    expect(page.locator(".title")).to_contain_text("Open")
    assert hindlog("route", BAD) == BAD
    assert json.loads(hindlog("--json", "why", BAD))["blocks"][0]["ended"]["reason"] == "The provider has mended it"

    page.get_by_label("Reason to block").fill("Too early")
    page.get_by_label("How long").select_option("1h")
    page.get_by_role("button", name="Block", exact=True).click()
    expect(page.locator(".title")).to_contain_text("Blocked")
    assert json.loads(hindlog("--json", "blocks"))["blocks"][BAD]["until"]


def search_while_records_arrive(page):
    open_tab(page, "Records")
    page.get_by_label("Model").fill("sm")
    hindlog("record", "--action", "late-arrival")
    expect(page.locator("tbody tr").first).to_contain_text("late-arrival", timeout=30_000)
    page.keyboard.type("all")
    expect(page.get_by_label("Model")).to_have_value("small")


def use(browser, url, screenshots):
    token = hindlog("token", "create", "on-call", "--scope", "read,operate")
    page = browser.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Failed to load resource" in message.text or faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))

    look_at(page, {"sign-in": url}, screenshots)
    page.set_viewport_size({"width": 1280, "height": 900})
    sign_in(page, "hindlog_wrong")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    sign_in(page, token)
    [cookie] = page.context.cookies()
    assert cookie["httpOnly"] and cookie["sameSite"] == "Lax" and token not in page.content()

    addresses = {"now": page.url, **walk_to_a_prompt(page), **browse(page)}
    look_at(page, addresses, screenshots)
    nothing_without_a_token(addresses.values())
    follow_and_undo(page, url)
    search_while_records_arrive(page)
    hindlog("token", "revoke", "on-call")
    expect(page.locator("h1")).to_have_text("Sign in", timeout=30_000)
    assert faults == [], faults


def main():
    screenshots = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.chdir(folder)
        os.environ.update(HINDLOG_STORE="store", HINDLOG_STATE="state")
        make_store()
        command = [os.environ["HINDLOG"], "--json", "serve", "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                use(launch(playwright), json.loads(server.stdout.readline())["api_url"], screenshots)
            finally:
                server.terminate()
    print(f"the console passes; screenshots are in {screenshots}")


if __name__ == "__main__":
    main()
