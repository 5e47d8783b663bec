//! The ledger of a Mesh-LLM node: its log, and the asks, signed verdicts and halves that it keeps beside the log.
//!
//! The counts are those of the node's `capsules` plugin, which verifies nothing while it counts. Here each counted
//! verdict is then opened and verified. One that fails stays in its count and is marked, so that the counts can always
//! be compared with the node's own.

mod asks;
mod describe;
mod lines;
mod log;
mod opening;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use hindlog_capsule::class1::{Code, Severity};
use hindlog_history::mesh::Counter;
use hindlog_history::{Counts, Decided, Period, Replay, Replayed, Rule};
use hindlog_wire::{Digest, PublicKey};

use self::log::Log;
pub use self::verdict::{Fault, Half, HalfPlace, MeshVerdict};
use crate::Demands;
use crate::input::{InputError, Source};
use crate::ledger::Ledger;
use crate::report::{CheckName, Status, VerifyFinding, VerifyReport};

/// The keys that the reader trusts for referees and providers, by node id. No file of a node holds these. A node that has
/// changed its key has several.
pub type RefereeKeys = BTreeMap<String, BTreeSet<PublicKey>>;

/// The files of one node. A file that the node never needed does not exist.
pub struct MeshFiles {
    /// The node's log.
    pub log: Ledger,
    /// [`MeshFiles::FILE_CHECKPOINTS`].
    pub file_checkpoints: Option<Source>,
    /// [`MeshFiles::ASKS`].
    pub asks: Option<Source>,
    /// Those of [`MeshFiles::VERDICTS`] that exist.
    pub verdicts: Vec<Source>,
    /// [`MeshFiles::HALVES`].
    pub halves: Option<Source>,
    /// The names of the files whose unfinished last line the caller left out.
    pub unfinished: Vec<String>,
}

/// What a node's referees said of its peers, with every check that was or was not made.
#[derive(Clone, Debug)]
pub struct MeshHistory {
    /// The checks of the log, the asks, the verdicts, the referees' keys and the halves.
    pub report: VerifyReport,
    /// The counted verdicts, in log order.
    pub verdicts: Vec<MeshVerdict>,
    counter: Counter,
    /// The position of the log's first record.
    first_record: Option<u64>,
}

impl MeshFiles {
    /// The file of the node's asks.
    pub const ASKS: &str = "requested-adjudications.jsonl";
    /// The files of the signed verdicts that the node issued and received.
    pub const VERDICTS: [&str; 2] = ["issued-adjudications.jsonl", "received-adjudications.jsonl"];
    /// The file of other nodes' halves.
    pub const HALVES: &str = "received-capsules.jsonl";
    /// The file of the checkpoints that the node signed over the other files beside its log.
    pub const FILE_CHECKPOINTS: &str = "file-checkpoints.jsonl";

    /// Checks the log, counts its verdicts, and verifies each counted one. Every file is read once.
    ///
    /// A check that fails is in the report. An error means that a file could not be read.
    pub fn check(self, demands: &Demands, referees: &RefereeKeys) -> Result<MeshHistory, InputError> {
        let mut remarks = Vec::new();
        for file in self.unfinished {
            let detail = format!("the last line of {file} is unfinished, so it was left out");
            remarks.push(VerifyFinding::new(Severity::Warning, "line_unfinished", detail));
        }
        let mut counter = Counter::default();
        let asks = asks::read(self.asks, self.file_checkpoints, &mut counter, &mut remarks)?;

        let mut log = Log::new(counter);
        let mut report = self.log.verify_observing(demands, &mut |position, line| log.observe(position, line))?;
        let Log { counter, mut verdicts, own_halves, first_record, malformed } = log;
        remarks.extend(malformed);

        opening::open_verdicts(&mut verdicts, self.verdicts, referees, &demands.progress, &mut remarks)?;
        opening::open_halves(&mut verdicts, own_halves, self.halves, referees, &demands.progress, &mut remarks)?;
        let verdicts: Vec<MeshVerdict> = verdicts.into_iter().map(|counted| counted.verdict).collect();

        asks.describe(&mut report);
        describe::verdicts(&mut report, &verdicts, referees);
        describe::add_findings(&mut report, remarks);
        Ok(MeshHistory { report, verdicts, counter, first_record })
    }
}

impl MeshHistory {
    /// Returns the node ids of the peers that any verdict is about, in byte order.
    pub fn peers(&self) -> Vec<String> {
        self.counter.peers()
    }

    /// Counts the verdicts on `peers` within `period`, as the plugin counts them.
    pub fn counts(&self, peers: Vec<String>, period: Period) -> Counts {
        self.counter.counts(peers, period, self.report.facts.ledger.as_ref().map_or(0, |ledger| ledger.leaves))
    }

    /// Returns the counted verdicts by their ids, by which [`Counts`] lists them.
    pub fn by_id(&self) -> BTreeMap<Digest, &MeshVerdict> {
        self.verdicts.iter().map(|verdict| (verdict.verdict_capsule_id, verdict)).collect()
    }

    /// Replays `rule` over the counted verdicts that verify. The node's own blocks and undos are not replayed.
    pub fn replay(&self, rule: &Rule) -> Replayed {
        let mut replay = Replay::new(rule, &[]);
        for (peer, decided) in self.counter.decided() {
            let found = self.verdicts.binary_search_by_key(&decided.position, |verdict| verdict.position);
            let verified = found.ok().map(|index| &self.verdicts[index]).filter(|verdict| verdict.fault.is_none());
            // The cap applies to a key, so that one key under two node ids is one referee.
            if let Some(referee_key) = verified.and_then(|verdict| verdict.referee_key_id) {
                replay.verdict(&peer, &Decided { referee_key, ..decided });
            }
        }
        replay.finish()
    }

    /// Accepts a log whose start was cut off, if nothing else is wrong with its records. The report is then incomplete
    /// instead of failed. A checkpoint over the missing lines still fails it.
    #[must_use]
    pub fn allowing_excerpt(mut self) -> Self {
        let is_of_the_log =
            |finding: &&mut VerifyFinding| finding.severity == Severity::Error && finding.code != describe::UNVERIFIED;
        let mut errors = self.report.findings.iter_mut().filter(is_of_the_log);
        if let (Some(only), None) = (errors.next(), errors.next())
            && only.code == Code::ChainParentMissing.as_str()
            && only.position == self.first_record
            && let Some(check) = self.report.checks.iter_mut().find(|check| check.name == CheckName::Records)
        {
            only.severity = Severity::Warning;
            check.status = Status::Incomplete;
            check.detail =
                "the log starts midway, so earlier verdicts are not counted; the records that are here hold".into();
        }
        self
    }
}
