//! What each key may ask for beyond checkpoints and cards. Every change is sealed.

use hindlog_evidence_request::{Access, Coverage, DerivationId, Grant, Request, Subject};
use hindlog_history::TrustChange;
use hindlog_store::{Key, Reader, Record, Space, Writer};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey};
use serde::{Deserialize, Serialize};

use super::{offers, serving};
use crate::private::Private;
use crate::sealing::Sealer;
use crate::{
    Error, Invalid, Name, Node, Peer, Recorded, Refused, Result, concealed, derivation, record_types, statements,
};

/// Maps a key, whether the grant is a range, and the grant's digest to a [`Granted`].
const GRANTS: Space = Space::index("grant");

/// Something that a key may ask for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Granted {
    /// The key that must sign the request.
    pub key_id: PublicKey,
    /// What the key may ask for.
    pub grant: Grant,
    /// The position of the record that gave the grant.
    pub seq: u64,
}

#[derive(Serialize, Deserialize)]
struct Change {
    key_id: PublicKey,
    grant: Grant,
    granted: bool,
}

/// What a node lets other keys ask for. [`Node::grants`] returns this.
#[derive(Clone, Copy)]
pub struct Grants<'a> {
    node: &'a Node,
}

impl Node {
    /// The grants that let peers ask for records, beyond the checkpoints and cards that anyone gets.
    pub fn grants(&self) -> Grants<'_> {
        Grants { node: self }
    }
}

impl Grants<'_> {
    /// Gives a peer all of `grants` or none, and cuts a checkpoint so that the records can be served at once.
    pub fn give(self, peer: &Name, grants: &[Grant]) -> Result<Vec<Recorded>> {
        self.node.read(|log| grants.iter().try_for_each(|grant| self.check_grantable(log, grant)))?;
        let sealed = self.node.write(|log| {
            let key = Peer::required(log, peer)?.key;
            grants.iter().map(|grant| log.seal_grant(key, grant)).collect()
        })?;
        self.node.checkpoint_or_warn();
        Ok(sealed)
    }

    /// Takes back each of `grants`, exactly as it was given. If none is named, takes back all that the peer holds.
    pub fn revoke(self, peer: &Name, grants: &[Grant]) -> Result<Vec<Recorded>> {
        self.node.write(|log| {
            let key_id = Peer::required(log, peer)?.key;
            let grants = match grants {
                [] => held(log, &of_key(key_id))?.into_iter().map(|held| held.grant).collect(),
                named => named.to_vec(),
            };
            let revoke = |grant: Grant| {
                if log.get(&row(key_id, &grant)?)?.is_none() {
                    return Err(Refused::NoSuchGrant(peer.to_string()).into());
                }
                log.seal_change(Change { key_id, grant, granted: false })
            };
            grants.into_iter().map(revoke).collect()
        })
    }

    /// Returns the grants in force, of one peer or of all, oldest first.
    pub fn list(self, peer: Option<&Name>) -> Result<Vec<Granted>> {
        self.node.read(|log| {
            let rows = match peer {
                Some(peer) => of_key(Peer::required(log, peer)?.key),
                None => GRANTS.key(),
            };
            let mut grants = held(log, &rows)?;
            grants.sort_by_key(|granted| granted.seq);
            Ok(grants)
        })
    }

    fn check_grantable(self, log: &Reader<'_>, grant: &Grant) -> Result<()> {
        match grant {
            Grant::Subject(Subject::Checkpoints) => Err(Invalid::GrantOfCheckpoints.into()),
            Grant::Everything | Grant::Subject(Subject::FullHistory) => Err(Invalid::GrantTooWide.into()),
            Grant::Subject(subject) => {
                serving::check_servable(log, subject, &self.node.progress)?;
                if let Some(seq) = serving::first_pruned(log, subject)? {
                    log::warn!("the record at position {seq} is pruned, so a request for it gets `retention_expired`");
                }
                Ok(())
            }
            Grant::Derivation(id) => match offers::find(self.node, *log, *id)? {
                Some(_) => Ok(()),
                None => Err(Invalid::UnknownDefinition(*id).into()),
            },
        }
    }
}

