//! What each key may ask for beyond checkpoints and cards. Every change is sealed.

use hindlog_evidence_request::{Access, Coverage, DerivationId, Grant, Request, StoredRecord, Subject};
use hindlog_store::{Key, Reader, Record, Space, Writer};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey};
use serde::{Deserialize, Serialize};

use super::{derivations, holdings};
use crate::node::private::Private;
use crate::node::sealing::Sealer;
use crate::node::statements;
use crate::words::count;
use crate::{Error, Name, Node, Peer, Recorded, Result};

pub(super) const RECORD_TYPE: &str = "evidence_grant";
/// (key, whether it is a range, the grant's digest) to a [`Granted`].
const GRANTS: Space = Space::index("grant");
/// How many of a range's private records a refusal names.
const NAMED: usize = 5;

/// Something that a key may ask for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Granted {
    /// The key that must sign the request.
    pub key_id: PublicKey,
    /// What it opens.
    pub grant: Grant,
    /// The position of the record that opened it.
    pub seq: u64,
}

#[derive(Serialize, Deserialize)]
struct Change {
    key_id: PublicKey,
    grant: Grant,
    granted: bool,
}

impl Node {
    /// Opens each of `grants` to a peer, all or none, and cuts a checkpoint so that they can be served at once.
    pub fn grant(&self, peer: &Name, grants: &[Grant]) -> Result<Vec<Recorded>> {
        self.read(|log| grants.iter().try_for_each(|grant| self.check_grantable(log, grant)))?;
        let sealed = self.write(|log| {
            let key = Peer::required(log, peer)?.key;
            grants.iter().map(|grant| log.seal_grant(key, grant)).collect()
        })?;
        self.checkpoint_or_warn();
        Ok(sealed)
    }

    /// Takes back each of `grants`, exactly as it was given; with none, all that the peer holds.
    pub fn revoke(&self, peer: &Name, grants: &[Grant]) -> Result<Vec<Recorded>> {
        self.write(|log| {
            let key_id = Peer::required(log, peer)?.key;
            let grants = match grants {
                [] => held(log, &of_key(key_id))?.into_iter().map(|held| held.grant).collect(),
                named => named.to_vec(),
            };
            let revoke = |grant: Grant| {
                if log.get(&row(key_id, &grant))?.is_none() {
                    let cause = format!("{:?} holds no such grant; `hindlog peer grants` lists them", &**peer);
                    return Err(Error::refused(cause));
                }
                log.seal_change(Change { key_id, grant, granted: false })
            };
            grants.into_iter().map(revoke).collect()
        })
    }

    /// The grants in force, of one peer or of all, oldest first.
    pub fn grants(&self, peer: Option<&Name>) -> Result<Vec<Granted>> {
        self.read(|log| {
            let key = peer.map(|peer| Peer::required(log, peer)).transpose()?.map(|peer| of_key(peer.key));
            let mut grants = held(log, &key.unwrap_or_else(|| GRANTS.key()))?;
            grants.sort_by_key(|granted| granted.seq);
            Ok(grants)
        })
    }

    fn check_grantable(&self, log: &Reader<'_>, grant: &Grant) -> Result<()> {
        match grant {
            Grant::Subject(Subject::Checkpoints) => Err(Error::invalid("checkpoints are open to everyone")),
            Grant::Everything | Grant::Subject(Subject::FullHistory) => {
                Err(Error::invalid("a grant names records, a range, a correlation or an exchange"))
            }
            Grant::Subject(subject) => self.check_servable(log, subject),
            Grant::Derivation(id) => derivations::find(self, *log, *id)?
                .map(drop)
                .ok_or_else(|| Error::invalid(format!("this store has no definition {id}"))),
        }
    }

