//! Read access to a folder of vectors in someone else's layout.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde_json::Value;

use crate::LoadError;
use crate::case::parse_json;

/// The root of an upstream checkout. A missing file is `None`, because revisions differ in what they hold.
#[derive(Clone, Debug)]
pub struct Checkout {
    root: PathBuf,
}

impl Checkout {
    /// Creates a reader for the files below `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// Reads the file at the relative `path` as bytes.
    pub fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>, LoadError> {
        match fs::read(self.root.join(path)) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(e) => Err(self.error(path, e)),
        }
    }

    /// Reads the file at the relative `path` as UTF-8 text.
    pub fn text(&self, path: &str) -> Result<Option<String>, LoadError> {
        self.bytes(path)?.map(String::from_utf8).transpose().map_err(|e| self.error(path, e))
    }

    /// Reads the file at the relative `path` as JSON.
    pub fn json(&self, path: &str) -> Result<Option<Value>, LoadError> {
        self.bytes(path)?.map(|bytes| parse_json(&bytes)).transpose().map_err(|e| self.error(path, e))
    }

    /// Creates an error that names the file at `path`.
    pub fn error(&self, path: &str, cause: impl ToString) -> LoadError {
        LoadError::new(self.root.join(path), cause)
    }
}
