//! Sealing what the node did.

use hindlog_capsule::{ActionType, Artifact, CitationPurpose, Reference};
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_store::Key;
use hindlog_verify::contents::PEER_DIGEST;
use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::{self, Typed};
use crate::labels::LABELS;
use crate::payloads::PAYLOADS;
use crate::private::Private;
use crate::retries::{self, Attempt, Earlier};
use crate::sealing::{Recorded, Sealer};
use crate::spellings::Namespace;
use crate::{ActionStatus, Labels, Name, Node, OpaqueKey, Result, record_types};

/// The private value that holds the peer's name.
pub(crate) const PEER: &str = "peer";
/// The private values that name the agent and the session, of an action or of a HALO event.
pub(crate) const AGENT: &str = "agent";
pub(crate) const SESSION: &str = "session";
/// The members that commit to those names.
const AGENT_DIGEST: &str = "agent_digest";
const SESSION_DIGEST: &str = "session_digest";
/// A capsule that names a model must name its provider. That would be the peer, whose name is private.
const PROVIDER: &str = "undisclosed";

/// Something that the node did. Its payloads, peer, agent and session enter the record only as commitments, and its
/// labels not at all.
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
    /// How the action ended. The record shows this in clear.
    #[schemars(with = "Option<String>", extend("enum" = ["ok", "failed", "denied"]))]
    pub status: Option<ActionStatus>,
    /// The agent that took the action.
    #[schemars(with = "Option<String>")]
    pub agent: Option<Name>,
    /// The conversation or run that the action belongs to.
    #[schemars(with = "Option<String>")]
    pub session: Option<Name>,
    /// Private names and values by which to find the record, such as `request` and `customer`.
    #[serde(default)]
    #[schemars(with = "Option<std::collections::BTreeMap<String, String>>")]
    pub labels: Labels,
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
            status: None,
            agent: None,
            session: None,
            labels: Labels::default(),
            keep: false,
            once: None,
            correlation: None,
            cites: None,
        }
    }

    /// Reads a JSON object with this type's members, of which only `action` is required, and returns the names of any
    /// other members. A payload that is null or empty is a payload like any other.
    pub fn from_json(mut line: Value) -> Result<Typed<Self>> {
        // The payloads and labels bypass serde, which would lose the exact text of their numbers.
        let mut take = |name| line.as_object_mut()?.remove(name);
        let input = take("input");
        let output = take("output");
        let labels = Labels::from_json(&take(LABELS).unwrap_or_default())?;
        input.iter().chain(&output).try_for_each(Private::check_depth)?;
        // pandas gives NaN for an empty cell. As a retry key, it would make equal rows repeats of each other.
        for name in ["peer", "model", "status", "agent", "session", "once", "correlation", "cites"] {
            if let Some(members) = line.as_object_mut().filter(|members| members[name] == "NaN") {
                members.remove(name);
            }
        }
        input::typed(&line)?.try_map(|action| Ok(Self { input, output, labels, ..action }))
    }
}

/// An action whose payloads are committed to. That needs no transaction, so other writers do not wait for it.
#[derive(Clone)]
pub(crate) struct Committed {
    /// The action without its payloads. Its names are committed to in the transaction, which knows their spellings.
    action: Action,
    digests: Vec<(&'static str, Digest)>,
    /// Holds the payloads even if they are not to be kept, so that they can be compared with an earlier record's.
    private: Private,
    /// The keyed hash of the retry key.
    once: Option<Digest>,
    /// Whether any record with the retry key counts as this action, whatever its content.
    pub key_decides: bool,
}

impl Committed {
    /// The rows that sealing this action reads.
    pub fn lookups(&self) -> impl Iterator<Item = Key> {
        let peer = self.action.peer.as_ref().map(|peer| Namespace::Peer.row_of(peer));
        peer.into_iter().chain(self.once.map(retries::first_with))
    }
}

impl Node {
    /// Seals one action, and returns once it is durable.
    pub fn record(&self, action: Action) -> Result<Recorded> {
        self.record_queued(self.commit_to(action)?)
    }

