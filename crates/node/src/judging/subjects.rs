//! Finds the record that a judgment names, and the peer whose work that record shows.

use std::str::FromStr;

use hindlog_history::Subject;
use hindlog_store::Reader;

use crate::private::Private;
use crate::{Error, IdPrefix, Invalid, Name, Node, Result, actions, lookup};

/// A record, and the peer whose work it shows. As text it is `PEER=RECORD`, or only the record's id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct About {
    /// The peer. Without one, the record must name the peer that served it.
    pub peer: Option<Name>,
    /// The record.
    pub record: RecordRef,
}

/// How a judgment names a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RecordRef {
    /// By its id, or a unique prefix of that.
    Id(IdPrefix),
}

impl FromStr for About {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A name may hold an equals sign, and an id may not.
        let (peer, id) = match text.rsplit_once('=') {
            Some((peer, id)) => (Some(Name::captured(peer)?), id.parse()?),
            None => (None, text.parse().map_err(|_| Invalid::NotPeerAndRecord)?),
        };
        Ok(Self { peer, record: RecordRef::Id(id) })
    }
}

impl Node {
    /// Finds the whole id of each record that is named, and its peer if none is given.
    pub fn resolve_subjects(&self, about: &[About]) -> Result<Vec<Subject>> {
        self.read(|log| about.iter().map(|about| resolve(log, about)).collect())
    }
}

fn resolve(log: &Reader<'_>, about: &About) -> Result<Subject> {
    let record = match &about.record {
        RecordRef::Id(id) => lookup::find(log, id)?,
    };
    let peer = match &about.peer {
        Some(peer) => peer.clone(),
        None => served_by(&Private::load(log, record.seq)?).ok_or(Invalid::RecordWithoutPeer(record.id))?,
    };
    Ok(Subject { peer: peer.to_string(), record: record.id })
}

/// Returns the peer that an action commits to.
pub(super) fn served_by(private: &Private) -> Option<Name> {
    Name::captured(private.kept(actions::PEER).as_str()?).ok()
}
