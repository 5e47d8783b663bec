"""Opens the pages that check themselves in headless Chromium. The argument is the folder of a newly built module."""

import base64
import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from browsing import hindlog, launch, write_cards
from playwright.sync_api import Browser, Page, expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
HOSTILE = "</script><!--<img src=x onerror=alert(1)>\u202e"
RED = "rgb(179, 38, 30)"
START = '<script type="application/json" id="evidence">'
BYTES = "Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0))"
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def write_evidence() -> None:
    hindlog("init", "--name", "gateway")
    hindlog("rule", "set", "--after", "1")
    prompt = json.dumps({"messages": [{"role": "user", "content": HOSTILE}], HOSTILE: 1})
    record = hindlog(
        "record", "--action", "chat", "--peer", "provider-a", "--keep", "--input", prompt, "--output", "41"
    )
    hindlog("verdict", "record", "--about", f"provider-a={record}", "--ruling", "contradicted")
    block = json.loads(hindlog("--json", "why", "provider-a"))["blocks"][0]["record"]
    hindlog("share", block, "--reveal", "input,output,peer", "-o", "block.html")
    hindlog("disclose", record, "-o", "disclosure.json")
    deal = hindlog("deal", "open")
    hindlog("deal", "step", deal, "completed")
    hindlog("deal", "share", "--to", "marketplace", deal, "-o", "deals.html")
    hindlog("halo", "log", "--agent", "helper", "--kind", "observe", "--summary", "a request came in")
    hindlog("halo", "prove", "helper", "-o", "level.html")
    hindlog("checkpoint", "-o", "checkpoint.cose")
    hindlog("export", "export")
    hindlog("verifier", "-o", "verifier.html")


def write_edits(key: str) -> dict[str, str]:
    """Writes edited copies of the block's page, and returns the text by which each must say where it fails."""
    text = Path("block.html").read_text()
    bundle = json.loads(text.split(START)[1].split("</script>")[0])
    judged = bundle["records"][0]["capsule_id"]
    sibling = bundle["completeness_certificate"]["memberships"][judged]["inclusion_proof"]["witness"][2]
    place = f"position 2: record {judged[:12]}"
    edits = {
        "payload.html": ('"value":41', '"value":42', f"{place}: agent_output"),
        "peer.html": ('"value":"provider-a"', '"value":"provider-b"', f"{place}: the revealed peer"),
        "proof.html": (sibling, "0" * 64, f"{place}: the record's inclusion proof"),
        "key.html": (key, key[::-1], "key_id: the checkpoint's member"),
    }
    for name, (old, new, _) in edits.items():
        Path(name).write_text(text.replace(old, new))
    return {name: where for name, (_, _, where) in edits.items()}