impl Sealer<'_, '_> {
    /// Seals a grant, unless the key holds that grant already.
    pub(crate) fn seal_grant(&mut self, key_id: PublicKey, grant: &Grant) -> Result<Recorded> {
        if let Some(Granted { seq, .. }) = self.get_json(&row(key_id, grant)?)? {
            return Recorded::earlier(self, seq);
        }
        self.seal_change(Change { key_id, grant: grant.clone(), granted: true })
    }

    fn seal_change(&mut self, mut change: Change) -> Result<Recorded> {
        let private = match &mut change.grant {
            Grant::Derivation(id) => derivation::conceal(id)?,
            _ => Private::default(),
        };
        Ok(Recorded::from(&self.seal_statement(record_types::GRANT, &change, None, &private)?))
    }
}

/// The subject of every grant in force.
pub(super) fn subjects(log: &Reader<'_>) -> Result<Vec<Subject>> {
    let subject = |held: Granted| if let Grant::Subject(subject) = held.grant { Some(subject) } else { None };
    Ok(held(log, &GRANTS.key())?.into_iter().filter_map(subject).collect())
}

pub(super) fn holds_any(log: &Reader<'_>, key: PublicKey) -> Result<bool> {
    Ok(log.last(&of_key(key))?.is_some())
}

/// Returns the grants of `key` that could permit `request`.
pub(super) fn bearing_on(log: &Reader<'_>, key: PublicKey, request: &Request) -> Result<Vec<Grant>> {
    let ranges = || -> Result<Vec<Grant>> {
        Ok(held(log, &of_key(key).bytes(&[1]))?.into_iter().map(|held| held.grant).collect())
    };
    let exactly = |grant: Grant| Ok(if log.get(&row(key, &grant)?)?.is_some() { vec![grant] } else { Vec::new() });
    match (&request.derivation, &request.subject, request.coverage) {
        (Some(DerivationId::Definition(id)), ..) => exactly(Grant::Derivation(*id)),
        (_, Subject::Range(..), _) => ranges(),
        (_, record @ Subject::Record(_), _) => Ok([exactly(Grant::Subject(record.clone()))?, ranges()?].concat()),
        // The full history under a pinned checkpoint is the range of all its leaves.
        (_, Subject::FullHistory, Coverage::Pin(pin)) => {
            let Some(anchor) = log.anchor_by_digest(pin)? else { return Ok(Vec::new()) };
            let access = Access { principal: None, grants: &ranges()? };
            let is_open = access.opens(&Subject::Range(0, anchor.leaves.saturating_sub(1)));
            Ok(if is_open { vec![Grant::Subject(Subject::FullHistory)] } else { Vec::new() })
        }
        (_, subject, _) => exactly(Grant::Subject(subject.clone())),
    }
}

pub(super) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    if ["granted", "trusted"].iter().any(|flag| concealed::is_lost_withdrawal(record, private, flag)) {
        return Ok(log.delete(&GRANTS.key())?);
    }
    let Some(Change { key_id, grant, granted }) = statements::open(record, private, record_types::GRANT) else {
        return Ok(());
    };
    let grant = derivation::concealed(private).map_or(grant, Grant::Derivation);
    let row = row(key_id, &grant)?;
    if granted {
        log.put_json(&row, &Granted { key_id, grant, seq: record.seq })?;
    } else {
        log.delete(&row)?;
    }
    Ok(())
}

/// Ends a key's grants when its last name is taken off file, so that adding the key again later opens nothing.
pub(crate) fn index_trust(log: &Writer<'_>, change: &TrustChange) -> Result<()> {
    if !change.trusted && Peer::with_key(log, &change.key)?.is_none() {
        log.delete(&of_key(change.key))?;
    }
    Ok(())
}

fn held(log: &Reader<'_>, prefix: &Key) -> Result<Vec<Granted>> {
    Ok(log.scan_json(prefix).collect::<Result<_, _>>()?)
}

fn of_key(key: PublicKey) -> Key {
    GRANTS.key().bytes(key.as_bytes())
}

fn row(key: PublicKey, grant: &Grant) -> Result<Key> {
    let is_range = matches!(grant, Grant::Subject(Subject::Range(..)));
    let text = Value::from_typed(grant).map_err(Error::invalid)?.to_string();
    Ok(of_key(key).bytes(&[is_range.into()]).digest(Digest::of(text)))
}
