//! Sealing what the node did.

use hindlog_capsule::{ActionType, Artifact, CitationPurpose, Reference};
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::{self, Typed};
use crate::payloads::PAYLOADS;
use crate::private::Private;
use crate::retries::{self, Attempt, Earlier};
use crate::sealing::{Recorded, Sealer};
use crate::spellings::Namespace;
use crate::{Name, Node, OpaqueKey, Result, record_types};

/// The private value that holds the peer's name.
pub(crate) const PEER: &str = "peer";
/// The member that commits to the peer's name.
const PEER_DIGEST: &str = "peer_digest";
/// A capsule that names a model must name its provider. That would be the peer, whose name is private.
const PROVIDER: &str = "undisclosed";

/// Something that the node did. Its payloads and its peer enter the record only as salted commitments.
///
/// ```
/// use hindlog::Action;
///
/// let chat = Action { peer: Some("provider-a".parse()?), output: Some(42.into()), ..Action::new("chat".parse()?) };
/// let line = hindlog::wire::json::parse_captured(br#"{"action": "chat", "peer": "provider-a", "output": 42}"#)?;
/// assert_eq!(Action::from_json(line)?.value, chat);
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
    /// A unique key that makes a retry safe: the same action with the same key seals nothing more. Another action with
    /// this key is sealed, and the reply says that the key was reused. The store keeps only a keyed hash of the key.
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

    /// Reads a JSON object with this type's members, of which only `action` is required, and returns the names of any
    /// other members. A payload that is null or empty is a payload like any other.
    pub fn from_json(mut line: Value) -> Result<Typed<Self>> {
        // The payloads bypass serde, which would lose the exact text of their numbers.
        let mut take = |name| line.as_object_mut()?.remove(name);
        let input = take("input");
        let output = take("output");
        input.iter().chain(&output).try_for_each(Private::check_depth)?;
        // pandas gives NaN for an empty cell. As a retry key, it would make equal rows repeats of each other.
        for name in ["peer", "model", "once", "correlation", "cites"] {
            if let Some(members) = line.as_object_mut().filter(|members| members[name] == "NaN") {
                members.remove(name);
            }
        }
        input::typed(&line)?.try_map(|action| Ok(Self { input, output, ..action }))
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
    /// Holds the payloads even if they are not to be kept, so that they can be compared with an earlier record's.
    private: Private,
    keep: bool,
    /// The keyed hash of the retry key.
    once: Option<Digest>,
}

impl Node {
    /// Seals one action, and returns once it is durable.
    pub fn record(&self, action: Action) -> Result<Recorded> {
        let action = self.commit_to(action)?;
        self.write(|log| log.seal_action(self, action))
    }

    /// Seals several actions in order with one sync: all of them, or none.
    pub fn record_all(&self, actions: impl IntoIterator<Item = Action>) -> Result<Vec<Recorded>> {
        let actions: Vec<_> = actions.into_iter().map(|action| self.commit_to(action)).collect::<Result<_>>()?;
        self.write(|log| actions.into_iter().map(|action| log.seal_action(self, action)).collect())
    }

    fn commit_to(&self, action: Action) -> Result<Committed> {
        let Action { name, input, output, peer, model, keep, once, correlation, cites } = action;
        let mut private = Private::default();
        let mut digests = Vec::new();
        for (field, payload) in PAYLOADS.into_iter().zip([input, output]) {
            let Some(payload) = payload else { continue };
            digests.push((field.digest_member(), private.commit(field.as_str(), payload, true)?));
        }
        let once = once.map(|key| self.hash_retry_key(&key));
        Ok(Committed { name, peer, model, correlation, cites, digests, private, keep, once })
    }
}

impl Sealer<'_, '_> {
    fn seal_action(&mut self, node: &Node, action: Committed) -> Result<Recorded> {
        let Committed { name, peer, model, correlation, cites, mut digests, mut private, keep, once } = action;
        if let Some(peer) = peer {
            let peer = Namespace::Peer.claim(self, &peer)?;
            digests.push((PEER_DIGEST, private.commit(PEER, peer.into(), true)?));
        }
        let mut key_reused = false;
        if let Some(key) = once {
            let attempt = Attempt {
                name: &name,
                model: model.as_ref(),
                correlation: correlation.as_ref(),
                cites,
                private: &private,
            };
            match node.find_earlier(self, key, &attempt)? {
                Earlier::Same(record) => return Ok(record),
                Earlier::None => retries::mark_first(&mut private, key),
                Earlier::Other(fingerprints) => {
                    retries::mark_reuse(&mut private, fingerprints);
                    key_reused = true;
                }
            }
        }
        if !keep {
            PAYLOADS.iter().for_each(|field| private.forget(field.as_str()));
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
        Ok(Recorded { key_reused, ..Recorded::from(&self.seal(capsule, about, &private)?) })
    }
}
