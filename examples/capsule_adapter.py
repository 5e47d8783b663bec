"""Puts the `agent-action-capsule` Python package under hindlog's capsule suite.

    pip install agent-action-capsule
    hindlog conformance run capsule --against 'python3 examples/capsule_adapter.py'

An adapter reads one question a line, and writes one answer a line.
"""

import hashlib
import json
import sys
from collections.abc import Callable
from typing import Any

import agent_action_capsule as aac
from agent_action_capsule import canonical, producer_envelope

Json = dict[str, Any]
NUMBER_ERRORS = {canonical.FloatInDigestError: "float", canonical.UnsafeIntegerError: "unsafe_integer"}


def read(case: Json) -> Any:
    return json.loads(case["json"] if "json" in case else bytes.fromhex(case["json_hex"]).decode())


def result(checked: Any) -> Json:
    findings = [{"check": f.check, "severity": f.severity, "code": f.code} for f in checked.findings]
    return {
        "ok": checked.ok,
        "capsule_id_recomputed": checked.capsule_id,
        "derived": checked.assurance,
        "findings": findings,
    }


def canonical_json(case: Json) -> Json:
    try:
        text = aac.jcs(read(case))
    except ValueError as error:
        return {"error": NUMBER_ERRORS.get(type(error), "malformed")}
    return {"canonical_hex": text.hex(), "sha256": hashlib.sha256(text).hexdigest()}


def capsule_id(case: Json) -> Json:
    capsule = read(case)
    try:
        computed = aac.compute_capsule_id(capsule)
    except (TypeError, ValueError) as error:
        return {"error": NUMBER_ERRORS.get(type(error), "profile")}
    content = {name: value for name, value in capsule.items() if name not in ("capsule_id", "key_id", "signature")}
    return {"capsule_id": computed, "preimage": aac.jcs(content).decode()}


def envelope_verify(case: Json) -> Json:
    checked = producer_envelope.verify_producer_envelope(case["capsule_id"], bytes.fromhex(case["envelope"]))
    key = checked.public_key.hex() if checked.ok else None
    return {"ok": checked.ok, "finding_codes": [f.code for f in checked.findings], "public_key_hex": key}


def disclosure(case: Json) -> Json:
    checked = aac.verify_disclosure_envelope(read(case))
    findings = [{"member": f.member, "code": f.code} for f in checked.disclosure_findings]
    return {
        "ok": checked.ok,
        "capsule": result(checked.capsule_result),
        "disclosures_checked": len(findings),
        "disclosures_matched": sum(f["code"] == "disclosure_match" for f in findings),
        "disclosure_findings": findings,
    }


KINDS: dict[str, Callable[[Json], Json]] = {
    "canonical-json": canonical_json,
    "capsule-id": capsule_id,
    "verify": lambda case: result(aac.verify(read(case), store=case.get("store_ids"))),
    "verify-store": lambda case: {"results": [result(r) for r in aac.verify_store([*map(json.loads, case["ledger"])])]},
    "envelope-verify": envelope_verify,
    "record-signature": lambda case: {"verdict": producer_envelope.verify_record_signature(read(case))[0]},
    "disclosure": disclosure,
}

for line in sys.stdin:
    question = json.loads(line)
    run = KINDS.get(question["kind"]) if question["suite"] == "capsule" else None
    answer = {"output": run(question["input"])} if run else {"skip": "the package has no call for this kind"}
    print(json.dumps(answer), flush=True)
