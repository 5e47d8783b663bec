//! The real command under crashes, full disks and damage. `HINDLOG_TEST_ROUNDS` makes the repeated ones longer.

mod accidents;
mod clocks;
mod copies;
mod crashes;
mod damage;
mod limits;
mod long_jobs;
mod reading;
mod recovery;
mod succession;
mod syscalls;

use std::collections::HashMap;
use std::process::Stdio;

use serde_json::Value;

use crate::support::Sandbox;

fn rounds(quick: usize) -> usize {
    std::env::var("HINDLOG_TEST_ROUNDS").map_or(quick, |rounds| rounds.parse().unwrap())
}

/// What a store has told the world, which it must stand by.
#[derive(Clone, Default)]
pub struct Promises {
    /// Position and id of each acknowledged record.
    pub records: Vec<(u64, String)>,
    /// The digest of each released checkpoint.
    pub anchors: Vec<String>,
}

impl Promises {
    /// Notes whatever the whole lines of `--json` output acknowledge.
    pub fn note(&mut self, printed: &str) {
        for line in printed.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            let line: Value = serde_json::from_str(line).unwrap();
            self.records.extend(line["seq"].as_u64().zip(line["id"].as_str().map(String::from)));
            self.anchors.extend(line["anchor"].as_str().map(String::from));
        }
    }

    /// The whole-store checker: the store verifies, each acknowledged record is in its place, each released
    /// checkpoint is in its chain, and it goes on recording and signing.
    #[track_caller]
    pub fn assert_kept_by(&self, sandbox: &Sandbox) {
        sandbox.run(&["verify"]).expect(0);
        sandbox.record(&[]);
        assert_eq!(
            sandbox.run(&["export", "kept", "--with-names"]).expect(0).stderr.lines().count(),
            1,
            "it could not sign"
        );
        let member =
            |line: &str, name: &str| serde_json::from_str::<Value>(line).unwrap()[name].as_str().unwrap().to_owned();
        let ids: HashMap<u64, String> =
            (1..).zip(sandbox.read("kept/capsules.jsonl").lines().map(|l| member(l, "capsule_id"))).collect();
        for (seq, id) in &self.records {
            assert_eq!(ids.get(seq), Some(id), "the record acknowledged at position {seq}");
        }
        let digest =
            |line| hindlog::wire::Digest::of(hindlog::wire::hex::decode(&member(line, "checkpoint_cose")).unwrap());
        let chain: Vec<_> =
            sandbox.read("kept/checkpoints.jsonl").lines().map(|line| digest(line).to_string()).collect();
        assert!(self.anchors.iter().all(|anchor| chain.contains(anchor)), "a released checkpoint is gone");
        std::fs::remove_dir_all(sandbox.path("kept")).unwrap();
    }
}

/// `count` lines for `record`.
pub fn actions(count: usize) -> String {
    "{\"action\":\"chat\",\"peer\":\"provider-a\",\"input\":\"hello\"}\n".repeat(count)
}

/// 32 processes at once, each making five commits, with checkpoints falling due among them.
pub fn assert_32_writers_lose_and_repeat_nothing(sandbox: &Sandbox) {
    sandbox.run(&["config", "set", "checkpoint_after_records", "25"]).expect(0);
    let script = "for n in 1 2 3 4 5; do \"$0\" --json record --action chat || exit; done";
    let start = |_| sandbox.shell(script).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut promises = Promises::default();
    for writer in (0..32).map(start).collect::<Vec<_>>() {
        let output = writer.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        promises.note(str::from_utf8(&output.stdout).unwrap());
    }
    assert_eq!((promises.records.len(), &sandbox.json(&["status"], 0)["records"]), (160, &160.into()));
    promises.assert_kept_by(sandbox);
}
