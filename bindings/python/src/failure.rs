//! Turns the node's errors into the exceptions of `hindlog.errors`.

use hindlog::Error;
use pyo3::PyErr;

pyo3::import_exception!(hindlog.errors, InvalidInput);
pyo3::import_exception!(hindlog.errors, Refused);
pyo3::import_exception!(hindlog.errors, Unavailable);

pub type Result<T> = std::result::Result<T, Failure>;

/// Each variant becomes the exception of its name.
pub enum Failure {
    InvalidInput(String),
    Refused(String),
    Unavailable(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error.without_place() {
            cause if cause.is_bad_input() => Self::InvalidInput(message),
            Error::Refused(_) => Self::Refused(message),
            _ => Self::Unavailable(message),
        }
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::InvalidInput(message) => InvalidInput::new_err(message),
            Failure::Refused(message) => Refused::new_err(message),
            Failure::Unavailable(message) => Unavailable::new_err(message),
        }
    }
}
