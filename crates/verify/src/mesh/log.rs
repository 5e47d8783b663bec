//! Picks the records of verdicts, and the node's own halves, out of its log as the lines pass by.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hindlog_capsule::Capsule;
use hindlog_capsule::class1::Severity;
use hindlog_capsule::ledger::LineKind;
use hindlog_history::mesh::{self, Counter};
use hindlog_history::{Citation, Facts, Side, Source, Subject};
use hindlog_wire::json::{self, Value};
use hindlog_wire::{Digest, PublicKey};

use super::lines::MOST_REMARKS;
use super::{Fault, Half, MeshVerdict};
use crate::report::VerifyFinding;

/// What the log says of verdicts.
pub(super) struct Log {
    pub counter: Counter,
    pub verdicts: Vec<Counted>,
    pub own_halves: OwnHalves,
    pub first_record: Option<u64>,
    pub malformed: Vec<VerifyFinding>,
}

/// A counted verdict, with what its checks need from the node's record of it.
pub(super) struct Counted {
    pub verdict: MeshVerdict,
    pub recorded: Facts,
    /// The key that signed the node's record.
    pub recorder: Option<PublicKey>,
}

/// The node that a half names as its provider, and the key that signed the half.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Provider {
    pub node: String,
    pub key: Option<PublicKey>,
}

/// The provider of each half in the log. A verdict comes after its halves, so all of them are remembered, and each
/// provider is stored once.
#[derive(Default)]
pub(super) struct OwnHalves {
    pub providers: HashMap<Digest, Arc<Provider>>,
    distinct: HashSet<Arc<Provider>>,
}

impl Log {
    pub fn new(counter: Counter) -> Self {
        Self {
            counter,
            verdicts: Vec::new(),
            own_halves: OwnHalves::default(),
            first_record: None,
            malformed: Vec::new(),
        }
    }

    /// Takes the next line. The ledger's own checks report a line that is damaged.
    pub fn observe(&mut self, position: u64, line: &[u8]) {
        let Ok(record) = json::parse(line) else { return };
        if self.first_record.is_none() && matches!(LineKind::of(&record), Ok(LineKind::Capsule)) {
            self.first_record = Some(position);
        }
        if let (Some(id), Some(node)) = (record["capsule_id"].as_digest(), mesh::served_by(&record)) {
            self.own_halves.add(id, Provider { node: node.into(), key: record["key_id"].parsed() });
        }
        match mesh::citation(&record) {
            Some(Ok(citation)) if self.counter.add_record(position, &citation) => {
                self.verdicts.push(Counted::new(position, citation, record));
            }
            Some(Err(cause)) if self.malformed.len() < MOST_REMARKS => {
                let detail = format!("this record of a verdict is not counted: {cause}");
                let remark = VerifyFinding::new(Severity::Warning, "verdict_record_malformed", detail);
                self.malformed.push(VerifyFinding { position: Some(position), ..remark });
            }
            _ => {}
        }
    }
}

impl OwnHalves {
    fn add(&mut self, id: Digest, provider: Provider) {
        let provider = self.distinct.get(&provider).cloned().unwrap_or_else(|| provider.into());
        self.distinct.insert(provider.clone());
        self.providers.insert(id, provider);
    }
}

impl Counted {
    fn new(position: u64, Citation { facts, side, time, .. }: Citation, record: Value) -> Self {
        let record = Capsule::check(record);
        let half = |subject: &Subject| {
            let counted_as = facts.ruling.bucket(&subject.peer, &facts.subjects)?;
            Some(Half { peer: subject.peer.clone(), record: subject.record, counted_as, held: None, key_known: false })
        };
        let recorder = record.as_ref().ok().and_then(Capsule::signer);
        let verdict = MeshVerdict {
            verdict_capsule_id: facts.verdict_id,
            position,
            ruling: facts.ruling.clone(),
            referee: facts.referee.clone(),
            referee_key_id: None,
            referee_key_known: false,
            source: if matches!(side, Side::Issued { .. }) { Source::Issued } else { Source::Received },
            time,
            model: facts.model.clone(),
            judged: facts.subjects.as_slice().iter().filter_map(half).collect(),
            fault: record.err().map(Fault::Record),
        };
        Self { verdict, recorded: facts, recorder }
    }

    /// Notes a failed check, unless an earlier one failed.
    pub fn fail(&mut self, fault: Fault) {
        self.verdict.fault.get_or_insert(fault);
    }
}
