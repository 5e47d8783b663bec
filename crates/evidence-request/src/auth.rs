//! Requester authentication. The draft leaves the mechanism open (§3.7), so the members and signing input are those of
//! the Mesh-LLM nodes.

use hindlog_wire::json::{NotCanonical, Object};
use hindlog_wire::{PublicKey, SigningKey, Timestamp, object};

use crate::member::utc_time;
use crate::{Encoding, Profile, Reason, Request, RequestMessage};

const MEMBER: &str = "requester_auth";
/// A domain separator, which keeps a request's signature from verifying as any other message under the same key.
const DOMAIN: &str = "evidence-request/1/requester-auth\0";
const MAX_NONCE_BYTES: usize = 256;

/// The authenticated sender of a request. To prevent replays, cache `(key, nonce)` until `deadline`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requester {
    /// The key that signed the request. Anyone can generate a key, so it identifies a party only if the caller already
    /// knows it.
    pub key: PublicKey,
    /// The request's nonce.
    pub nonce: String,
    /// The request's deadline. From then on the request is refused, so its nonce can be forgotten.
    pub deadline: Timestamp,
}

/// Why a request cannot be signed, or why its signature does not authenticate the requester.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AuthError {
    /// A member is missing or malformed.
    #[error("a signed request needs an audience, a deadline, a nonce of 1 to 256 bytes, and `key_id` with `sig`")]
    Malformed,
    /// The deadline has passed or is too far ahead, so the replay cache cannot cover the request.
    #[error("a signed request's deadline must lie within the next {} seconds", Requester::MAX_WINDOW_SECONDS)]
    Window,
    /// The signature does not verify.
    #[error("the requester's signature does not verify")]
    Signature,
    /// The request is addressed to another responder.
    #[error("the request is addressed to another responder")]
    Audience,
    /// The caller's replay cache already holds the nonce.
    #[error("the request's nonce has been used")]
    Replayed,
}

impl AuthError {
    /// Returns the reason with which to refuse the request under `profile`.
    pub fn reason(self, profile: Profile) -> Reason {
        match (self, profile) {
            (Self::Malformed, _) => Reason::RequestMalformed,
            (_, Profile::V0) => Reason::NotAuthorized,
            (_, Profile::V1) => Reason::RequestUnauthenticated,
        }
    }
}

impl Requester {
    /// The furthest ahead that a signed request's deadline may be.
    pub const MAX_WINDOW_SECONDS: i64 = 300;
}

impl Request {
    /// Signs and encodes the request for the responder named `audience`, which by default is the responder's key in
    /// hex. The request must have a nonce and a deadline.
    pub fn encode_signed(&self, encoding: Encoding, key: &SigningKey, audience: &str) -> Result<Vec<u8>, AuthError> {
        let mut members = self.to_object();
        members.insert("audience", audience);
        nonce_and_deadline(&members).ok_or(AuthError::Malformed)?;
        let signature = key.sign(&signing_input(&members).map_err(|_| AuthError::Malformed)?);
        members.insert(MEMBER, object! { "key_id" => key.public(), "sig" => signature });
        Ok(encoding.encode(&members))
    }
}

impl RequestMessage {
    /// Verifies that the request was signed for `audience`, and returns its signer. Returns `None` if the request is
    /// unsigned.
    pub fn requester(&self, audience: &str, now: Timestamp) -> Result<Option<Requester>, AuthError> {
        let Some(members) = self.members().filter(|members| members.contains(MEMBER)) else { return Ok(None) };
        let proof = members[MEMBER].as_object().filter(|proof| proof.len() == 2).ok_or(AuthError::Malformed)?;
        let (key, signature) = proof["key_id"].parsed().zip(proof["sig"].parsed()).ok_or(AuthError::Malformed)?;
        let (nonce, deadline) = nonce_and_deadline(members).ok_or(AuthError::Malformed)?;
        let addressee = members["audience"].as_str().ok_or(AuthError::Malformed)?;
        if deadline <= now || deadline > now.saturating_add_seconds(Requester::MAX_WINDOW_SECONDS) {
            return Err(AuthError::Window);
        }
        let input = signing_input(members).map_err(|_| AuthError::Signature)?;
        PublicKey::verify(&key, &input, &signature).map_err(|_| AuthError::Signature)?;
        if addressee != audience {
            return Err(AuthError::Audience);
        }
        Ok(Some(Requester { key, nonce: nonce.into(), deadline }))
    }
}

fn nonce_and_deadline(members: &Object) -> Option<(&str, Timestamp)> {
    let nonce = members["nonce"].as_str().filter(|nonce| (1..=MAX_NONCE_BYTES).contains(&nonce.len()))?;
    Some((nonce, utc_time(&members["deadline"])?))
}

fn signing_input(members: &Object) -> Result<Vec<u8>, NotCanonical> {
    Ok([DOMAIN, &members.canonical_without(&[MEMBER])?].concat().into_bytes())
}
