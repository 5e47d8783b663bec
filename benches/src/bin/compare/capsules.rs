//! Computing on capsules: ids, sealing, and a whole ledger.

use std::fs;

use anyhow::{Result, ensure};
use hindlog::verify::{self, Options};
use hindlog::wire::{Digest, json, object};
use hindlog_benches::{NOW, capsule_input, digest_of, id_of, seal};
use hindlog_capsule::{
    ActionType, Builder, Disposition, Effect, EffectAttestation, EffectType, Producer, VerdictClass, capsule_id,
};

use crate::race::Job;
use crate::workload::Workload;

const CAPSULES: u64 = 2000;

pub fn run(work: &Workload) -> Result<()> {
    let lines = peer_lines(work, work.medium / 5)?;
    let sample = &lines[..lines.len().min(CAPSULES as usize)];
    Job::new("Capsule bytes to id", 4.0, sample.len() as u64).race(
        || {
            let id =
                |line: &Vec<u8>| Ok(capsule_emit::jcs::compute_capsule_id(&capsule_emit::jcs::decode_record(line)?)?);
            sample.iter().map(id).collect::<Result<Vec<_>>>()
        },
        || sample.iter().map(|line| Ok(capsule_id(&json::parse(line)?)?.to_string())).collect(),
    )?;
    sealing(work)?;
    verifying(work, &lines)
}

/// A chain of signed capsules, as the peer writes them.
pub fn peer_lines(work: &Workload, count: u64) -> Result<Vec<Vec<u8>>> {
    let mut parent = None::<String>;
    let next = |number| {
        let (capsule, line) = seal(&capsule_input(number, parent.as_deref()), &work.peer_key)?;
        parent = Some(id_of(&capsule).into());
        Ok(line)
    };
    (0..count).map(next).collect()
}

/// Each side builds, seals, signs and writes the same chain, so the last ids agree.
fn sealing(work: &Workload) -> Result<()> {
    let producer = Producer { operator: "example-org".into(), developer: "gateway/1.4".into() };
    let now = NOW.parse()?;
    let ours = || {
        let mut parent = None::<Digest>;
        for number in 0..CAPSULES {
            let [input, output, nonce] = ["input", "output", "nonce"].map(|what| digest_of(what, number));
            let effect = Effect::confirmed(EffectAttestation::RUNTIME_CLAIMED, Some(input), output);
            let capsule = Builder::new(&producer, &format!("chat/{number}"), ActionType::Decide, now)
                .domain("action")
                .provenance("runtime")
                .model("model-8b", "provider-a")
                .attest("agent_input_digest", input)
                .attest("agent_output_digest", output)
                .attest("attestation_refs", Vec::<Digest>::new())
                .attest("runtime", object! { "name" => "gateway" })
                .attest("store_nonce", nonce)
                .effect(effect.of_type(EffectType::INFERENCE_COMPLETION))
                .disposition(Disposition::accepted(VerdictClass::EXECUTED))
                .follows(parent);
            parent = Some(capsule.sign(&work.key)?.id());
        }
        Ok(parent)
    };
    let peer = || Ok(json::parse(&peer_lines(work, CAPSULES)?.pop().unwrap_or_default())?["capsule_id"].as_digest());
    Job::new("Seal and sign", 2.0, CAPSULES).race(peer, ours)
}

fn verifying(work: &Workload, lines: &[Vec<u8>]) -> Result<()> {
    let path = work.folder("flat")?.join("ledger.jsonl");
    fs::write(&path, lines.join(&b'\n'))?;
    // A checkpoint makes our side hash the tree and compare its root, as the peer's side hashes its own.
    let mut book = hindlog_benches::Book::open(&work.folder("flat")?)?;
    lines.iter().try_for_each(|line| book.append(&serde_json::from_slice(line)?))?;
    book.checkpoint(&work.peer_key)?;

    let mut options = Options::default();
    options.keys.push(work.key.public());
    for (threads, name, target) in [(1, "one thread", 2.5), (2, "two threads", 4.5)] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let folder = work.folder("flat")?;
        let job = Job::new(format!("Verify a ledger, per record, on {name}"), target, lines.len() as u64);
        job.on_the_wall().rounds(5).race(
            || Ok(Some(hindlog_benches::verify_lines(&fs::read_to_string(&path)?)?.0)),
            || {
                let report = pool.install(|| verify::path(&folder, &options))?;
                ensure!(report.complete(), "{report:?}");
                Ok(report.facts.ledger.map(|ledger| ledger.records))
            },
        )?;
    }
    Ok(())
}
