//! What can go wrong, grouped by who can put it right.

use std::fmt;
use std::path::Path;

use hindlog_store::StoreError;

/// A layer's own error, or a plain message. It can be downcast.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The result of anything a [`Node`](crate::Node) does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was not done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input cannot be read, or asks for something that makes no sense.
    #[error("{0}")]
    Invalid(Cause),
    /// The input was understood, and a check failed or the act is not allowed.
    #[error("{0}")]
    Refused(Cause),
    /// The store failed, or would not do it.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Another error, with the file and line that led to it.
    #[error("{place}: {error}")]
    At {
        /// The file, and the line if there is one.
        place: String,
        /// What went wrong there.
        error: Box<Error>,
    },
}

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(cause: impl Into<Cause>) -> Self {
        Self::Invalid(cause.into())
    }

    /// An [`Error::Refused`].
    pub fn refused(cause: impl Into<Cause>) -> Self {
        Self::Refused(cause.into())
    }

    /// For `map_err`: the file at `path` cannot be used.
    pub fn file<E: Into<Cause>>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::invalid(cause).at(path.display())
    }

    /// Names the place that led to this error. A failure of the store is not the input's, so it gets none.
    #[must_use]
    pub fn at(self, place: impl fmt::Display) -> Self {
        match self {
            Self::Store(error) if !error.is_bad_input() => Self::Store(error),
            error => Self::At { place: place.to_string(), error: Box::new(error) },
        }
    }

    /// Whether the caller's input is at fault, as opposed to a refusal or a failure.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Invalid(_) => true,
            Self::Refused(_) => false,
            Self::Store(error) => error.is_bad_input(),
            Self::At { error, .. } => error.is_bad_input(),
        }
    }
}
