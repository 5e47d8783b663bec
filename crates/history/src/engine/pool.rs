//! Pools: peers that stand in for each other.

use std::collections::BTreeSet;

use hindlog_capsule::{ActionType, compute_attestation};
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::object;
use serde::Serialize;

use crate::record::{list, required, text};
use crate::{Draft, Malformed, Occasion};

/// A set of peers of which the rule always leaves one open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Pool {
    /// The pool's name.
    pub name: String,
    /// The members' names.
    pub peers: BTreeSet<String>,
}

impl Pool {
    /// The `compute_attestation` member, and the record type, of a change to a pool.
    pub const RECORD_TYPE: &str = "routing_pool";

    /// Drafts the record that sets this pool or, if the pool has no members, removes it.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let section = object! { "name" => &self.name, "peers" => self.peers.iter().collect::<Value>() };
        let capsule = occasion.numbered(Self::RECORD_TYPE, ActionType::Decide, section);
        Draft { capsule, about: Description::new(Self::RECORD_TYPE, EpistemicType::ProducerClaim) }
    }

    /// Reads a record that [`Pool::draft`] began, after [`reveal`](crate::concealed::reveal). Nothing is verified here.
    pub fn read(record: &Value) -> Result<Self, Malformed> {
        let section = &compute_attestation(record)[Self::RECORD_TYPE];
        Ok(Self { name: required(section, "name", text)?, peers: required(section, "peers", |all| list(all, text))? })
    }
}

/// Returns the first of `pools` that has `peer` as a member, and whose other members are all blocked.
pub fn last_open_in<'a, E>(
    pools: &'a [Pool],
    peer: &str,
    mut is_blocked: impl FnMut(&str) -> Result<bool, E>,
) -> Result<Option<&'a Pool>, E> {
    'pools: for pool in pools.iter().filter(|pool| pool.peers.contains(peer)) {
        for other in pool.peers.iter().filter(|other| *other != peer) {
            if !is_blocked(other)? {
                continue 'pools;
            }
        }
        return Ok(Some(pool));
    }
    Ok(None)
}
