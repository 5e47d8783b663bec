//! A store's folder, and opening it.

use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hindlog_store::{Backend, DatabaseUrl, Postgres, RememberedHeads, Space, Sqlite, Store, StoreError, durable};
use hindlog_wire::SigningKey;

use super::Node;
use super::copies::ORIGINAL_FILE;
use super::settings::{SETTINGS_FILE, Settings};
use crate::{Error, Progress, Result, input};

const KEY_FILE: &str = "key.pem";
const DATABASE_FILE: &str = "log.sqlite";
const FILES: [&str; 4] = [SETTINGS_FILE, DATABASE_FILE, KEY_FILE, ORIGINAL_FILE];
pub(super) const SECRET: Space = Space::private("secret");

/// Where a store is, and where its last signed head is remembered.
#[derive(Clone, Debug)]
pub struct Location {
    /// The store's folder.
    pub store: PathBuf,
    /// The folder of remembered heads. Keep it out of the store's backups: it is how a restored copy is noticed.
    pub state: PathBuf,
}

impl Location {
    /// The store at `store`, else at `$HINDLOG_STORE`, else in the user's data folder. Heads are remembered in
    /// `$HINDLOG_STATE`, else in the user's state folder.
    pub fn find(store: Option<PathBuf>) -> Result<Self> {
        let choose = |variable: &str, default: Option<PathBuf>| {
            let set = std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
            set.or(default).ok_or_else(|| Error::invalid(format!("there is no home folder; set {variable}")))
        };
        let state = dirs::state_dir().map(|state| state.join("hindlog"));
        Ok(Self {
            store: store.map_or_else(|| choose("HINDLOG_STORE", dirs::data_dir().map(|d| d.join("hindlog"))), Ok)?,
            state: choose("HINDLOG_STATE", state.or_else(|| Some(dirs::data_dir()?.join("hindlog-state"))))?,
        })
    }

    pub(super) fn heads(&self) -> RememberedHeads {
        RememberedHeads::in_folder(self.state.join("heads"))
    }
}

impl Node {
    /// Opens a store. It takes the same time whatever the log's size, and checks no record: [`Node::verify`] does.
    pub fn open(location: &Location) -> Result<Self> {
        Self::open_under(location, load_settings(&location.store)?)
    }

    pub(super) fn open_under(location: &Location, settings: Settings) -> Result<Self> {
        let key = input::signing_key(&location.store.join(KEY_FILE)).map_err(|error| {
            Error::invalid(format!(
                "{error}; put the key back, or carry on under a new one with `hindlog init --succeed`"
            ))
        })?;
        Self::over(Store::open(open_database(&location.store, &settings)?, key, location.heads())?, location, settings)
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

    pub(super) fn over(store: Store, location: &Location, settings: Settings) -> Result<Self> {
        if store.identity().log_id != settings.log_id {
            let cause = format!(
                "the database holds the log {}, not {}; put the right one back",
                store.identity().log_id,
                settings.log_id
            );
            return Err(Error::refused(cause).at(location.store.display()));
        }
        let secret = store.read(|log| log.get(&SECRET.key()))?.and_then(|secret| secret.try_into().ok());
        let secret = secret.ok_or_else(|| StoreError::Damaged("the store's secret".into()))?;
        let (store, location, progress) = (Arc::new(store), location.clone(), Progress::default());
        Ok(Self { store, location, settings, secret, fixed_time: None, progress, refusals: Arc::default() })
    }
}

pub(super) fn load_settings(folder: &Path) -> Result<Settings> {
    if FILES.iter().all(|file| !folder.join(file).exists()) {
        return Err(Error::invalid("there is no store here; make one with `hindlog init`").at(folder.display()));
    }
    Settings::load(folder)
}

/// The database that the settings name. A missing one is never made anew.
pub(super) fn open_database(folder: &Path, settings: &Settings) -> Result<Box<dyn Backend>> {
    let Some(url) = &settings.database else {
        let file = folder.join(DATABASE_FILE);
        fs::metadata(&file).map_err(Error::file(&file))?;
        return Ok(Box::new(Sqlite::open(&file)));
    };
    Ok(Box::new(Postgres::open(&with_password(url), &settings.log_id).map_err(StoreError::from)?))
}

pub(super) fn create_database(folder: &Path, settings: &Settings) -> Result<Box<dyn Backend>, StoreError> {
    Ok(match &settings.database {
        Some(url) => Box::new(Postgres::create(&with_password(url), &settings.log_id)?),
        None => Box::new(Sqlite::create(&folder.join(DATABASE_FILE))?),
    })
}

/// No password is ever saved, so it comes from the variable that every PostgreSQL client reads.
pub(super) fn with_password(url: &DatabaseUrl) -> DatabaseUrl {
    url.clone().or_password(std::env::var_os("PGPASSWORD").as_deref().map(OsStrExt::as_bytes))
}

/// Makes a store's folder: its key, then whatever `fill` does, then its settings, so a folder that has settings is
/// whole. If any of that fails, the folder is left without a store.
pub(super) fn make<T>(
    folder: &Path,
    key: &SigningKey,
    settings: &Settings,
    fill: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if let Some(file) = FILES.into_iter().find(|file| folder.join(file).exists()) {
        let cause = format!("it holds {file} already, and a store is never overwritten; choose another folder");
        return Err(Error::refused(cause).at(folder.display()));
    }
    durable::create_folder(folder).map_err(Error::file(folder))?;
    if fs::read_dir(folder).map_err(Error::file(folder))?.next().is_none() {
        fs::set_permissions(folder, Permissions::from_mode(0o700)).map_err(Error::file(folder))?;
    }
    // Of two that start at once only one makes this file, so the other never removes anything.
    let key_file = folder.join(KEY_FILE);
    durable::create(&key_file, key.to_pem().map_err(Error::invalid)?.as_bytes()).map_err(Error::file(&key_file))?;
    let made = fill().and_then(|value| settings.save(folder).map(|()| value));
    made.inspect_err(|_| FILES.iter().for_each(|file| drop(fs::remove_file(folder.join(file)))))
}
