"""The released Python packages against a running `hindlog serve` and `hindlog witness serve`."""

import json
import sys
import urllib.request
from pathlib import Path

import cbor2
from agent_action_capsule import interop_profile as profile
from cll import checkpoint as cll
from cll.checkpoint import emit

responder, key, witness, their_ledger = sys.argv[1:]
assert responder.startswith("http://127.0.0.1:") and witness.startswith("http://127.0.0.1:")
NOW = "2027-01-04T12:00:00Z"
BINDINGS = ["responder_trust", "request_binding"]


def statuses(request: profile.Message, reply: profile.Message, log_keys: frozenset = frozenset()) -> dict[str, str]:
    trust = profile.TrustPolicy(responder_keys=frozenset({key}), log_keys=log_keys)
    verifier = profile.InteropVerifier(trust, profile.VerificationPolicy(), NOW)
    checked = verifier.verify([profile.Exchange(request, [reply])]).exchanges[0].replies[0]
    return {report.property: report.status for report in checked.properties}


def demand(found: dict[str, str], passing: list[str]) -> None:
    assert all(found[name] == "PASS" for name in BINDINGS + passing) and "FAIL" not in found.values(), found


def post(members: dict, encoding: str) -> tuple[profile.Message, profile.Message]:
    body = json.dumps(members).encode() if encoding == "json" else cbor2.dumps(members, canonical=True)
    media_type = f"application/{encoding}"
    request = urllib.request.Request(f"{responder}/evidence-request", body, {"Content-Type": media_type})
    with urllib.request.urlopen(request, timeout=30) as reply:
        return profile.Message(body, media_type), profile.Message(reply.read(), reply.headers["Content-Type"])


def carried(exchange: dict) -> list[profile.Message]:
    def octets(part: dict) -> bytes:
        return part["octets_text"].encode() if "octets_text" in part else bytes.fromhex(part["octets_hex"])

    return [profile.Message(octets(exchange[side]), exchange[side]["media_type"]) for side in ["request", "reply"]]


def check_public_replies() -> None:
    latest = {"subject": {"checkpoints": None}, "coverage": {"min_freshness": 1}}
    for encoding in ["json", "cbor"]:
        for derivation in [{}, {"derivation": "history_card/1"}, {"derivation": "history_card/2"}]:
            demand(statuses(*post(latest | derivation, encoding)), ["envelope_signature", "artifact_digest"])
        refused = post(latest | {"subject": {"range": [0, 0]}}, encoding)
        demand(statuses(*refused), ["refusal_signature", "reason_registered"])


def check_granted_replies() -> None:
    saved = {path.name: json.loads(path.read_text()) for path in Path("saved").iterdir()}
    assert len(saved) == 8
    status = json.loads(Path("status.json").read_text())
    leaves = status["last_checkpoint"]["leaves"]
    subject = f"{status['log_id']}#{2 * leaves - leaves.bit_count()}"
    log_keys = frozenset({(status["log_id"], subject, key)})
    for name, exchange in saved.items():
        proved = ["anchor_inclusion"] if name.startswith("record") else []
        demand(statuses(*carried(exchange), log_keys), ["envelope_signature", "verification_binding", *proved])
    (deal,) = json.loads(Path("history.json").read_text())["exchanges"]
    demand(statuses(*carried(deal)), ["envelope_signature", "artifact_digest", "anchor_match"])


def check_witness() -> None:
    lines = (line for path in sorted(Path(their_ledger).rglob("*.jsonl")) for line in path.read_text().splitlines())
    first, second, third = (line for line in map(json.loads, lines) if line.get("kind") == "checkpoint_stamp")
    pinned = Path("notary.pem").read_bytes()

    def register(stamp: dict) -> emit.WitnessRecord:
        receipt = emit.register_checkpoint(bytes.fromhex(stamp["checkpoint_cose"]), witness)
        record = cll.CheckpointRecord.from_dict(stamp["checkpoint"])
        ok, errors = emit.verify_witness_stamp_offline(record, receipt, ts_pubkey_pem=pinned)
        assert ok, errors
        return receipt

    receipt = register(first)
    try:
        register(third)
    except emit.WitnessContinuityRefused as refusal:
        assert refusal.last_accepted_root == first["checkpoint"]["root"]
    else:
        raise AssertionError("the witness took a checkpoint out of order")
    register(second)
    register(third)
    assert register(first) == receipt
    ok, errors = emit.verify_receipt_offline(receipt, ts_base_url=witness)
    assert ok, errors


for step in [check_public_replies, check_granted_replies, check_witness]:
    step()
    print(f"python: {step.__name__} ok")
