//! What can go wrong, grouped by who can put it right.

mod invalid;
mod refused;

use std::fmt::Display;
use std::path::Path;

use hindlog_store::{BackendError, StoreError};
use hindlog_verify::input::InputError;
pub use invalid::Invalid;
pub(crate) use invalid::at_most;
pub use refused::Refused;

/// The result of anything a [`Node`](crate::Node) does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was not done. `Display` gives the whole message, causes included, in one line.
///
/// ```
/// use hindlog::{Error, Invalid, Location, Node};
///
/// let nowhere = Location { store: "/no/such/store".into(), state: "/no/such/state".into() };
/// let error = Node::open(&nowhere).err().unwrap();
/// assert!(matches!(error.without_place(), Error::Invalid(Invalid::NoStore)));
/// assert_eq!(error.to_string(), "/no/such/store: there is no store here");
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input cannot be read, or asks for something that makes no sense.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The input was understood, but a check failed or the act is not allowed.
    #[error(transparent)]
    Refused(#[from] Refused),
    /// The store failed, or refused to sign.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The settings file of an open store can no longer be read.
    #[error("the settings cannot be read: {0}")]
    Settings(#[source] Box<Error>),
    /// Another error, with the place in the input that led to it.
    #[error("{place}: {error}")]
    At {
        /// A file, a file and a line, or a member.
        place: String,
        /// What went wrong there.
        #[source]
        error: Box<Error>,
    },
}

impl Error {
    /// Wraps a cause in [`Error::Invalid`].
    pub fn invalid(cause: impl Into<Invalid>) -> Self {
        Self::Invalid(cause.into())
    }

    /// Wraps a cause in [`Error::Refused`].
    pub fn refused(cause: impl Into<Refused>) -> Self {
        Self::Refused(cause.into())
    }

    /// Returns a function for `map_err` that blames the file at `path`.
    pub fn file<E: Into<Invalid>>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::invalid(cause).at(path.display())
    }

    /// Adds the place in the input that led to this error. A failure of the store is not the input's fault, so it
    /// gets no place.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        match self {
            Self::Store(error) if !error.is_bad_input() => Self::Store(error),
            error => Self::At { place: place.to_string(), error: Box::new(error) },
        }
    }

    /// Returns the error inside any [`Error::At`].
    pub fn without_place(&self) -> &Self {
        match self {
            Self::At { error, .. } => error.without_place(),
            error => error,
        }
    }

    /// Whether the caller's input is at fault, as opposed to a refusal or a failure.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Invalid(_) => true,
            Self::Refused(_) | Self::Settings(_) => false,
            Self::Store(error) => error.is_bad_input(),
            Self::At { error, .. } => error.is_bad_input(),
        }
    }

    /// Logs this error as a warning after `context`, for work that goes on without the step that failed. A logger
    /// finds the typed error under the key `error`.
    pub fn warn(&self, context: &str) {
        log::warn!(error:err = *self; "{context}: {self}");
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::invalid(error.fault).at(error.place)
    }
}

impl From<BackendError> for Error {
    fn from(error: BackendError) -> Self {
        Self::Store(error.into())
    }
}
