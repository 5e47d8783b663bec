//! How a database tells itself from its copies.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::{BackendError, Transaction};

/// Something that one database has, and that copying the database does not reproduce.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The name of the file that is the mark, if it is a file.
    pub file: Option<String>,
    /// What a copy lacks, in the backend's own notation.
    pub identity: String,
}

/// Where a database is, and its marks. The provided methods suit a backend whose marks are not files.
pub trait Site {
    /// The database's place on this machine. A copy that is restored there has the same place.
    fn place(&self) -> Result<String, BackendError>;

    /// Durably makes a mark. `log` tells it from the marks of other logs.
    fn new_mark(&self, transaction: &dyn Transaction, log: &str) -> Result<Mark, BackendError>;

    /// Whether this database is the one that made the mark.
    fn bears(&self, transaction: &dyn Transaction, mark: &Mark) -> Result<bool, BackendError>;

    /// Like [`Site::bears`], for a mark that was borne before. It is called in every writing transaction, so a backend
    /// for which the check is costly may skip it.
    fn still_bears(&self, transaction: &dyn Transaction, mark: &Mark) -> Result<bool, BackendError> {
        self.bears(transaction, mark)
    }

    /// The path of the file that is the mark.
    fn mark_path(&self, _mark: &Mark) -> Option<PathBuf> {
        None
    }

    /// The files of this log's marks at a place, whether they were made there or copied there.
    fn marks_at(&self, _place: &str, _log: &str) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether a place is this database's, perhaps by another path.
    fn is_at(&self, place: &str) -> bool {
        self.place().is_ok_and(|here| here == place)
    }
}

/// Returns what tells a file from its copies. File systems reuse inodes at once, so the time of birth counts too where
/// there is one. The device is left out, because its number can change from one mount to the next.
pub(crate) fn file_identity(metadata: &Metadata) -> String {
    let born = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    format!("{}:{}", metadata.ino(), born.map_or(0, |born| born.as_nanos()))
}
