//! Pairs the records of two stores, and derives the status of a Close, the record that ends a reconciliation (§10).
//!
//! A *half* is one store's record of an exchange. The draft leaves the pairing rules to a profile, and this module
//! follows the existing implementations. Pairing is greedy, so the result depends on order: pass the halves in log
//! order.

use std::collections::{BTreeMap, HashMap, VecDeque};

use hindlog_wire::Digest;
use serde::{Deserialize, Serialize};

use crate::{CloseStatus, Link, LinkType, PairState};

/// The names of the correlation keys that join two halves.
#[derive(Clone, Debug, Deserialize)]
pub struct JoinKeys {
    /// The key that is tried first.
    pub primary: String,
    /// The fallback key for halves that the primary key leaves unpaired. Two halves that are joined by the primary key
    /// conflict if their secondary keys differ.
    pub secondary: Option<String>,
    /// A key that never joins halves, but is reported when both halves have the same value.
    pub group: Option<String>,
}

/// One store's record of an exchange.
#[derive(Clone, Debug, Deserialize)]
pub struct Half {
    /// The id that identifies this record in the result.
    pub record_id: String,
    /// The record's correlation keys, by name. An empty value counts as absent.
    #[serde(default)]
    pub correlation: BTreeMap<String, String>,
    /// The digests of the record's payloads.
    #[serde(default)]
    pub payload_commitments: Vec<Digest>,
    /// Whether a checkpoint covers the record.
    pub covered: bool,
    /// Whether the record passed verification.
    pub trusted: bool,
}

/// The records that one store brings to a reconciliation.
#[derive(Clone, Debug, Deserialize)]
pub struct Account {
    /// Whether `halves` holds every record of the period, so that a missing half is known not to exist.
    pub complete: bool,
    /// The store's records, in log order.
    pub halves: Vec<Half>,
}

/// Two halves that were joined, or one half that has no counterpart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Pair<'a> {
    /// The result of comparing the halves.
    pub state: PairState,
    /// The name of the key that joined the halves.
    pub join_key: Option<&'a str>,
    /// The id of store A's record, if there is one.
    pub a: Option<&'a str>,
    /// The id of store B's record, if there is one.
    pub b: Option<&'a str>,
    /// The value of the group key, if both halves have the same one.
    pub group: Option<&'a str>,
}

/// The default comparison for [`reconcile`]: two halves agree if they list the same payloads in the same order, and
/// list at least one.
pub fn same_payloads(a: &Half, b: &Half) -> Option<bool> {
    Some(!a.payload_commitments.is_empty() && a.payload_commitments == b.payload_commitments)
}

/// Pairs the halves of two stores in linear time. The result has one entry for each of A's halves, in order, followed
/// by B's unpaired halves.
///
/// `agree` compares the content of two joined halves, and returns `None` if it cannot decide.
pub fn reconcile<'a>(
    keys: &'a JoinKeys,
    a: &'a Account,
    b: &'a Account,
    agree: impl Fn(&Half, &Half) -> Option<bool>,
) -> Vec<Pair<'a>> {
    let mut pool = Pool::of(keys, &b.halves);
    let by_primary: Vec<_> = a.halves.iter().map(|half| pool.take_by_primary(half)).collect();
    let mut pairs = Vec::new();
    for (ours, by_primary) in a.halves.iter().zip(by_primary) {
        let Some(theirs) = by_primary.or_else(|| pool.take(&[Wanted::Secondary(keys.secondary_of(ours))])) else {
            pairs.push(Pair { a: Some(&ours.record_id), ..ours.alone(PairState::AOnly, b) });
            continue;
        };
        let secondaries = keys.secondary_of(ours).zip(keys.secondary_of(theirs));
        let state = if secondaries.is_some_and(|(x, y)| x != y) {
            PairState::Conflicting
        } else if !(ours.covered && theirs.covered) {
            PairState::Insufficient
        } else if !(ours.trusted && theirs.trusted) {
            PairState::Unresolved
        } else {
            match agree(ours, theirs) {
                Some(true) => PairState::Matched,
                Some(false) => PairState::Conflicting,
                None => PairState::Insufficient,
            }
        };
        pairs.push(Pair {
            state,
            join_key: if by_primary.is_some() { Some(&keys.primary) } else { keys.secondary.as_deref() },
            a: Some(&ours.record_id),
            b: Some(&theirs.record_id),
            group: keys.group.as_ref().and_then(|name| ours.key(name).filter(|g| theirs.key(name) == Some(g))),
        });
    }
    let lone = b.halves.iter().zip(pool.taken).filter(|(_, taken)| !taken);
    pairs.extend(lone.map(|(half, _)| Pair { b: Some(&half.record_id), ..half.alone(PairState::BOnly, a) }));
    pairs
}

