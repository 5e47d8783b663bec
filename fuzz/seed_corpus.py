"""Writes each message, proof, ledger line and sample input of the tests to corpus/seeds, for the fuzzers to start from."""

import gzip
import hashlib
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
FIXTURES, SEEDS = HERE.parent / "fixtures", HERE / "corpus/seeds"
INPUTS = HERE.parent / "crates/cli/tests/inputs"
FLAGS = [
    "2 weeks ago",
    "1h30m",
    "2026-11-01 08:15:00 +0100",
    "a=b",
    "mesh-llm:http://[::1]:3131",
    "postgres://a:b@c,d:1/e?f=g",
]

MCP = "/mcp-token-of-the-fuzzer-0123456789"
QUERIES = [
    "/v1/route?peer=a&peer=b",
    "/v1/records?label=request%3Dr1&since=7d&limit=2",
    "/v1/counts?no_ids=true&peer=provider-a",
    "/v1/why/provider-a",
    "/v1/halo/report?agent=a",
    "/peer?name=provider-a&range=3d",
    "/verdicts?peer=provider-a&under=contradicted&before=9",
    "/records?status=ok&type=action&id=",
    "/record?event=1",
    "/channel?agent=a&channel=A%E2%86%92M",
    f"{MCP}/events?limit=2",
]
FORM = "application/x-www-form-urlencoded"
CALL = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}'
POSTS = [
    ("/v1/records", "application/json", '[{"action":"chat","peer":"a","once":"k","labels":{"request":"r2"}}]'),
    ("/v1/events", "application/json", '{"agent":"a","kind":"remember","summary":"s","key":"k"}'),
    ("/v1/verdicts", "application/json", '{"request":"r1","ruling":"fail"}'),
    ("/v1/traces", "application/json", '{"resourceSpans":[]}'),
    ("/v1/blocks", "application/json", '{"peer":"a","for":"1h","reason":"slow"}'),
    ("/sign-in", FORM, "token=hindlog_0&next=./peers"),
    ("/block", FORM, "peer=a&for=1h&reason=slow&form_token="),
    ("/unblock", FORM, "peer=a&reason=well&form_token="),
    (f"{MCP}/mcp", "application/json", CALL % ("history_route", '{"peers":["a"]}')),
    (f"{MCP}/mcp", "application/json", CALL % ("history_record", '{"action":"chat","peer":"a"}')),
    (f"{MCP}/mcp", "application/json", CALL % ("halo_trace", '{"limit":"2"}')),
]


def requests() -> Iterator[bytes]:
    for query in QUERIES:
        yield f"GET {query} HTTP/1.1\r\nCookie: a=b; c=d\r\n\r\n".encode()
    for path, media_type, body in POSTS:
        head = f"POST {path} HTTP/1.1\r\nAccept: application/json, text/event-stream\r\nContent-Type: {media_type}"
        yield f"{head}\r\n\r\n{body}".encode()
        yield f"{head}\r\nContent-Encoding: gzip\r\n\r\n".encode() + gzip.compress(body.encode(), mtime=0)


def certificate() -> bytes:
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout /dev/null -outform DER -subj /CN=db.example"
    extensions = [
        "subjectAltName=DNS:*.example,IP:127.0.0.1",
        "nameConstraints=permitted;DNS:example",
        "extendedKeyUsage=serverAuth",
    ]
    return subprocess.run(
        [*make.split(), *(f"-addext={each}" for each in extensions)], capture_output=True, check=True
    ).stdout


def documents(value: object) -> Iterator[bytes]:
    if isinstance(value, str):
        yield bytes.fromhex(value) if re.fullmatch("([0-9a-f]{2})+", value) else value.encode()
    elif isinstance(value, dict):
        yield from [json.dumps(value).encode()] if "kind" in value else documents(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from documents(item)


def seeds() -> Iterator[bytes]:
    for file in FIXTURES.glob("*/*.json"):
        for case in json.loads(file.read_text())["cases"]:
            yield from documents(case["input"])
    for file in FIXTURES.rglob("*.jsonl"):
        yield from file.read_bytes().splitlines()
    for file in [*INPUTS.rglob("*.*"), *FIXTURES.glob("evidence-bundle/peer-files/*.*")]:
        content = file.read_bytes()
        yield content
        if file.parent.name == "peer-files":
            yield b'<!DOCTYPE html><script type="application/json" id="evidence">%s</script>' % content
        if file.suffix == ".gz":
            yield gzip.decompress(content)
    yield from map(str.encode, FLAGS)
    yield from requests()
    yield certificate()


SEEDS.mkdir(parents=True, exist_ok=True)
for seed in seeds():
    # Bare digests and keys teach a fuzzer nothing.
    if len(seed) != 32 and len(seed) <= 65536:
        (SEEDS / hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)
