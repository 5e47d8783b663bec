//! COSE Receipts of inclusion (RFC 9942) over an RFC 9162 tree.

use hindlog_wire::cbor::{self, Rules, Value};
use hindlog_wire::cose::{self, CoseError, Sign1};
use hindlog_wire::{Digest, PublicKey, SigningKey};

use super::tree::root_from_path;
use crate::checkpoint::{ISS, SUB, cwt_claim, deterministic_map, legacy_subject, understands_critical};
use crate::proof::{decode_array, decode_nodes, encode_nodes};
use crate::{MAX_CHECKPOINT_BYTES, RecordBody};

/// Header labels and values of RFC 9942.
const TREE_ALGORITHM: i64 = 395;
const RFC9162_SHA256: i64 = 1;
const PROOFS: i64 = 396;
const INCLUSION: i64 = -1;
/// The private header label in which the reference witness states how much it checked.
const GRADE: i64 = -65537;
/// The private header label in which the reference witness asserts that it checked continuity.
const CONTINUITY: i64 = -65538;
/// This crate's own private header label, for [`ReceiptClaims::one_history`].
const ONE_HISTORY: i64 = -65539;
/// The CWT claim key of the time of issue (RFC 8392).
const IAT: i64 = 6;
/// The COSE algorithm ECDSA with SHA-256.
const ES256: i64 = -7;

const MAX_PROOFS: usize = 16;
const MAX_LEVELS: usize = 16;
const RULES: Rules =
    Rules { sorted_keys: false, tags: false, floats: false, other_simple_values: false, max_depth: MAX_LEVELS };

/// A receipt that verified under a pinned key. It shows that the witness logged the entry. What the witness checked
/// first depends on its published policy (§4.5).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The root that the witness signed.
    pub root: Digest,
    /// The number of leaves in the witness's tree. The signature does not authenticate this number.
    pub tree_size: u64,
    /// The entry's index in the witness's tree. The signature does not authenticate this number.
    pub leaf_index: u64,
    /// The headers that the witness signed along with the root.
    pub claims: ReceiptClaims,
    asserts_continuity: bool,
    has_key_id: bool,
}

/// The optional, signed headers of a receipt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReceiptClaims {
    /// The name of the witness, from `iss`.
    pub issuer: Option<String>,
    /// The name of what was registered, from `sub`.
    pub subject: Option<String>,
    /// The registration time in Unix seconds, from `iat`. A receipt has no other source of time.
    pub issued_at: Option<i64>,
    /// How much the witness checked: [`ReceiptClaims::CONSISTENCY_CHECKED`] or [`ReceiptClaims::OBSERVED_ONLY`].
    pub grade: Option<String>,
    /// Whether the witness signs receipts for only one history of each log: for the first checkpoint that it is sent,
    /// and after that only for a checkpoint that extends the last one registered.
    pub one_history: bool,
}

impl ReceiptClaims {
    /// The grade of a witness that checks consistency.
    pub const CONSISTENCY_CHECKED: &str = "mmr-verified";
    /// The grade of a witness that only logs what it is sent.
    pub const OBSERVED_ONLY: &str = "observed-only";
}

/// Why a receipt failed verification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReceiptError {
    /// The bytes are not a COSE_Sign1 message in the subset of CBOR that receipts use.
    #[error("not a receipt: {0}")]
    Cose(#[from] CoseError),
    /// The message breaks the stated rule for receipts.
    #[error("not a receipt: {0}")]
    Structure(&'static str),
    /// The receipt is well formed but signed with ES256, which some witnesses use and this crate cannot verify.
    #[error("the receipt is signed with ES256, which is not supported")]
    Unsupported,
    /// The receipt is well formed, but this witness did not sign it for this entry.
    #[error("the receipt does not verify under the witness's key")]
    Signature,
}

impl Receipt {
    /// Checks that `key`'s holder logged `entry`. For a checkpoint, the entry is
    /// [`Checkpoint::witness_entry`](crate::Checkpoint::witness_entry).
    pub fn verify(bytes: &[u8], entry: &Digest, key: &PublicKey) -> Result<Self, ReceiptError> {
        Unverified::parse(bytes, entry)?.verify(key)
    }

    /// Whether the witness signed that `checkpoint` continues the only history that it has taken of the log. Any other
    /// receipt shows registration alone: by default the reference witness also registers a fork's first checkpoint,
    /// and its grade describes the submitter and not this checkpoint.
    pub fn vouches_for_continuity(&self, checkpoint: &RecordBody) -> bool {
        self.asserts_continuity || self.claims.one_history || self.is_from_hindlog_0_1(checkpoint)
    }

    /// Recognises a receipt from the witness of hindlog 0.1, which kept one history but had no header to say so. Such a
    /// receipt has a log id instead of a URI as its issuer, has no `kid`, and repeats the checkpoint's subject.
    fn is_from_hindlog_0_1(&self, checkpoint: &RecordBody) -> bool {
        let ReceiptClaims { issuer: Some(issuer), subject: Some(subject), issued_at: Some(_), grade: Some(_), .. } =
            &self.claims
        else {
            return false;
        };
        let is_log_id = !issuer.contains([':', '.']);
        is_log_id && !self.has_key_id && *subject == legacy_subject(&checkpoint.log_id, checkpoint.size.nodes())
    }
}

/// A well-formed receipt whose signature is not yet verified, with the root that each of its proofs leads to.
pub(super) struct Unverified {
    message: Sign1,
    candidates: Vec<Receipt>,
}

impl Unverified {
    pub fn parse(bytes: &[u8], entry: &Digest) -> Result<Self, ReceiptError> {
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(ReceiptError::Structure(fault)) };
        require(bytes.len() <= MAX_CHECKPOINT_BYTES, "the message is too large")?;
        let message = Sign1::parse(bytes, RULES)?;
        // The two headers start at different depths: the protected one is a separate CBOR document, and the unprotected
        // one is inside the message's array.
        let plain = is_plain_map(&message.protected, 1) && is_plain_map(&message.unprotected, 2);
        require(plain, "a header is nested too deeply, or has a key or integer of a kind that is not allowed")?;
        require(message.payload.is_none(), "the payload is attached")?;
        let has = |label, value: i64| message.header(label) == Some(&value.into());
        require(has(TREE_ALGORITHM, RFC9162_SHA256), "the tree is not that of RFC 9162")?;
        let known = [cose::ALG, cose::CRIT, cose::CWT_CLAIMS, TREE_ALGORITHM];
        require(understands_critical(&message, &known), "a critical header is unknown or absent")?;
        let candidates = candidates(&message, entry).ok_or(ReceiptError::Structure("the proofs are malformed"))?;
        if has(cose::ALG, ES256) {
            return Err(ReceiptError::Unsupported);
        }
        require(has(cose::ALG, cose::EDDSA) || has(cose::ALG, cose::ED25519), "the algorithm is unknown")?;
        Ok(Self { message, candidates })
    }

    pub fn verify(self, key: &PublicKey) -> Result<Receipt, ReceiptError> {
        let Self { message, candidates } = self;
        let signed = candidates.into_iter().find(|candidate| message.verify(key, candidate.root.as_bytes()).is_ok());
        let text = |value: Option<&Value>| value?.as_text().map(String::from);
        let claims = ReceiptClaims {
            issuer: text(cwt_claim(&message, ISS)),
            subject: text(cwt_claim(&message, SUB)),
            issued_at: cwt_claim(&message, IAT).and_then(|time| time.as_integer()?.try_into().ok()),
            grade: text(message.header(GRADE)),
            one_history: message.header(ONE_HISTORY) == Some(&Value::Bool(true)),
        };
        let asserts_continuity = message.header(CONTINUITY).is_some_and(Value::is_map);
        let has_key_id = message.header(cose::KID).is_some();
        Ok(Receipt { claims, asserts_continuity, has_key_id, ..signed.ok_or(ReceiptError::Signature)? })
    }
}

