"""The released Python packages check what hindlog wrote in FOLDER/ours, and write their own in FOLDER/python."""

import json
import os
import subprocess
import sys
from pathlib import Path

import agent_action_capsule as aac
import capsule_emit
from agent_action_capsule import evidence_request, interop_profile, producer_envelope
from cll import checkpoint as cll
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

folder = Path(sys.argv[1])
ours, theirs = folder / "ours", folder / "python"
key = (ours / "key").read_text().strip()
NOW = "2027-01-04T12:00:00Z"


def read_lines(name):
    return [json.loads(line) for line in (ours / "export" / name).read_text().splitlines()]


def check_ledger():
    command = ["capsule-emit", "verify", "--store", ours / "export/capsules.jsonl", "--require-signature"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    capsules = [line for line in read_lines("capsules.jsonl") if line.get("record_type") != "padding"]
    assert len(capsules) > 5
    command = ["agent-action-capsule", "verify", "--store", ours / "export/capsules.jsonl"]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert f"of {len(capsules)} capsule(s)" in said, said
    assert all(result.ok for result in aac.verify_store(capsules))
    assert all(producer_envelope.verify_record_signature(capsule)[0] == "authored" for capsule in capsules)
    assert aac.verify_disclosure_envelope(json.loads((ours / "disclosure.json").read_text())).ok


def check_checkpoints():
    nodes = cll.MemoryNodeStore()
    for line in read_lines("capsules.jsonl"):
        cll.add_leaf(nodes, cll.leaf_hash(bytes.fromhex(line["capsule_id"])))
    checkpoints = read_lines("checkpoints.jsonl")
    assert len(checkpoints) > 1
    for line in checkpoints:
        assert cll.verify_checkpoint_signature_offline(cll.CheckpointRecord.from_dict(line))
        assert cll.verify_checkpoint_cose_offline(bytes.fromhex(line["checkpoint_cose"])).ok
        assert cll.root_from_peaks([nodes.node(peak) for peak in cll.peaks(line["mmr_size"])]).hex() == line["root"]


def check_replies():
    trust = interop_profile.TrustPolicy(responder_keys=frozenset({key}))
    verifier = interop_profile.InteropVerifier(trust, interop_profile.VerificationPolicy(), NOW)
    for name, expected in [("card", "envelope"), ("refusal", "refusal")]:
        for binding in ["json", "cbor"]:
            request, reply = (
                interop_profile.Message((ours / f"{name}.{binding}.{part}").read_bytes(), f"application/{binding}")
                for part in ["request", "reply"]
            )
            checked = verifier.verify([interop_profile.Exchange(request, [reply])]).exchanges[0].replies[0]
            statuses = {report.property: report.status for report in checked.properties}
            assert checked.message_type == expected and statuses[f"{expected}_signature"] == "PASS", statuses
            assert statuses["request_binding"] == statuses["responder_trust"] == "PASS", statuses
            assert "FAIL" not in statuses.values(), statuses


def check_bundle():
    command = ["capsule-emit", "verify", "--bundle", ours / "bundle.json"]
    said = subprocess.run(command, capture_output=True, text=True, check=False)
    # Status 2 is the verdict INCOMPLETE, which is the best that a bundle of selected records can get.
    assert said.returncode == 2 and "INCOMPLETE" in said.stdout, said


class Signer:
    key_id = key

    def sign(self, body):
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex((folder / "seed").read_text())).sign(body).hex(), key


def write_ledger():
    # The stub makes checkpoints in this process, with no witness.
    os.environ["CAPSULE_WITNESS"] = "stub"
    os.environ["CAPSULE_SIGNING_KEY_PATH"] = str(folder / "store/key.pem")
    for batch in range(2):
        for number in range(5):
            capsule_emit.seal({"order": number, "note": "größe"}, action="order", ledger=theirs / "ledger")
        capsule_emit.push(theirs / "ledger")


def write_bundle():
    command = ["capsule-emit", "bundle", theirs / "ledger", "--all", "-o", theirs / "bundle.json"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def write_replies():
    request = (ours / "card.json.request").read_bytes()
    card = json.loads((ours / "card.json.reply").read_text())
    envelope = evidence_request.sign_envelope(
        request,
        evidence_request.Subject("checkpoints"),
        card["anchor"]["digest"],
        evidence_request.b64url_decode(card["artifact"]),
        signer=Signer(),
        issued_at=NOW,
        derivation="history_card/1",
        freshness=card["anchor"]["freshness"],
    )
    digest = evidence_request.request_digest(request)
    refusal = evidence_request.sign_refusal(digest, "policy_declined", signer=Signer(), issued_at=NOW)
    for name, reply in [("card", envelope.encode("json")), ("refusal", json.dumps(refusal.to_dict()).encode())]:
        (theirs / f"{name}.request").write_bytes(request)
        (theirs / f"{name}.reply").write_bytes(reply)


theirs.mkdir()
for step in [check_ledger, check_checkpoints, check_replies, check_bundle, write_ledger, write_bundle, write_replies]:
    step()
    print(f"python: {step.__name__} ok")
