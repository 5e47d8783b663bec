//! The released Rust crates check what hindlog wrote in FOLDER/ours, and write their own in FOLDER/rust.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cll::mmr::{self, NodeReader};
use ed25519_dalek::SigningKey;
use evidence_request::envelope::{Binding, Reply, parse_reply};
use evidence_request::refusal;
use hindlog::wire::{Digest, hex};
use hindlog_benches::{Book, CARD_REQUEST, NOW};

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("usage: interop FOLDER")?);
    let key = SigningKey::from_bytes(&hex::decode_lowercase(&fs::read_to_string(folder.join("seed"))?)?);
    check_export(&folder.join("ours/export")).context("our export")?;
    check_replies(&folder.join("ours"), &key).context("our replies")?;
    check_bundle(&folder.join("ours/bundle.json")).context("our bundle")?;
    write_own(&folder.join("rust"), &key)?;
    println!("rust: ledger, checkpoints, bundles, envelopes and refusals ok");
    Ok(())
}

fn check_export(export: &Path) -> Result<()> {
    let (capsules, tree) = hindlog_benches::verify_lines(&fs::read_to_string(export.join("capsules.jsonl"))?)?;
    let lines = fs::read_to_string(export.join("checkpoints.jsonl"))?;
    ensure!(capsules > 5 && lines.lines().count() > 1, "too little to check");
    for line in lines.lines() {
        let record: cll::checkpoint::CheckpointRecord = serde_json::from_str(line)?;
        let cose = serde_json::from_str::<serde_json::Value>(line)?["checkpoint_cose"].take();
        let checked = cll::checkpoint::verify_checkpoint_cose_offline(&hex::decode(cose.as_str().unwrap_or_default())?);
        ensure!(checked.ok && record.verify_signature_offline(), "{:?}", checked.errors);
        let peaks: Vec<_> = mmr::peaks(record.mmr_size)?.into_iter().map(|peak| tree.node(peak)).collect();
        ensure!(hex::encode(mmr::root_from_peaks(&peaks)) == record.root, "another root");
    }
    Ok(())
}

fn check_bundle(file: &Path) -> Result<()> {
    use bundle_peer::bundle::{StrictOptions, verify_bundle_strict};
    let options = StrictOptions { require_signature: true, ..StrictOptions::default() };
    let checked = verify_bundle_strict(&serde_json::from_slice(&fs::read(file)?)?, &options);
    // No bundle of selected records can show the coverage of an interval.
    for name in ["records", "signatures", "graph_closure", "checkpoint", "per_record_membership", "disclosures"] {
        let claim = checked.claim(name).context(name)?;
        ensure!(claim.status.as_str() == "pass", "{name}: {claim:?}");
    }
    ensure!(checked.verdict() == "INCOMPLETE", "{}", checked.verdict());
    Ok(())
}

fn check_replies(ours: &Path, key: &SigningKey) -> Result<()> {
    for (extension, binding) in [("json", Binding::Json), ("cbor", Binding::Cbor)] {
        let read = |name, part| fs::read(ours.join(format!("{name}.{extension}.{part}")));
        let key = key.verifying_key();
        ensure!(hindlog_benches::check_card(&read("card", "reply")?, binding, &read("card", "request")?, &key)? > 1);
        let Reply::Refusal(refused) = parse_reply(&read("refusal", "reply")?, binding)? else { bail!("no refusal") };
        refusal::verify_for(&refused, &key, &Digest::of(read("refusal", "request")?).to_string())?;
    }
    Ok(())
}

fn write_own(folder: &Path, key: &SigningKey) -> Result<()> {
    let ledger_folder = folder.join("ledger");
    fs::create_dir_all(&ledger_folder)?;
    let (mut ledger, mut book) = (capsule_emit::ledger::Ledger::open(&ledger_folder)?.0, Book::open(&ledger_folder)?);
    for number in 1..=9 {
        book.append(&hindlog_benches::append(&mut ledger, key)?)?;
        if number % 3 == 0 {
            book.checkpoint(key)?;
        }
    }
    let record_request = hindlog_benches::record_request(&ledger.capsule_ids_in_order()[4]);
    let declined = evidence_request::registry::Reason::PolicyDeclined;
    let refused = refusal::sign(&Digest::of(CARD_REQUEST).to_string(), declined, NOW, key)?;
    for (name, request, reply) in [
        ("card", CARD_REQUEST, book.answer(CARD_REQUEST, &book.anchor()?, key)?),
        ("record", &record_request, book.answer(&record_request, &book.anchor()?, key)?),
        ("refusal", CARD_REQUEST, refused.to_json().to_string().into()),
    ] {
        fs::write(folder.join(format!("{name}.request")), request)?;
        fs::write(folder.join(format!("{name}.reply")), reply)?;
    }
    Ok(())
}