fn candidates(message: &Sign1, entry: &Digest) -> Option<Vec<Receipt>> {
    let proofs = cbor::lookup(cbor::lookup(&message.unprotected, PROOFS)?.as_map()?, INCLUSION)?.as_array()?;
    let candidate = |proof: &Value| {
        let [tree_size, leaf_index, path] = decode_array(proof.as_bytes()?).ok()?;
        let tree_size = cbor::as_u64(&tree_size)?;
        let leaf_index = cbor::as_u64(&leaf_index)?;
        let root = root_from_path(entry, tree_size, leaf_index, &decode_nodes(&path).ok()?)?;
        let claims = ReceiptClaims::default();
        Some(Receipt { root, tree_size, leaf_index, claims, asserts_continuity: false, has_key_id: false })
    };
    if !(1..=MAX_PROOFS).contains(&proofs.len()) {
        return None;
    }
    proofs.iter().map(candidate).collect()
}

/// Returns whether a map at nesting depth `level` holds only values that the CBOR decoders of all implementations read
/// alike.
fn is_plain_map(entries: &[(Value, Value)], level: usize) -> bool {
    let is_label = |key: &Value| key.is_text() || key.is_integer();
    entries.iter().all(|(key, value)| is_label(key) && is_plain(key, level + 1) && is_plain(value, level + 1))
}

fn is_plain(value: &Value, level: usize) -> bool {
    match value {
        _ if level > MAX_LEVELS => false,
        Value::Integer(number) => i128::from(*number) >= i64::MIN.into(),
        Value::Array(items) => items.iter().all(|item| is_plain(item, level + 1)),
        Value::Map(entries) => is_plain_map(entries, level),
        _ => true,
    }
}

pub(super) fn sign(
    key: &SigningKey,
    claims: &ReceiptClaims,
    [tree_size, leaf_index]: [u64; 2],
    path: &[Digest],
    root: &Digest,
) -> Vec<u8> {
    let text = |claim: &Option<String>| claim.as_deref().map(Value::from);
    let cwt = [(ISS, text(&claims.issuer)), (SUB, text(&claims.subject)), (IAT, claims.issued_at.map(Value::from))];
    let cwt: Vec<_> = cwt.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
    let protected = deterministic_map([
        // The algorithm is EdDSA (-8), because the released verifiers reject Ed25519 (-19).
        (cose::ALG, Some(cose::EDDSA.into())),
        (cose::CWT_CLAIMS, (!cwt.is_empty()).then_some(Value::Map(cwt))),
        (TREE_ALGORITHM, Some(RFC9162_SHA256.into())),
        (GRADE, text(&claims.grade)),
        (ONE_HISTORY, claims.one_history.then_some(Value::Bool(true))),
    ]);
    let proof = cbor::encode(&Value::Array(vec![tree_size.into(), leaf_index.into(), encode_nodes(path)]));
    let proofs = Value::Map(vec![(INCLUSION.into(), Value::Array(vec![proof.into()]))]);
    let signature = key.sign(&cose::signing_input(&protected, root.as_bytes()));
    let unprotected = Value::Map(vec![(PROOFS.into(), proofs)]);
    let message = vec![protected.into(), unprotected, Value::Null, signature.as_bytes().as_slice().into()];
    cbor::encode(&Value::Tag(18, Box::new(Value::Array(message))))
}
