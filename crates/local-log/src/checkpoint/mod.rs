//! Signed states (§4), in the draft's COSE form, the peers' older COSE form, and the peers' JSON record.

mod error;
mod line;
mod record;
mod sign;
mod verify;

use hindlog_wire::cbor::Value;
use hindlog_wire::{Digest, PublicKey, Timestamp};

pub use error::CheckpointError;
pub use line::{CheckpointLine, late_stamp_entry};
pub use record::{Record, RecordBody, RecordError, Stamp};
pub(crate) use sign::deterministic_map;
pub use sign::{Cut, CutError, Signed, Signer};
pub(crate) use verify::{cwt_claim, understands_critical};

use crate::{Peaks, Size};

/// The media type in a legacy checkpoint's header, which is also what witnesses take over HTTP.
pub const LEGACY_CONTENT_TYPE: &str = "application/cll-checkpoint+cbor";
/// The largest checkpoint that is read or written.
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

/// What continuity is keyed on (§4.5). A legacy checkpoint has one name, which fills both fields.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogIdentity {
    /// The producer: `iss`.
    pub issuer: String,
    /// The log: draft-02 `sub`, legacy `iss`.
    pub log_id: String,
}

/// A COSE checkpoint that passed every check of §4.3, or that was just signed. It keeps its exact bytes.
///
/// It shows that the holder of [`Checkpoint::key`] signed this state, and that the state extends the previous one that
/// it names. It does not show that any entry is true, that everything was logged, or that no second log exists (§7).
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
    /// The COSE_Sign1 as it was signed or received.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// SHA-256 of [`Checkpoint::bytes`]: the statement digest, by which evidence requests name an anchor.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes)
    }

    /// The encoding that it was read under.
    pub fn form(&self) -> Form {
        self.form
    }

    /// The producer and the log.
    pub fn identity(&self) -> &LogIdentity {
        &self.identity
    }

    /// The log's name, in either form.
    pub fn log_id(&self) -> &str {
        &self.identity.log_id
    }

    /// `sub` as written. In the legacy form it usually ends in the size.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// The key that signed.
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    /// The state that it commits to.
    pub fn state(&self) -> &Peaks {
        &self.state
    }

    /// The size of [`Checkpoint::state`].
    pub fn size(&self) -> Size {
        self.state.size()
    }

    /// The state of the checkpoint before it; empty for the first.
    pub fn previous(&self) -> &Peaks {
        &self.previous
    }

    /// The signer's own claim of when it signed, as written.
    pub fn issued_at(&self) -> &str {
        &self.issued_at
    }

    /// [`Checkpoint::issued_at`], if it is RFC 3339. §4.3 demands only that it be text.
    pub fn time(&self) -> Option<Timestamp> {
        self.issued_at.parse().ok()
    }

    /// The promised maximum of seconds between checkpoints.
    pub fn cadence(&self) -> Option<u64> {
        self.cadence
    }

    /// What the JSON record of the same state signs. A witness's receipt is bound to this.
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

/// The value under a text key, found without allocating.
pub(crate) fn claim<'a>(map: &'a [(Value, Value)], name: &str) -> Option<&'a Value> {
    map.iter().find(|(key, _)| key.as_text() == Some(name)).map(|(_, value)| value)
}