    /// Seals several actions in order with one sync: all of them, or none.
    pub fn record_all(&self, actions: impl IntoIterator<Item = Action>) -> Result<Vec<Recorded>> {
        let mut actions: Vec<_> = actions.into_iter().map(|action| self.commit_to(action)).collect::<Result<_>>()?;
        if actions.len() == 1 {
            return Ok(vec![self.record_queued(actions.remove(0))?]);
        }
        let lookups = Vec::from_iter(actions.iter().flat_map(Committed::lookups));
        self.write(|log| {
            log.prefetch(&lookups)?;
            actions.into_iter().map(|action| log.seal_action(self, action)).collect()
        })
    }

    pub(crate) fn commit_to(&self, mut action: Action) -> Result<Committed> {
        let mut private = Private::default();
        let mut digests = Vec::new();
        for (field, payload) in PAYLOADS.into_iter().zip([action.input.take(), action.output.take()]) {
            let Some(payload) = payload else { continue };
            digests.push((field.digest_member(), private.commit(field.as_str(), payload, true)?));
        }
        action.labels.keep_in(&mut private);
        let once = action.once.as_ref().map(|key| self.hash_retry_key(key));
        Ok(Committed { action, digests, private, once, key_decides: false })
    }
}

impl Sealer<'_, '_> {
    pub(crate) fn seal_action(&mut self, node: &Node, committed: Committed) -> Result<Recorded> {
        let Committed { action, mut digests, mut private, once, key_decides } = committed;
        let first = once.map(|key| retries::first_use(self, key)).transpose()?.flatten();
        if let Some(first) = first.filter(|_| key_decides) {
            return Recorded::earlier(self, first);
        }
        if let Some(peer) = &action.peer {
            let peer = Namespace::Peer.claim(self, peer)?;
            digests.push((PEER_DIGEST, private.commit(PEER, peer.into(), true)?));
        }
        let agent = action.agent.as_ref().map(|agent| Namespace::Agent.claim(self, agent)).transpose()?;
        let names = [(AGENT, AGENT_DIGEST, agent.as_deref()), (SESSION, SESSION_DIGEST, action.session.as_deref())];
        for (member, digest_member, name) in names {
            let Some(name) = name else { continue };
            // A session is often one person, so each action has its own nonce, and an export links no two of them.
            digests.push((digest_member, private.commit(digest_member, name.into(), false)?));
            private.0.insert(member, name);
        }
        let mut key_reused = false;
        if let Some(key) = once {
            let attempt = Attempt { action: &action, private: &private };
            match node.find_earlier(self, key, first, &attempt)? {
                Earlier::Same(record) => return Ok(record),
                Earlier::None => retries::mark_first(&mut private, key),
                Earlier::Other(fingerprints) => {
                    retries::mark_reuse(&mut private, fingerprints);
                    key_reused = true;
                }
            }
        }
        if !action.keep {
            PAYLOADS.iter().for_each(|field| private.forget(field.as_str()));
        }
        let is_decision = action.status == Some(ActionStatus::Denied);
        let mut capsule = self.capsule(&action.name, if is_decision { ActionType::Decide } else { ActionType::Fyi })?;
        if let Some(model) = &action.model {
            capsule = capsule.model(model, PROVIDER);
        }
        if let Some(status) = action.status {
            capsule = status.state_in(capsule);
        }
        if let Some(half) = action.cites {
            capsule =
                capsule.reference(Reference::to(Artifact::capsule(half)).purpose(CitationPurpose::COUNTERPARTY_HALF));
        }
        for (member, digest) in digests {
            capsule = capsule.attest(member, digest);
        }
        let mut about = Description::new(record_types::ACTION, EpistemicType::ProducerClaim);
        about.subject_ref = action.correlation.map(|key| key.to_string());
        Ok(Recorded { key_reused, ..Recorded::from(&self.seal(capsule, about, &private)?) })
    }
}
