//! Turns the driver's errors into messages.

use std::error::Error;
use std::io;

use tokio_postgres::error::SqlState;

use crate::BackendError;

/// One line with the real cause. The server's details are left out, because they can quote private rows.
pub(super) fn failure(error: tokio_postgres::Error) -> BackendError {
    BackendError::failed(describe(&error))
}

/// The text of [`failure`].
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    if let Some(refusal) = certificate_refusal(error) {
        return refusal.to_string();
    }
    match (error.as_db_error(), error.source()) {
        (Some(told), _) if *told.code() == SqlState::READ_ONLY_SQL_TRANSACTION => {
            "it is a read-only replica; write and sign through the primary".into()
        }
        (Some(told), _) if *told.code() == SqlState::UNDEFINED_TABLE => "it holds no hindlog tables".into(),
        (Some(told), _) => told.message().to_owned(),
        (None, Some(cause)) if cause.to_string() == "password missing" => "it wants a password; set PGPASSWORD".into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Returns the certificate verifier's own error, which the driver wraps three times.
fn certificate_refusal(error: &tokio_postgres::Error) -> Option<&rustls::OtherError> {
    match error.source()?.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref()? {
        rustls::Error::Other(refusal) => Some(refusal),
        _ => None,
    }
}
