//! Sealing what the node did.

use hindlog_capsule::disclosure::Field;
use hindlog_capsule::{ActionType, Artifact, CitationPurpose, Reference};
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_store::{Record, Space, Writer};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::private::Private;
use crate::sealing::{Recorded, Sealer};
use crate::spellings::Namespace;
use crate::{Name, Node, OpaqueKey, Result, input, record_types};

/// The private value that holds the peer's name.
pub(crate) const PEER: &str = "peer";
/// The member that commits to the peer's name.
const PEER_DIGEST: &str = "peer_digest";
const ONCE: &str = "once";
/// Maps the keyed hash of a retry key to the position of the record that first had the key.
const FIRST_WITH_KEY: Space = Space::index("once");
/// A capsule that names a model must name its provider. That would be the peer, whose name is private.
const PROVIDER: &str = "undisclosed";

/// Something that the node did. Its payloads and its peer enter the record only as salted commitments.
///
/// ```
/// use hindlog::Action;
///
/// let chat = Action { peer: Some("provider-a".parse()?), output: Some(42.into()), ..Action::new("chat".parse()?) };
/// let line = hindlog::wire::json::parse(br#"{"action": "chat", "peer": "provider-a", "output": 42}"#)?;
/// assert_eq!(Action::from_json(line)?, chat);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Action {
    /// What was done. The record shows this name in clear.
    #[serde(rename = "action")]
    #[schemars(with = "String")]
    pub name: Name,
    /// What went in. The record holds only a salted digest of it.
    #[schemars(with = "Option<serde_json::Value>")]
    pub input: Option<Value>,
    /// What came out. The record holds only a salted digest of it.
    #[schemars(with = "Option<serde_json::Value>")]
    pub output: Option<Value>,
    /// Who served the action. A verdict about this record must name the same peer.
    #[schemars(with = "Option<String>")]
    pub peer: Option<Name>,
    /// Which model served the action. The record shows this name in clear.
    #[schemars(with = "Option<String>")]
    pub model: Option<Name>,
    /// Whether the store keeps the payloads in its private table. Otherwise it keeps only their nonces.
    #[serde(default)]
    pub keep: bool,
    /// A unique key that makes a retry safe: a second action with this key seals nothing. The store keeps only a keyed
    /// hash of the key.
    #[schemars(with = "Option<String>")]
    pub once: Option<OpaqueKey>,
    /// The key by which a `correlation` request finds the record. The record shows it in clear, so make it random.
    #[schemars(with = "Option<String>")]
    pub correlation: Option<OpaqueKey>,
    /// The id of the counterparty's own record of this exchange, by which an `exchange` request finds the record.
    #[schemars(with = "Option<String>")]
    pub cites: Option<Digest>,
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

    /// Reads a JSON object with this type's members, of which only `action` is required.
    pub fn from_json(mut line: Value) -> Result<Self> {
        // The payloads bypass serde, which would lose the exact text of their numbers.
        let mut take = |name| line.as_object_mut()?.remove(name).filter(|payload| !payload.is_null());
        let input = take("input");
        let output = take("output");
        input.iter().chain(&output).try_for_each(Private::check_depth)?;
        Ok(Self { input, output, ..input::typed(&line)?.strict()? })
    }
}

/// An action whose commitments are made. Making them needs no transaction, so other writers do not wait for it.
struct Committed {
    name: Name,
    /// The peer is committed to in the transaction, which knows its spelling.
    peer: Option<Name>,
    model: Option<Name>,
    correlation: Option<OpaqueKey>,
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

    fn commit_to(&self, action: Action) -> Result<Committed> {
        let Action { name, input, output, peer, model, keep, once, correlation, cites } = action;
        let mut private = Private::default();
        let mut digests = Vec::new();
        for (field, payload) in [(Field::AgentInput, input), (Field::AgentOutput, output)] {
            let Some(payload) = payload else { continue };
            digests.push((field.digest_member(), private.commit(field.as_str(), payload, keep)?));
        }
        private.0.insert_some(ONCE, once.map(|key| self.keyed(ONCE, key.as_str())));
        Ok(Committed { name, peer, model, correlation, cites, digests, private })
    }
}

impl Sealer<'_, '_> {
    fn seal_action(&mut self, action: Committed) -> Result<Recorded> {
        let Committed { name, peer, model, correlation, cites, mut digests, mut private } = action;
        if let Some(peer) = peer {
            let peer = Namespace::Peer.claim(self, &peer)?;
            digests.push((PEER_DIGEST, private.commit(PEER, peer.into(), true)?));
        }
        if let Some(key) = private.0[ONCE].as_digest()
            && let Some(seq) = self.get_json(&FIRST_WITH_KEY.key().digest(key))?
        {
            return Recorded::earlier(self, seq);
        }
        let mut capsule = self.capsule(&name, ActionType::Fyi)?;
        if let Some(model) = model {
            capsule = capsule.model(&model, PROVIDER);
        }
        if let Some(half) = cites {
            capsule =
                capsule.reference(Reference::to(Artifact::capsule(half)).purpose(CitationPurpose::COUNTERPARTY_HALF));
        }
        for (member, digest) in digests {
            capsule = capsule.attest(member, digest);
        }
        let mut about = Description::new(record_types::ACTION, EpistemicType::ProducerClaim);
        about.subject_ref = correlation.map(|key| key.to_string());
        Ok(Recorded::from(&self.seal(capsule, about, &private)?))
    }
}

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    match private.0[ONCE].as_digest() {
        Some(key) => Ok(log.put_json(&FIRST_WITH_KEY.key().digest(key), &record.seq)?),
        None => Ok(()),
    }
}
