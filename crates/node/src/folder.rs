//! A store's folder: where it is, which files it holds, and how a new one is made.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hindlog_store::{RememberedHeads, durable};
use hindlog_wire::SigningKey;

use crate::{Error, Invalid, Refused, Result};

pub(crate) const SETTINGS_FILE: &str = "settings.json";
pub(crate) const KEY_FILE: &str = "key.pem";
pub(crate) const DATABASE_FILE: &str = "log.sqlite";
/// Only a backup has this file. It names the original: a folder, or a database's URL.
pub(crate) const ORIGINAL_FILE: &str = "backup-of";
const MCP_TOKEN_FILE: &str = "mcp-token";
const FILES: [&str; 5] = [SETTINGS_FILE, DATABASE_FILE, KEY_FILE, ORIGINAL_FILE, MCP_TOKEN_FILE];

/// Where a store is, and where its last signed head is remembered.
#[derive(Clone, Debug)]
pub struct Location {
    /// The store's folder.
    pub store: PathBuf,
    /// The folder of remembered heads. Keep it out of the store's backups: it is how a restored copy is noticed.
    pub state: PathBuf,
}

impl Location {
    /// The store is at `store`, else at `$HINDLOG_STORE`, else in the user's data folder. Heads are remembered in
    /// `$HINDLOG_STATE`, else in the user's state folder.
    pub fn find(store: Option<PathBuf>) -> Result<Self> {
        let store = match store {
            Some(store) => store,
            None => from_environment("HINDLOG_STORE", dirs::data_dir().map(|data| data.join("hindlog")))?,
        };
        // macOS has no state folder.
        let default_state = match dirs::state_dir() {
            Some(state) => Some(state.join("hindlog")),
            None => dirs::data_dir().map(|data| data.join("hindlog-state")),
        };
        Ok(Self { store, state: from_environment("HINDLOG_STATE", default_state)? })
    }

    /// Whether `path` is a store's folder.
    pub fn is_store(path: &Path) -> bool {
        path.join(SETTINGS_FILE).is_file() && path.join(KEY_FILE).is_file()
    }

    /// Whether `path` is, or would be taken for, one of the files that a store keeps in its folder.
    pub fn is_store_file(path: &Path) -> bool {
        let Some((folder, name)) = path.parent().zip(path.file_name().and_then(|name| name.to_str())) else {
            return false;
        };
        // SQLite names its journals after the database.
        (FILES.contains(&name) || name.starts_with(DATABASE_FILE)) && Self::is_store(folder)
    }

    /// The file in a store's `folder` that keeps the token of the MCP server.
    pub fn mcp_token_file(folder: &Path) -> PathBuf {
        folder.join(MCP_TOKEN_FILE)
    }

    pub(crate) fn heads(&self) -> RememberedHeads {
        RememberedHeads::in_folder(self.state.join("heads"))
    }
}

fn from_environment(variable: &'static str, default: Option<PathBuf>) -> Result<PathBuf> {
    let set = std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    Ok(set.or(default).ok_or(Invalid::NoHome(variable))?)
}

/// Returns the name of one of a store's files that `folder` holds, if it holds any.
pub(crate) fn any_store_file(folder: &Path) -> Option<&'static str> {
    FILES.into_iter().find(|file| folder.join(file).exists())
}

/// Makes a store's folder with its key, and runs `fill`. That must write the settings last, so that a folder with
/// settings is whole. If `fill` fails, the store's files are removed again.
pub(crate) fn make<T>(folder: &Path, key: &SigningKey, fill: impl FnOnce() -> Result<T>) -> Result<T> {
    if let Some(file) = any_store_file(folder) {
        return Err(Error::refused(Refused::FolderTaken(file)).at(folder.display()));
    }
    durable::create_folder(folder).map_err(Error::file(folder))?;
    if fs::read_dir(folder).map_err(Error::file(folder))?.next().is_none() {
        fs::set_permissions(folder, Permissions::from_mode(0o700)).map_err(Error::file(folder))?;
    }
    // If two processes start at once, only one creates the key file. The other stops here and removes nothing.
    let key_file = folder.join(KEY_FILE);
    durable::create(&key_file, key.to_pem().map_err(Error::invalid)?.as_bytes()).map_err(Error::file(&key_file))?;
    let made = fill();
    if made.is_err() {
        for file in FILES {
            // The first error is the one to report, and most of these files do not exist.
            let _ = fs::remove_file(folder.join(file));
        }
    }
    made
}