    /// A set is served whole or not at all, so the operator hears now of anything that would stop it.
    pub(super) fn check_servable(&self, log: &Reader<'_>, subject: &Subject) -> Result<()> {
        let (first, last) = match *subject {
            Subject::Range(first, last) => (first.saturating_add(1), last.saturating_add(1)),
            Subject::Record(id) => {
                let seq = crate::node::browse::find(log, &id.to_string())?.seq;
                (seq, seq)
            }
            _ => return Ok(()),
        };
        let leaves = log.leaves()?;
        if first > last || last > leaves {
            return Err(Error::invalid(format!("the log has the positions 1 to {leaves}, and not {first} to {last}")));
        }
        let (mut named, mut private) = (Vec::new(), 0);
        for (_, entry) in (first..=last).zip(log.entries(first)) {
            let entry = entry?;
            self.progress.step("looking for private records", entry.seq - first, Some(last - first));
            if let StoredRecord::Private = holdings::served(&entry)? {
                private += 1;
                named.extend((private <= NAMED).then(|| format!("position {} ({:.12})", entry.seq, entry.id)));
            }
        }
        let more = if private > NAMED { " and later ones" } else { "" };
        let cause = format!(
            "that holds {}, which no answer may include: {}{more}; name what lies around them",
            count(private, "private record"),
            named.join(", ")
        );
        if private == 0 { Ok(()) } else { Err(Error::refused(cause)) }
    }
}

impl Sealer<'_, '_> {
    /// Opens `grant` to a key, unless it is open.
    pub(in crate::node) fn seal_grant(&mut self, key_id: PublicKey, grant: &Grant) -> Result<Recorded> {
        if let Some(Granted { seq, .. }) = self.get_json(&row(key_id, grant))? {
            return Ok(Recorded { id: self.entry(seq)?.id, seq, repeated: true });
        }
        self.seal_change(Change { key_id, grant: grant.clone(), granted: true })
    }

    fn seal_change(&mut self, mut change: Change) -> Result<Recorded> {
        let private = match &mut change.grant {
            Grant::Derivation(id) => derivations::conceal(id)?,
            _ => Private::default(),
        };
        Ok(Recorded::from(&self.seal_statement(RECORD_TYPE, &change, None, &private)?))
    }
}

pub(super) fn holds_any(log: &Reader<'_>, key: PublicKey) -> Result<bool> {
    Ok(log.last(&of_key(key))?.is_some())
}

/// Those of a key's grants that could open `request`.
pub(super) fn bearing_on(log: &Reader<'_>, key: PublicKey, request: &Request) -> Result<Vec<Grant>> {
    let ranges = || Ok::<_, Error>(held(log, &of_key(key).bytes(&[1]))?.into_iter().map(|held| held.grant).collect());
    let exactly = |grant: Grant| Ok(log.get(&row(key, &grant))?.map(|_| grant).into_iter().collect());
    match (&request.derivation, &request.subject, request.coverage) {
        (Some(DerivationId::Definition(id)), ..) => exactly(Grant::Derivation(*id)),
        (_, Subject::Range(..), _) => ranges(),
        // The full history under a pinned checkpoint is the range of all its leaves.
        (_, Subject::FullHistory, Coverage::Pin(pin)) => {
            let (ranges, anchor): (Vec<Grant>, _) = (ranges()?, log.anchor_by_digest(pin)?);
            let access = Access { principal: None, grants: &ranges };
            let opened = anchor.filter(|anchor| access.opens(&Subject::Range(0, anchor.leaves.saturating_sub(1))));
            Ok(opened.map(|_| Grant::Subject(Subject::FullHistory)).into_iter().collect())
        }
        (_, subject, _) => exactly(Grant::Subject(subject.clone())),
    }
}

pub(super) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    let Some(Change { key_id, grant, granted }) = statements::read(record, RECORD_TYPE) else { return Ok(()) };
    let grant = derivations::concealed(private).map_or(grant, Grant::Derivation);
    let (row, held) = (row(key_id, &grant), Granted { key_id, grant, seq: record.seq });
    Ok(if granted { log.put_json(&row, &held) } else { log.delete(&row) }?)
}

/// For the indexer of a record that ends them.
pub(in crate::node) fn drop_grants(log: &Writer<'_>, key: PublicKey) -> Result<()> {
    Ok(log.delete(&of_key(key))?)
}

fn held(log: &Reader<'_>, prefix: &Key) -> Result<Vec<Granted>> {
    Ok(log.scan_json(prefix).collect::<Result<_, _>>()?)
}

fn of_key(key: PublicKey) -> Key {
    GRANTS.key().bytes(key.as_bytes())
}

fn row(key: PublicKey, grant: &Grant) -> Key {
    let is_range = matches!(grant, Grant::Subject(Subject::Range(..)));
    let text = Value::from_typed(grant).unwrap_or_default().to_string();
    of_key(key).bytes(&[is_range.into()]).digest(Digest::of(text))
}
