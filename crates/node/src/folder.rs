//! A store's folder: where it is, which files it holds, and how a new one is made.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hindlog_store::{RememberedHeads, durable};
use hindlog_wire::{Digest, SigningKey};

use crate::{Error, Invalid, Refused, Result};

pub(crate) const SETTINGS_FILE: &str = "settings.json";
pub(crate) const KEY_FILE: &str = "key.pem";
pub(crate) const DATABASE_FILE: &str = "log.sqlite";
/// Only a backup of format 1 has this file. It names the original: a folder, or a database's URL.
pub(crate) const ORIGINAL_FILE: &str = "backup-of";
const LEASE_FILE: &str = "log.lease";
const HEADS_FOLDER: &str = "heads";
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
        path.join(SETTINGS_FILE).is_file() && (path.join(KEY_FILE).is_file() || path.join(DATABASE_FILE).is_file())
    }

    /// Whether `path` is, or would be taken for, one of the files that a store keeps in its folder, or one in which a
    /// machine remembers a log.
    pub fn is_store_file(path: &Path) -> bool {
        let Some((folder, name)) = path.parent().zip(path.file_name().and_then(|name| name.to_str())) else {
            return false;
        };
        let names_a_log = name.split('.').next().is_some_and(|stem| stem.parse::<Digest>().is_ok());
        // SQLite's journals and the signer's mark are named after the database.
        let is_own_name = FILES.contains(&name) || name == LEASE_FILE || name.starts_with(DATABASE_FILE);
        (is_own_name && Self::is_store(folder)) || (names_a_log && folder.ends_with(HEADS_FOLDER))
    }

    /// The file in a store's `folder` that keeps the token of the MCP server.
    pub fn mcp_token_file(folder: &Path) -> PathBuf {
        folder.join(MCP_TOKEN_FILE)
    }

    pub(crate) fn heads(&self) -> RememberedHeads {
        RememberedHeads::in_folder(self.state.join(HEADS_FOLDER))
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
    prepare(folder)?;
    // If two processes start at once, only one creates the key file. The other stops here and removes nothing.
    save_key(folder, key)?;
    fill().inspect_err(|_| clear(folder))
}

/// Makes the folder for a new store, unless it holds a part of one.
pub(crate) fn prepare(folder: &Path) -> Result<()> {
    if let Some(file) = any_store_file(folder) {
        return Err(Error::refused(Refused::FolderTaken(file)).at(folder.display()));
    }
    durable::create_folder(folder).map_err(Error::file(folder))?;
    if fs::read_dir(folder).map_err(Error::file(folder))?.next().is_none() {
        fs::set_permissions(folder, Permissions::from_mode(0o700)).map_err(Error::file(folder))?;
    }
    Ok(())
}

pub(crate) fn save_key(folder: &Path, key: &SigningKey) -> Result<()> {
    let file = folder.join(KEY_FILE);
    durable::create(&file, key.to_pem().map_err(Error::invalid)?.as_bytes()).map_err(Error::file(&file))
}

/// Removes what was made of a store that could not be finished.
pub(crate) fn clear(folder: &Path) {
    // The first error is the one to report, and most of these files do not exist.
    let _ = remove_database(folder);
    for file in FILES {
        let _ = fs::remove_file(folder.join(file));
    }
}

/// Removes the SQLite file, with its journals and marks.
pub(crate) fn remove_database(folder: &Path) -> io::Result<()> {
    let mut files = Vec::new();
    for file in fs::read_dir(folder)? {
        let name = file?.file_name().to_string_lossy().into_owned();
        if name == DATABASE_FILE || name.starts_with(&format!("{DATABASE_FILE}-")) {
            files.push(folder.join(name));
        }
    }
    // The database goes last, so that a second try still finds the rest by it.
    files.sort();
    files.iter().rev().try_for_each(fs::remove_file)
}

/// Returns the place of the original, if the folder is a backup of format 1.
pub(crate) fn original_of_backup(folder: &Path) -> Result<Option<String>> {
    let file = folder.join(ORIGINAL_FILE);
    match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => {
            let original = String::from_utf8_lossy(&read.map_err(Error::file(&file))?).into_owned();
            let is_folder = original.starts_with('/');
            Ok(Some(if is_folder { format!("{original}/{DATABASE_FILE}") } else { original }))
        }
    }
}
