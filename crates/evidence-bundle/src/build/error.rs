//! Why a bundle is not built.

use hindlog_capsule::disclosure::Field;
use hindlog_local_log::ReadError;
use hindlog_wire::Digest;
use hindlog_wire::json::NotCanonical;

use crate::Finding;

/// Why a bundle is not built.
#[derive(Debug, strum::IntoStaticStr, thiserror::Error)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum BuildError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    NotCanonical(#[from] NotCanonical),
    #[error("`{0}` is both disclosed and suppressed")]
    DisclosedAndSuppressed(Field),
    #[error("the extension `{0}` cannot be given directly")]
    ReservedExtension(&'static str),
    #[error("the log holds no record {0}")]
    NotHeld(Digest),
    #[error("the checkpoint does not cover the record {0}")]
    NotCovered(Digest),
    #[error("the checkpoint covers no position {0}")]
    NoSuchInterval(u64),
    #[error("the bundle needs the record at position {0}, which is before its interval")]
    BelowInterval(u64),
    #[error("the entry at position {0} is not a record")]
    NotARecord(u64),
    #[error("a payload is given for {0}, which the bundle does not carry")]
    NotCarried(Digest),
    #[error("the bundle is to say that it discloses all payloads, but withholds one of {0}")]
    PayloadWithheld(Digest),
    #[error("the bundle would not verify: {code} [{0}]", code = .0.code)]
    DoesNotVerify(Finding),
}

impl BuildError {
    /// Returns a stable, machine-readable code.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}
