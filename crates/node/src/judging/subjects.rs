//! Finds the record that a judgment names, and the peer whose work that record shows.

use std::str::FromStr;

use hindlog_history::{Subject, fold_name, mesh};
use hindlog_store::{Order, Reader, Record};

use super::halves::{self, Judgeable};
use crate::private::Private;
use crate::selection::Facets;
use crate::spellings::Namespace;
use crate::{ActionStatus, Error, IdPrefix, Invalid, Label, Labels, Name, Node, Result, Selection, actions};

/// A label that more actions share names no single request, and they are not all read to learn that.
const MAX_PER_REQUEST: usize = 1000;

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
    /// By the value of its label `request`. Of several such actions, the one that the peer served is meant, and one
    /// that succeeded rather than an attempt that failed.
    Request(String),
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
        self.read(|log| about.iter().map(|about| self.resolve_subject(log, about)).collect())
    }

    fn resolve_subject(&self, log: &Reader<'_>, about: &About) -> Result<Subject> {
        let record = match &about.record {
            RecordRef::Id(id) => halves::find(log, id)?,
            RecordRef::Request(request) => Judgeable::of(log, self.find_request(log, request, about.peer.as_ref())?)?,
        };
        let peer = match (&about.peer, mesh::served_by(&record.value)) {
            // A Mesh-LLM referee repeats a half's own spelling of its node, so the ask must have that spelling too.
            (Some(peer), Some(node)) if fold_name(peer) == fold_name(node) => Name::captured(node)?,
            (Some(peer), _) => peer.clone(),
            (None, Some(node)) => Name::captured(node)?,
            (None, None) => served_by(&Private::without_payloads(log, record.in_log.seq)?)
                .ok_or(Invalid::RecordWithoutPeer(record.id))?,
        };
        Ok(Subject { peer: peer.to_string(), record: record.id })
    }

    /// Finds the action that answered a request. A gateway's retries and fallbacks have the same label, and so may an
    /// agent's tool calls, which name no peer.
    fn find_request(&self, log: &Reader<'_>, request: &str, peer: Option<&Name>) -> Result<Record> {
        let labels = Labels::new([Label::new(Label::REQUEST, request)?])?;
        let search = Selection { labels, ..Selection::default() }.search(log, self.now())?;
        let found: Vec<_> = search.records(log, Order::Descending)?.take(MAX_PER_REQUEST + 1).collect::<Result<_>>()?;
        if found.is_empty() {
            return Err(Invalid::UnknownRequest(request.into()).into());
        }
        let is_cut_short = found.len() > MAX_PER_REQUEST;
        let wanted = peer.map(|peer| Namespace::Peer.resolve(log, peer)).transpose()?;
        let mut ranked = Vec::new();
        for (record, private) in found {
            let served_by = served_by(&private);
            if wanted.as_deref().zip(served_by.as_deref()).is_none_or(|(wanted, served_by)| wanted == served_by) {
                ranked.push(((served_by.is_none(), gave_no_answer(&record, &private)), record));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let is_tied = matches!(ranked.as_slice(), [(best, _), (next, _), ..] if best == next);
        match ranked.into_iter().next() {
            _ if is_tied || is_cut_short => Err(Invalid::AmbiguousRequest(request.into()).into()),
            Some((_, record)) => Ok(record),
            None => {
                Err(Invalid::RequestNotServedBy { request: request.into(), peer: wanted.unwrap_or_default() }.into())
            }
        }
    }
}

/// Whether an action failed or was denied.
pub(super) fn gave_no_answer(record: &Record, private: &Private) -> bool {
    Facets::of(record, private).status.is_some_and(|status| status != ActionStatus::Ok)
}

/// Returns the peer that an action commits to.
pub(super) fn served_by(private: &Private) -> Option<Name> {
    Name::captured(private.kept(actions::PEER).as_str()?).ok()
}
