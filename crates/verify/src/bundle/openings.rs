//! The bundle extension that reveals peers. The draft can disclose only a record's input and output.

use std::collections::{BTreeMap, HashMap, HashSet};

use hindlog_capsule::compute_attestation;
use hindlog_evidence_bundle::Report;
use hindlog_history::{Opening, OpeningError, SealedChoice, Verdict, VerdictError};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, object};

use crate::contents::{PEER_DIGEST, ShownChoice, ShownRecord};

/// The content of the extension.
#[derive(Clone, Debug, Default)]
pub struct Openings {
    /// For each action, the `{"nonce", "value"}` whose digest is the action's `peer_digest`.
    pub peers: BTreeMap<Digest, Value>,
    /// For each block or undo, its salt, its peer and the ids of the verdicts that it cites.
    pub choices: BTreeMap<Digest, Opening>,
    /// The signed verdicts that those choices cite, by id. A verdict is in no log, so it cannot be among the records.
    pub verdicts: BTreeMap<Digest, Value>,
}

/// Why a part of the extension fails.
#[derive(Debug, thiserror::Error)]
pub(super) enum OpeningFault {
    #[error("`{}` is not an object of `peers`, `choices` and `verdicts`", Openings::KIND)]
    Malformed,
    #[error("a peer is revealed for this id, but there is no valid record")]
    NoRecord,
    #[error("the revealed peer is not the one that the record commits to")]
    Peer,
    #[error(transparent)]
    Choice(#[from] OpeningError),
    #[error("the verdict does not verify: {0}")]
    Verdict(#[from] VerdictError),
    #[error("the verdict has another id")]
    OtherId,
    #[error("no block in the bundle cites this verdict")]
    Uncited,
}

impl Openings {
    /// The extension's kind.
    pub const KIND: &str = "x-hindlog-openings/v1";

    /// Returns a bundle's `extensions`, which has no member if nothing is opened.
    pub fn into_extensions(self) -> Object {
        if self.peers.is_empty() && self.choices.is_empty() {
            return Object::new();
        }
        let keyed =
            |values: BTreeMap<Digest, Value>| Object::from_iter(values.into_iter().map(|(id, v)| (id.to_string(), v)));
        let choices = self.choices.iter().map(|(id, opening)| (*id, opening.members())).collect();
        object! {
            Self::KIND => object! { "choices" => keyed(choices), "peers" => keyed(self.peers), "verdicts" => keyed(self.verdicts) },
        }
    }
}

/// Checks the extension, and adds what it proves to `shown`, which has one item for each of the bundle's records.
/// Returns each fault with the id that it concerns.
pub(super) fn check<'a>(checked: &Report<'a>, shown: &mut [ShownRecord]) -> Vec<(&'a str, OpeningFault)> {
    let Some(extension) = checked.bundle["extensions"].get(Openings::KIND) else { return Vec::new() };
    let [Some(peers), Some(choices), Some(verdicts)] =
        ["peers", "choices", "verdicts"].map(|name| extension[name].as_object())
    else {
        return vec![("", OpeningFault::Malformed)];
    };
    let sound = checked.records.iter().enumerate().filter(|(_, record)| record.id.is_some());
    let sound: HashMap<_, _> = sound.map(|(index, record)| (record.stated_id, (index, record.value))).collect();
    let mut faults = Vec::new();

    for (id, opening) in peers.iter() {
        let Some(&(index, record)) = sound.get(id) else {
            faults.push((id, OpeningFault::NoRecord));
            continue;
        };
        let committed = compute_attestation(record)[PEER_DIGEST].as_digest();
        match opening["value"].as_str().filter(|_| committed.is_some() && committed == opening.digest().ok()) {
            Some(peer) => shown[index].reveal_peer(peer),
            None => faults.push((id, OpeningFault::Peer)),
        }
    }

    let mut signed = HashMap::new();
    for (id, capsule) in verdicts.iter() {
        match Verdict::check(capsule.clone()) {
            Ok(verdict) if id.parse().ok() != Some(verdict.facts().verdict_id) => {
                faults.push((id, OpeningFault::OtherId))
            }
            Ok(verdict) => {
                signed.insert(verdict.facts().verdict_id, (id, verdict));
            }
            Err(error) => faults.push((id, error.into())),
        }
    }
    let mut cited = HashSet::new();
    for (id, members) in choices.iter() {
        let record = sound.get(id).ok_or(OpeningFault::NoRecord);
        match record.and_then(|&(index, record)| Ok((index, open_choice(record, members)?))) {
            Ok((index, (choice, opening))) => {
                let carried = opening.verdicts.iter().filter_map(|id| signed.get(id));
                let verdicts: Vec<_> = carried.map(|(_, verdict)| verdict.into()).collect();
                let verdicts_withheld = opening.verdicts.len() - verdicts.len();
                shown[index].reveal_peer(&opening.peer);
                shown[index].choice =
                    Some(ShownChoice { change: choice.change, until: choice.until, verdicts, verdicts_withheld });
                cited.extend(opening.verdicts);
            }
            Err(fault) => faults.push((id, fault)),
        }
    }
    let mut uncited: Vec<_> = signed.iter().filter(|(id, _)| !cited.contains(*id)).map(|(_, (id, _))| *id).collect();
    uncited.sort_unstable();
    faults.extend(uncited.into_iter().map(|id| (id, OpeningFault::Uncited)));
    faults
}

fn open_choice(record: &Value, members: &Value) -> Result<(SealedChoice, Opening), OpeningError> {
    let (_, choice, opening) =
        Opening::check_document(&object! { "opening" => members.clone(), "record" => record.clone() }.into())?;
    Ok((choice, opening))
}
