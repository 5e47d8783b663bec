"""Counts an excerpt from a live Mesh-LLM node, as it is and in SQLite. The arguments are the command and the folder."""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from capsule_emit.artifact.record import Record
from capsule_emit.artifact.sqlite import SqliteArtifactStore
from cll.log import AppendInput
from cll.log import sqlite as log_sqlite

NODE_KEY = "99d5ce4f8e9f9c2442189096a248482dea1145a600e06e18c941729c83843aff"
REFEREE = "91abddbcdf24bfa5920edb467fa125a4506f8a7bad204880b68f92675f62e2d9"
REFEREE_KEY = "6216dcc48158cdb961a544f30201796aa3401ea58a295f359fc2000c040b9e26"
VERDICT = "4df68071dfc59899edbf6fdb23f9ae527317b351b4182cd9acad1583039a6f1d"
MODEL = "30b938adaffb906e1f025bd8f267f86c91b435d5a6d04f7c920200e52aefdd0c"
# The outcome that the node's operators published.
EXPECTED = {
    "0ab1b0bb93c21ccb4b7a5fff63ce05b346719658ffe9bcb989993cb0132edd94": {"contradicted": [VERDICT]},
    "16a607c33006dd4243cb2347c4bdbaa5129a590b5257eea62ac5047abcf87864": {"corroborated": [VERDICT]},
}


def hindlog(*arguments: str | Path, status: int = 0) -> Any:
    done = subprocess.run([sys.argv[1], "--json", *arguments], check=False, capture_output=True, text=True)
    assert done.returncode == status, done
    return json.loads(done.stdout)


def state(folder: Path) -> dict[Path, tuple[int, bytes]]:
    paths = [folder, *folder.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.read_bytes() if path.is_file() else b"") for path in paths}


def filled(buckets: Any) -> dict[str, list[str]]:
    return {name: bucket["verdict_capsule_ids"] for name, bucket in buckets.items() if bucket["count"]}


def count(folder: Path, status: int) -> Any:
    before = state(folder)
    keys = ["--key", NODE_KEY, "--referee", f"{REFEREE}={REFEREE_KEY}"]
    counts = hindlog("counts", "--mesh", folder, *keys, status=status)
    assert {peer: filled(buckets) for peer, buckets in counts["peers"].items()} == EXPECTED, counts
    assert {peer: filled(models[MODEL]) for peer, models in counts["by_model"].items()} == EXPECTED, counts
    tried = hindlog("rule", "try", "--after", "1", "--mesh", folder, status=status)
    assert len(tried["blocks"]) == (1 if status == 0 else 0), tried
    assert state(folder) == before
    return counts


def move_to_sqlite(ledger: Path) -> None:
    """Stores the log with the Python packages of the two stores that the plugin uses."""
    shelf = ledger / "shelf.db"
    log_id = f"capsules/{NODE_KEY}"
    log_sqlite.init(shelf, log_id)
    log = log_sqlite.open(shelf, log_id)
    connection = sqlite3.connect(shelf, isolation_level=None)
    records = SqliteArtifactStore(connection, "chain", [bytes.fromhex(NODE_KEY)])
    records.init()
    for line in (ledger / "capsules.jsonl").read_text().splitlines():
        record = json.loads(line)
        envelope = bytes.fromhex(record.pop("signature"))
        del record["key_id"]
        records.put(Record(record["capsule_id"], json.dumps(record).encode(), envelope))
        log.append(AppendInput(bytes.fromhex(record["capsule_id"]), datetime.now(UTC)))
    connection.close()
    log.close()
    (ledger / "capsules.jsonl").unlink()


def main() -> None:
    excerpt = Path(sys.argv[2])
    flat = count(excerpt, 0)
    [verdict] = flat["verdicts"]
    assert verdict["fault"] is None and verdict["referee_key_known"], verdict

    with tempfile.TemporaryDirectory() as scratch:
        node = Path(scratch)
        (node / "ledger").mkdir()
        for file in (excerpt / "ledger").iterdir():
            shutil.copyfile(file, node / "ledger" / file.name)
        move_to_sqlite(node / "ledger")
        assert count(node, 0)["verdicts"] == flat["verdicts"]

        held = node / "ledger/received-adjudications.jsonl"
        held.write_text(held.read_text().replace('"divergence_index":0', '"divergence_index":1'))
        damaged = count(node, 1)
        assert damaged["unverified"].keys() == EXPECTED.keys() and damaged["verdicts"][0]["fault"], damaged
    print("The live excerpt gives the plugin's counts in both layouts.")


main()