impl CloseStatus {
    /// Returns the status of the Close whose id is `close`. Pass only links from the counterparty's own verified
    /// records, because links from the closing store or a third party must not affect the status.
    pub fn of(close: Digest, counterparty_links: &[Link]) -> Self {
        let has = |kind| counterparty_links.contains(&Link::new(kind, close));
        if has(LinkType::Rebuts) {
            Self::Contested
        } else if has(LinkType::Acknowledges) {
            Self::Agreed
        } else {
            Self::Unilateral
        }
    }
}

impl JoinKeys {
    fn secondary_of<'a>(&self, half: &'a Half) -> Option<&'a str> {
        half.key(self.secondary.as_ref()?)
    }
}

impl Half {
    fn key(&self, name: &str) -> Option<&str> {
        self.correlation.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Returns the result for a half without a counterpart. That is never a conflict, and is reported as `one_sided`
    /// only if an existing counterpart would have been found.
    fn alone(&self, one_sided: PairState, other: &Account) -> Pair<'static> {
        let findable = self.covered && other.complete && self.correlation.values().any(|value| !value.is_empty());
        let state = if findable { one_sided } else { PairState::Insufficient };
        Pair { state, join_key: None, a: None, b: None, group: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Wanted<'a> {
    Primary(&'a str),
    Both(&'a str, Option<&'a str>),
    Secondary(Option<&'a str>),
}

/// Store B's halves, queued in log order under each combination of keys by which they can be looked up.
struct Pool<'a> {
    keys: &'a JoinKeys,
    halves: &'a [Half],
    taken: Vec<bool>,
    queues: HashMap<Wanted<'a>, VecDeque<usize>>,
}

impl<'a> Pool<'a> {
    fn of(keys: &'a JoinKeys, halves: &'a [Half]) -> Self {
        let mut queues = HashMap::<_, VecDeque<_>>::new();
        for (index, half) in halves.iter().enumerate() {
            let secondary = keys.secondary_of(half);
            let mut enqueue = |wanted| queues.entry(wanted).or_default().push_back(index);
            if let Some(primary) = half.key(&keys.primary) {
                enqueue(Wanted::Primary(primary));
                enqueue(Wanted::Both(primary, secondary));
            }
            if secondary.is_some() {
                enqueue(Wanted::Secondary(secondary));
            }
        }
        Self { keys, halves, taken: vec![false; halves.len()], queues }
    }

    /// Takes a half with the same primary key, preferring one whose secondary key is equal or absent.
    fn take_by_primary(&mut self, half: &'a Half) -> Option<&'a Half> {
        let primary = half.key(&self.keys.primary)?;
        let secondary = self.keys.secondary_of(half);
        if secondary.is_some()
            && let Some(agreeing) = self.take(&[Wanted::Both(primary, secondary), Wanted::Both(primary, None)])
        {
            return Some(agreeing);
        }
        self.take(&[Wanted::Primary(primary)])
    }

    /// Takes the earliest free half in any of these queues.
    fn take(&mut self, choices: &[Wanted<'a>]) -> Option<&'a Half> {
        let first_free = |wanted| {
            let queue = self.queues.get_mut(wanted)?;
            while queue.pop_front_if(|index| self.taken[*index]).is_some() {}
            queue.front().copied()
        };
        let index = choices.iter().filter_map(first_free).min()?;
        self.taken[index] = true;
        Some(&self.halves[index])
    }
}