def visit(browser: Browser, file: str, events: list[str], scripts: bool = True) -> Page:
    """Opens a file, and adds to `events` each request, message and dialog that no page may cause."""
    page = browser.new_page(java_script_enabled=scripts, viewport={"width": 360, "height": 740})
    address = Path(file).resolve().as_uri()
    page.on("request", lambda request: request.url == address or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.goto(address)
    return page


def shows(page: Page, result: str, *texts: str) -> None:
    expect(page.locator("#verdict h2")).to_have_text(result)
    for text in texts:
        expect(page.locator("main")).to_contain_text(text)
    assert page.locator("img, iframe, object, main script, [onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360, "the page scrolls sideways"


def check_pages(browser: Browser, key: str, edits: dict[str, str]) -> None:
    events: list[str] = []
    hostile_text = HOSTILE.replace("\u202e", "\\u202e")
    for file, texts in {
        "block.html": [
            hostile_text,
            "Block · provider-a",
            "gateway ruled contradicted",
            "the selection is the sender's",
        ],
        "deals.html": ["marketplace"],
        "level.html": ["helper"],
    }.items():
        page = visit(browser, file, events)
        shows(page, "Incomplete", "anyone could have made")
        assert "which you trust" not in page.inner_text("body") and "came from the sender" in page.inner_text("body")
        for typed, result in [
            (hindlog("key", "--pem"), "Verified"),
            (key[:-1], "Incomplete"),
            (key.upper(), "Verified"),
        ]:
            page.fill("#keys", typed)
            shows(page, result, *texts)
        page.close()

    for file, where in edits.items():
        page = visit(browser, file, events)
        shows(page, "Failed")
        expect(page.locator("#verdict")).to_contain_text(where)
        expect(page.locator("#verdict")).to_have_css("background-color", RED)
        assert page.locator(".record").count() == 0, file
        page.close()

    page = visit(browser, "block.html", events, scripts=False)
    assert "Nothing was checked" in page.inner_text("main") and "provider-a" not in page.inner_text("body")

    page = visit(browser, "verifier.html", events)
    page.fill("#keys", key)
    page.set_input_files("#file", "disclosure.json")
    shows(page, "Verified", hostile_text)
    for file, result in [("peer.html", "Failed"), ("block.html", "Verified"), ("verifier.html", "Nothing was checked")]:
        page.evaluate(DROP, [file, Path(file).read_text()])
        shows(page, result)
    page.set_input_files("#file", "block.html")
    hindlog("--store", "stranger", "init", "--name", "stranger")
    page.fill("#keys", hindlog("--store", "stranger", "key"))
    shows(page, "Failed", "not among the keys given")
    assert not events, events


def behaviour(report: dict | None) -> object:
    """Returns the parts of a report that rewording a message does not change, or None if nothing was checked."""
    if not report or "checks" not in report:
        return None
    checks = [(check["name"], check["status"]) for check in report["checks"]]
    findings = [(finding["code"], finding["position"]) for finding in report["findings"]]
    results = [
        report.get(name) for name in ("subject", "ok", "complete", "verdict", "claims", "bundle_digest", "level")
    ]
    return results, checks, findings


def compare_modules(browser: Browser, folders: list[Path], key: str, files: list[Path]) -> None:
    pages = {}
    for folder in folders:
        module = gzip.decompress((folder / "module.wasm.gz").read_bytes())
        assert all(os.fsencode(path) not in module for path in (ROOT, f"{Path.home()}/")), (
            f"{folder} names a local path"
        )
        page = pages[folder] = browser.new_page()
        page.evaluate(f"() => {{ {(folder / 'module.js').read_text()}; window.wasm_bindgen = wasm_bindgen; }}")
        load = f"async (encoded) => {{ await wasm_bindgen({{ module_or_path: {BYTES} }}); }}"
        page.evaluate(load, base64.b64encode(module).decode())
    run = f"([name, encoded, keys]) => {{ try {{ return wasm_bindgen.report(name, {BYTES}, keys, Date.now() / 1000); }} catch {{ return null; }} }}"
    for file in files:
        untrusted = json.loads(hindlog("--json", "verify", str(file), status=None) or "null")
        keys = (untrusted or {}).get("signers") or [key]
        trusted = json.loads(
            hindlog("--json", "verify", str(file), *(f"--key={each}" for each in keys), status=None) or "null"
        )
        encoded = base64.b64encode(file.read_bytes()).decode()
        for folder, page in pages.items():
            for native, typed in [(untrusted, ""), (trusted, " ".join(keys))]:
                theirs = json.loads(page.evaluate(run, [file.name, encoded, typed]) or "null")
                assert behaviour(theirs) == behaviour(native), f"{file.name}: {folder} differs; run bindings/web/build"


def write_cases() -> list[Path]:
    """Writes each bundle of the conformance suite to a file."""
    files = []
    for case in json.loads((ROOT / "fixtures/evidence-bundle/verify.json").read_text())["cases"]:
        files.append(Path(f"{case['name']}.json"))
        files[-1].write_text(case["input"]["json"])
    return files


def main() -> None:
    modules = [ROOT / "crates/page/src/checking", Path(sys.argv[1]).resolve()]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.chdir(folder)
        os.environ.update(HINDLOG_STORE="store", HINDLOG_STATE="state")
        write_evidence()
        key = hindlog("key")
        edits = write_edits(key)
        browser = launch(playwright)
        check_pages(browser, key, edits)

        write_cards()
        # Away from its checkpoints, the command reads a ledger's lines as a browser gets them.
        shutil.copy("export/capsules.jsonl", "lines.jsonl")
        others = ["disclosure.json", "checkpoint.cose", "lines.jsonl", "export/checkpoints.jsonl"]
        files = [*Path().glob("*.html"), *map(Path, [*others, "card.json", "tampered.json"]), *write_cases()]
        compare_modules(browser, modules, key, files)
    print(f"the pages check themselves, and both modules agree with the command on {len(files)} files")


main()
