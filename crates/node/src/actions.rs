//! Sealing what the node did.

use hindlog_capsule::disclosure::Field;
use hindlog_capsule::{ActionType, Artifact, CitationPurpose, Reference};
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_store::{Record, Space, Writer};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use serde::Serialize;

use super::private::Private;
use super::sealing::Sealer;
use super::{Name, Node};
use crate::input::Fields;
use crate::{Error, Result};

pub(super) const RECORD_TYPE: &str = "action";
/// The private value that holds the peer's name, and the member that commits to it.
pub(super) const PEER: &str = "peer";
const PEER_DIGEST: &str = "peer_digest";
const ONCE: &str = "once";
/// The keyed commitment to a retry key, to the position of the record that first had it.
const FIRST_WITH_KEY: Space = Space::index("once");
/// A capsule that names a model must name its provider. That would be the peer, whose name is private.
const PROVIDER: &str = "undisclosed";

/// Something that the node did. Its payloads and its peer enter the record only as salted commitments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    /// What was done. It stands in the record in clear.
    pub name: Name,
    /// What went in. A float or a very large integer is committed as a string of its exact text.
    pub input: Option<Value>,
    /// What came out.
    pub output: Option<Value>,
    /// Who served it. A verdict about this record must name the same peer.
    pub peer: Option<Name>,
    /// Which model. It stands in the record in clear.
    pub model: Option<Name>,
    /// Keep the payloads in the store's private table. Otherwise only their nonces are kept.
    pub keep: bool,
    /// Makes a retry safe: a second action with this key seals nothing, and gives the first one's record.
    pub once: Option<Name>,
    /// The key by which a `correlation` request finds it. It stands in the record in clear, so make it random.
    pub correlation: Option<Name>,
    /// The id of the counterparty's own record of this exchange, by which an `exchange` request finds it.
    pub cites: Option<Digest>,
}

/// A record that is durable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Recorded {
    /// Its id.
    pub id: Digest,
    /// Its position in the log, from 1.
    pub seq: u64,
    /// It was there already, so nothing was sealed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeated: bool,
}

impl From<&Record> for Recorded {
    fn from(record: &Record) -> Self {
        Self { id: record.id, seq: record.seq, repeated: false }
    }
}

impl Action {
    /// An action with only a name.
    pub fn new(name: Name) -> Self {
        Self {
            name,
            input: None,
            output: None,
            peer: None,
            model: None,
            keep: false,
            once: None,
            correlation: None,
            cites: None,
        }
    }

    /// Reads `{"action", "input", "output", "peer", "model", "keep", "once", "correlation", "cites"}`, of which
    /// only the first is required.
    pub fn from_json(line: Value) -> Result<Self> {
        let mut fields = Fields::of(line)?;
        let action = Self {
            name: fields.required("action")?,
            input: fields.value("input"),
            output: fields.value("output"),
            peer: fields.optional("peer")?,
            model: fields.optional("model")?,
            keep: fields.flag("keep")?,
            once: fields.optional("once")?,
            correlation: fields.optional("correlation")?,
            cites: fields.optional("cites")?,
        };
        fields.finish()?;
        action.input.iter().chain(&action.output).try_for_each(Private::check_depth)?;
        Ok(action)
    }
}

/// An action with its commitments made, which needs no turn at the log.
pub(super) struct Committed {
    name: Name,
    model: Option<Name>,
    correlation: Option<Name>,
    cites: Option<Digest>,
    digests: Vec<(&'static str, Digest)>,
    private: Private,
}

impl Node {
    /// Seals one action, and returns once it is durable.
    pub fn record(&self, action: Action) -> Result<Recorded> {
        let action = self.commit_to(action)?;
        self.write(|log| log.seal_action(action))
    }

    /// Seals several actions in order with one sync: all of them, or none.
    pub fn record_all(&self, actions: impl IntoIterator<Item = Action>) -> Result<Vec<Recorded>> {
        let actions: Vec<_> = actions.into_iter().map(|action| self.commit_to(action)).collect::<Result<_>>()?;
        self.write(|log| actions.into_iter().map(|action| log.seal_action(action)).collect())
    }

    pub(super) fn commit_to(&self, action: Action) -> Result<Committed, Error> {
        let Action { name, input, output, peer, model, keep, once, correlation, cites } = action;
        let (mut private, mut digests) = (Private::default(), Vec::new());
        for (field, payload) in [(Field::AgentInput, input), (Field::AgentOutput, output)] {
            let Some(payload) = payload else { continue };
            digests.push((field.digest_member(), private.commit(field.as_str(), payload, keep)?));
        }
        if let Some(peer) = peer {
            digests.push((PEER_DIGEST, private.commit(PEER, (*peer).into(), true)?));
        }
        private.0.insert_some(ONCE, once.map(|key| self.keyed(ONCE, &key)));
        Ok(Committed { name, model, correlation, cites, digests, private })
    }
}

impl Sealer<'_, '_> {
    pub(super) fn seal_action(&mut self, action: Committed) -> Result<Recorded> {
        let Committed { name, model, correlation, cites, digests, private } = action;
        if let Some(key) = private.0[ONCE].as_digest()
            && let Some(seq) = self.get_json(&FIRST_WITH_KEY.key().digest(key))?
        {
            return Ok(Recorded { id: self.entry(seq)?.id, seq, repeated: true });
        }
        let mut capsule = self.capsule(&name, ActionType::Fyi)?;
        if let Some(model) = model {
            capsule = capsule.model(&model, PROVIDER);
        }
        if let Some(half) = cites {
            capsule =
                capsule.reference(Reference::to(Artifact::capsule(half)).purpose(CitationPurpose::COUNTERPARTY_HALF));
        }
        let capsule = digests.into_iter().fold(capsule, |capsule, (member, digest)| capsule.attest(member, digest));
        let mut about = Description::new(RECORD_TYPE, EpistemicType::ProducerClaim);
        about.subject_ref = correlation.map(|key| key.to_string());
        Ok(Recorded::from(&self.seal(capsule, about, &private)?))
    }
}

pub(super) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    match private.0[ONCE].as_digest() {
        Some(key) => Ok(log.put_json(&FIRST_WITH_KEY.key().digest(key), &record.seq)?),
        None => Ok(()),
    }
}
