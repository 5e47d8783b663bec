//! Signed states (§4), in the draft's COSE form, the peers' older COSE form, and the peers' JSON record.

mod error;
mod line;
mod record;
mod sign;
mod verify;

use hindlog_wire::cbor::{Rules, Value};
use hindlog_wire::cose::Sign1;
use hindlog_wire::{Digest, PublicKey, Timestamp};

pub use error::CheckpointError;
pub use line::{CheckpointLine, late_stamp_entry};
pub use record::{Record, RecordBody, RecordError};
pub(crate) use sign::deterministic_map;
pub use sign::{Cut, CutError, Signed, Signer};
pub(crate) use verify::{cwt_claim, legacy_subject, understands_critical};

use crate::{Peaks, Size};

/// The media type in a legacy checkpoint's header. Witnesses also expect it as the HTTP content type.
pub const LEGACY_CONTENT_TYPE: &str = "application/cll-checkpoint+cbor";
/// The maximum size of a checkpoint, for both reading and writing.
pub const MAX_CHECKPOINT_BYTES: usize = 65_536;

const KIND: &str = "cll-checkpoint";
/// CWT claim keys (RFC 8392).
pub(crate) const ISS: i64 = 1;
pub(crate) const SUB: i64 = 2;

hindlog_wire::tokens! {
    /// The two COSE encodings of a checkpoint. A verifier that knows only one of them rejects the other.
    Form {
        /// The encoding that revision -02 of the draft defines.
        Draft02 = "draft-02",
        /// The older encoding that the released implementations and witnesses use.
        Legacy = "legacy",
    }
}

/// The identity by which a witness tracks a log (§4.5). A legacy checkpoint has only one name, which fills both fields.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogIdentity {
    /// The name of the producer, from the `iss` claim.
    pub issuer: String,
    /// The name of the log, from `sub` in the draft-02 form and from `iss` in the legacy form.
    pub log_id: String,
}

/// A COSE checkpoint that passed every check of §4.3, or that was just signed. Its exact bytes are kept.
///
/// A checkpoint shows that the holder of [`Checkpoint::key`] signed this state, and that the state extends the previous
/// state that the checkpoint names. It does not show that any entry is true, that everything was logged, or that no
/// second log exists (§7).
///
/// ```
/// use hindlog_local_log::wire::{Digest, SigningKey};
/// use hindlog_local_log::{Checkpoint, CheckpointError, Cut, MemoryTree, Peaks, Signer};
///
/// let key = SigningKey::from_seed([7; 32]);
/// let log: MemoryTree = ["a", "b"].into_iter().map(Digest::of).collect();
/// let cut = Cut::new(&log, &Peaks::default(), log.peaks())?;
/// let signed = cut.sign(&Signer::new(&key, "example"), "2027-01-04T12:00:00Z".parse()?)?;
///
/// let checkpoint = Checkpoint::verify(signed.draft02.bytes(), Some(&key.public()))?;
/// assert_eq!(checkpoint.size().leaves(), 2);
///
/// let other_key = SigningKey::from_seed([8; 32]).public();
/// assert_eq!(Checkpoint::verify(checkpoint.bytes(), Some(&other_key)), Err(CheckpointError::KeyMismatch));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    bytes: Vec<u8>,
    form: Form,
    identity: LogIdentity,
    subject: String,
    key: PublicKey,
    state: Peaks,
    previous: Peaks,
    issued_at: String,
    cadence: Option<u64>,
}

impl Checkpoint {
    /// Returns the COSE_Sign1 message exactly as it was signed or received.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the SHA-256 of [`Checkpoint::bytes`]. Evidence requests name a checkpoint by this digest.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes)
    }

    /// Returns the checkpoint's encoding.
    pub fn form(&self) -> Form {
        self.form
    }

    /// Returns the names of the producer and the log.
    pub fn identity(&self) -> &LogIdentity {
        &self.identity
    }

    /// Returns the log's name, in either form.
    pub fn log_id(&self) -> &str {
        &self.identity.log_id
    }

    /// Returns the `sub` claim as written. In the legacy form the claim usually ends in the log's size.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// Returns the key that signed the checkpoint.
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    /// Returns the state of the log that the checkpoint signs.
    pub fn state(&self) -> &Peaks {
        &self.state
    }

    /// Returns the size of [`Checkpoint::state`].
    pub fn size(&self) -> Size {
        self.state.size()
    }

    /// Returns the state that the previous checkpoint signed. For a log's first checkpoint, this is the empty state.
    pub fn previous(&self) -> &Peaks {
        &self.previous
    }

    /// Returns the signing time that the signer claims, exactly as written.
    pub fn issued_at(&self) -> &str {
        &self.issued_at
    }

    /// Parses [`Checkpoint::issued_at`]. Returns `None` if it is not RFC 3339, since §4.3 requires only that it be
    /// text.
    pub fn time(&self) -> Option<Timestamp> {
        self.issued_at.parse().ok()
    }

    /// Returns the maximum number of seconds between checkpoints that the signer promises, if any.
    pub fn cadence(&self) -> Option<u64> {
        self.cadence
    }

    /// Returns the entry that a witness logs for this checkpoint, and so the one that its receipt is for. As at the
    /// reference witness, that is [`RecordBody::entry_hash`] for the legacy form, and the SHA-256 of the COSE
    /// `Sig_structure` for the draft's form.
    pub fn witness_entry(&self) -> Result<Digest, CheckpointError> {
        if self.form == Form::Legacy {
            return Ok(self.record_body().entry_hash());
        }
        let message = Sign1::parse(&self.bytes, Rules::ANY_ORDER)?;
        Ok(Digest::of(message.signing_input(message.payload.as_deref().unwrap_or_default())))
    }

    /// Returns the body of the JSON record for the same state. A legacy checkpoint's receipt is bound to it.
    pub fn record_body(&self) -> RecordBody {
        RecordBody {
            log_id: self.identity.log_id.clone(),
            size: self.size(),
            root: self.state.root(),
            prev_size: self.previous.size(),
            prev_root: (self.previous.size() != Size::ZERO).then(|| self.previous.root()),
            key: self.key,
            timestamp: self.issued_at.clone(),
        }
    }
}

/// Looks up the value under a text key, without allocating.
pub(crate) fn claim<'a>(map: &'a [(Value, Value)], name: &str) -> Option<&'a Value> {
    map.iter().find(|(key, _)| key.as_text() == Some(name)).map(|(_, value)| value)
}
