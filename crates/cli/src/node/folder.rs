//! A store's folder: making one, and opening one. Only [`Node::init`] ever makes one.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hindlog_evidence_layer::store::{RememberedHeads, Space, Sqlite, Store, StoreError, durable, random};
use hindlog_wire::{SigningKey, hex};

use super::settings::{SETTINGS_FILE, Settings};
use super::{Name, Node};
use crate::{Error, Progress, Result, input};

const KEY_FILE: &str = "key.pem";
const DATABASE_FILE: &str = "log.sqlite";
const SECRET: Space = Space::private("secret");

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
}

/// The choices for a new store. Each has a default.
#[derive(Debug, Default)]
pub struct Init {
    /// This node's name in records and verdicts; by default `node-` and the start of its key.
    pub name: Option<Name>,
    /// The log's name in checkpoints, which strangers see; by default a random one.
    pub log_id: Option<String>,
    /// The signing key; by default a new one.
    pub key: Option<SigningKey>,
}

impl Node {
    /// Makes a store. If that fails, the folder is left without one.
    pub fn init(location: &Location, init: Init) -> Result<Self> {
        let folder = &location.store;
        let taken = [SETTINGS_FILE, KEY_FILE, DATABASE_FILE].into_iter().find(|file| folder.join(file).exists());
        if let Some(file) = taken {
            let cause = format!("it holds {file} already, and a store is never overwritten; choose another folder");
            return Err(Error::refused(cause).at(folder.display()));
        }
        durable::create_folder(folder).map_err(Error::file(folder))?;
        if fs::read_dir(folder).map_err(Error::file(folder))?.next().is_none() {
            fs::set_permissions(folder, Permissions::from_mode(0o700)).map_err(Error::file(folder))?;
        }
        let key = init.key.clone().map_or_else(|| random().map(SigningKey::from_seed), Ok)?;
        // Of two inits at once only one makes this file, so the other never removes anything.
        let key_file = folder.join(KEY_FILE);
        durable::create(&key_file, key.to_pem().map_err(Error::invalid)?.as_bytes()).map_err(Error::file(&key_file))?;
        fill(location, init, key).inspect_err(|_| {
            for file in [SETTINGS_FILE, DATABASE_FILE, KEY_FILE] {
                let _ = fs::remove_file(folder.join(file));
            }
        })?;
        Self::open(location)
    }

    /// Opens a store. It takes the same time whatever the log's size, and checks no record: [`Node::verify`] does.
    pub fn open(location: &Location) -> Result<Self> {
        let folder = &location.store;
        let missing = [SETTINGS_FILE, KEY_FILE, DATABASE_FILE].map(|file| !folder.join(file).exists());
        if missing == [true; 3] {
            return Err(Error::invalid("there is no store here; make one with `hindlog init`").at(folder.display()));
        }
        let settings = Settings::load(folder)?;
        let key = input::signing_key(&folder.join(KEY_FILE))?;
        let database = folder.join(DATABASE_FILE);
        fs::metadata(&database).map_err(Error::file(&database))?;
        let store = Store::open(Box::new(Sqlite::open(&database)), key, heads(location))?;
        let secret = store.read(|log| log.get(&SECRET.key()))?.and_then(|secret| secret.try_into().ok());
        let secret = secret.ok_or_else(|| StoreError::Damaged("the store's secret".into()))?;
        let (store, progress) = (Arc::new(store), Progress::default());
        Ok(Self { store, folder: folder.clone(), settings, secret, fixed_time: None, progress })
    }

    /// Whether `path` is a store's folder.
    pub fn is_store(path: &Path) -> bool {
        path.join(SETTINGS_FILE).is_file() && path.join(KEY_FILE).is_file()
    }
}

/// The settings come last, so a folder that has them is whole.
fn fill(location: &Location, init: Init, key: SigningKey) -> Result<()> {
    let name = init.name.map_or_else(|| format!("node-{:.8}", key.public()).parse(), Ok)?;
    let log_id = init.log_id.map_or_else(|| random::<12>().map(|id| format!("log-{}", hex::encode(id))), Ok)?;
    let database = Sqlite::create(&location.store.join(DATABASE_FILE)).map_err(StoreError::from)?;
    let store = Store::create(Box::new(database), &log_id, key, heads(location))?;
    store.write(|log| log.put(&SECRET.key(), &random::<32>()?))?;
    Settings::new(name).save(&location.store)
}

fn heads(location: &Location) -> RememberedHeads {
    RememberedHeads::in_folder(location.state.join("heads"))
}
