"""Writes each message, proof, ledger line and sample input of the tests to corpus/seeds, for the fuzzers to start from."""

import gzip
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
FIXTURES, SEEDS = HERE.parent / "fixtures", HERE / "corpus/seeds"
INPUTS = HERE.parent / "crates/cli/tests/inputs"
FLAGS = ["2 weeks ago", "1h30m", "2026-11-01 08:15:00 +0100", "a=b", "mesh-llm:http://[::1]:3131", "postgres://a:b@c,d:1/e?f=g"]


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
        if file.suffix == ".gz":
            yield gzip.decompress(content)
    yield from map(str.encode, FLAGS)


SEEDS.mkdir(parents=True, exist_ok=True)
for seed in seeds():
    # Bare digests and keys teach a fuzzer nothing.
    if len(seed) != 32 and len(seed) <= 65536:
        (SEEDS / hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)
