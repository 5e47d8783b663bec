"""Puts the `checkpointed-local-log` Python package under hindlog's local-log suite.

    pip install checkpointed-local-log scitt-cose cbor2
    hindlog conformance run local-log --against 'python3 examples/local_log_adapter.py'

An adapter reads one question a line, and writes one answer a line. This one uses no network.
"""

import hashlib
import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import cbor2
from cll.checkpoint import core, cose_wire, emit
from cll.checkpoint.store import MemoryNodeStore
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

Json = dict[str, Any]
# What the package raises for an argument or a proof that it refuses.
REFUSALS = (core.InvalidArgumentError, core.IntegrityError, KeyError, TypeError, ValueError)


def tree(log: Json) -> Any:
    if "entries" in log:
        entries = as_bytes(log["entries"])
    else:
        entries = [hashlib.sha256(f"{log['label']}:{k}".encode()).digest() for k in range(log["count"])]
    nodes = MemoryNodeStore()
    for entry in entries:
        core.add_leaf(nodes, core.leaf_hash(entry))
    return nodes


def as_hex(hashes: list[bytes]) -> list[str]:
    return [value.hex() for value in hashes]


def as_bytes(hashes: list[str]) -> list[bytes]:
    return [bytes.fromhex(value) for value in hashes]


def unless_refused(member: str, answer: Callable[[Json], Json]) -> Callable[[Json], Json]:
    """Returns `answer`, changed to reply `{member: false}` if the package raises a refusal."""

    def guarded(case: Json) -> Json:
        try:
            return {member: True} | answer(case)
        except REFUSALS:
            return {member: False}

    return guarded


def mmr_size(case: Json) -> Json:
    return {"leaf_count": core.leaf_count(case["size"]), "peak_positions": core.peaks(case["size"])}


def mmr_build(case: Json) -> Json:
    nodes = tree(case["log"])
    peaks = [nodes.node(position) for position in core.peaks(nodes.size())]
    # The package has no call for the draft's commitment, which is the peaks one after another (§4.1).
    commitment = b"".join(peaks)
    return {
        "size": nodes.size(),
        "nodes": as_hex([nodes.node(position) for position in range(nodes.size())]),
        "peaks": as_hex(peaks),
        "root": core.root_from_peaks(peaks).hex(),
        "commitment": commitment.hex(),
        "commitment_sha256": hashlib.sha256(commitment).hexdigest(),
        "legacy_commitment": core.commitment_object(peaks).hex(),
    }


def inclusion_prove(case: Json) -> Json:
    proof = core.inclusion_proof(tree(case["log"]), case["leaf_index"], case["size"])
    # The package's proofs hold all that the MMR profile's do, so the adapter only lays them out as CBOR.
    in_profile = [core.leaf_index_to_pos(proof.leaf_index), as_bytes(proof.witness)]
    return {"proof": asdict(proof), "cbor": cbor2.dumps(in_profile).hex()}


def consistency_prove(case: Json) -> Json:
    old, new = case["size_a"], case["size_b"]
    proof = core.consistency_proof(tree(case["log"]), old, new)
    if not 0 < old < new:
        return {"proof": asdict(proof)}
    # The old peaks lead to the new peaks up to the first that covers the old log's last node.
    reached = 1 + sum(position < old - 1 for position in core.peaks(new))
    in_profile = [old, new, [as_bytes(path) for path in proof.witness], as_bytes(proof.new_peaks[reached:])]
    return {"proof": asdict(proof), "cbor": cbor2.dumps(in_profile).hex()}


def range_prove(case: Json) -> Json:
    return {"proof": asdict(core.range_proof(tree(case["log"]), case["from_index"], case["to_index"], case["size"]))}


def inclusion_verify(case: Json) -> Json:
    root, entry = bytes.fromhex(case["root"]), bytes.fromhex(case["entry"])
    proof = core.InclusionProof(**case["proof"])
    return {"valid": core.verify_inclusion(root, case["size"], case["leaf_index"], entry, proof)}


def consistency_verify(case: Json) -> Json:
    old, new = bytes.fromhex(case["root_a"]), bytes.fromhex(case["root_b"])
    proof = core.ConsistencyProof(**case["proof"])
    return {"valid": core.verify_consistency(old, case["size_a"], new, case["size_b"], proof)}


def range_verify(case: Json) -> Json:
    root, entries = bytes.fromhex(case["root"]), as_bytes(case["entries"])
    proof = core.RangeProof(**case["proof"])
    return {"valid": core.verify_range(root, case["size"], case["from_index"], case["to_index"], entries, proof)}


def checkpoint_verify(case: Json) -> Json:
    """The package has one verifier, whatever the form, and gives its reasons as sentences."""
    checked = cose_wire.verify_checkpoint_cose_offline(bytes.fromhex(case["cose"]))
    if not checked.ok:
        return {"valid": False, "errors": checked.errors}
    claims = checked.decoded
    return {
        "valid": case["public_key"] in (None, claims.key_id),
        "form": "legacy",
        "iss": claims.log_id,
        "sub": f"{claims.log_id}#{claims.mmr_size}",
        "key_id": claims.key_id,
        "log_size": claims.mmr_size,
        "leaf_count": KINDS["mmr-size"]({"size": claims.mmr_size}).get("leaf_count"),
        "peaks": as_hex(claims.new_peak_hashes),
        "root": claims.root,
        "prev_size": claims.prev_size,
        "prev_peaks": as_hex(claims.prev_peak_hashes),
        "issued_at": claims.timestamp,
        "cadence": claims.cadence_seconds,
    }


def record_verify(case: Json) -> Json:
    record = emit.CheckpointRecord.from_dict(json.loads(case["text"]))
    if not emit.verify_checkpoint_signature_offline(record):
        return {"valid": False}
    return {"digest": record.digest(), "entry_digest": record.entry_digest()}


def stamp_verify(case: Json) -> Json:
    pem = None
    if case["public_key"]:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(case["public_key"]))
        pem = key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    record, stamp = emit.CheckpointRecord.from_dict(case["record"]), emit.WitnessRecord.from_dict(case["witness"])
    verdict, _ = emit.verify_witness_stamp_tristate(record, stamp, ts_pubkey_pem=pem)
    return {"verdict": verdict.value}


def cadence(case: Json) -> Json:
    limits = {name: case[name] for name in ("cadence_entries", "cadence_seconds", "max_lag_entries")}
    config = emit.CheckpointConfig(ts_urls=[], **limits)
    due = emit.due_for_checkpoint(config, case["pending"], seconds_since_last=case["oldest_pending_age"])
    return {"due": due, "overdue": emit.lag_exceeded(config, case["pending"])}


KINDS: dict[str, Callable[[Json], Json]] = {
    "mmr-size": unless_refused("valid", mmr_size),
    "mmr-build": mmr_build,
    "inclusion-prove": unless_refused("ok", inclusion_prove),
    "consistency-prove": unless_refused("ok", consistency_prove),
    "range-prove": unless_refused("ok", range_prove),
    "inclusion-verify": unless_refused("valid", inclusion_verify),
    "consistency-verify": unless_refused("valid", consistency_verify),
    "range-verify": unless_refused("valid", range_verify),
    "checkpoint-verify-draft-02": checkpoint_verify,
    "checkpoint-verify-legacy": checkpoint_verify,
    "record-verify": unless_refused("valid", record_verify),
    "stamp-verify": stamp_verify,
    "cadence": cadence,
}

for line in sys.stdin:
    question = json.loads(line)
    run = KINDS.get(question["kind"]) if question["suite"] == "local-log" else None
    answer = {"output": run(question["input"])} if run else {"skip": "the package has no call for this kind"}
    print(json.dumps(answer), flush=True)
