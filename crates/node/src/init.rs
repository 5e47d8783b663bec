//! The three ways in which a store starts. Nothing else ever makes one.

use std::path::PathBuf;

use hindlog_store::{Space, Store, StoreError, random};
use hindlog_wire::{SigningKey, hex};

use crate::open::SECRET;
use crate::succession::succeed;
use crate::upgrade::{InPlace, in_format_2};
use crate::{DatabaseUrl, Invalid, Location, Name, Node, Open, Progress, Refused, Result, Settings, database, folder};

/// The node's name on the log's first machine. A machine that joins the log takes the same name.
pub(crate) const FIRST_NAME: Space = Space::state("name");

/// The choices for a new store. Each has a default.
#[derive(Debug, Default)]
pub struct Init {
    /// This node's name in records and verdicts; by default `node-` and the start of its key.
    pub name: Option<Name>,
    /// The log's name in checkpoints, which strangers see; by default a random one.
    pub log_id: Option<String>,
    /// The signing key; by default a new one.
    pub key: Option<SigningKey>,
    /// Keep the log in PostgreSQL, and not in a file in the store's folder. A password is used now and never saved.
    pub database: Option<DatabaseUrl>,
    /// What the log starts from.
    pub start: Start,
    /// Receives the progress of copying a predecessor's log.
    pub progress: Progress,
}

/// What a new store's log starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// The log starts empty.
    #[default]
    Empty,
    /// A log that `database` holds already, which this machine then shares. It needs that log's key.
    Join,
    /// The store in this folder, which is closed. The new log holds all that it held, and its settings.
    Succeed(PathBuf),
}

impl Node {
    /// Makes a store. If that fails, the folder is left without one.
    pub fn init(location: &Location, init: Init) -> Result<Self> {
        let Init { name, log_id, key, database, start, progress } = init;
        if start == Start::Join {
            let (key, url) = key.zip(database).ok_or(Invalid::JoinNeedsDatabaseAndKey)?;
            return join(location, name, log_id, key, url, &progress);
        }
        let key = match key {
            Some(key) => key,
            None => SigningKey::from_seed(random()?),
        };
        let log_id = match log_id {
            Some(log_id) => log_id,
            None => format!("log-{}", hex::encode(random::<12>()?)),
        };
        let base = match &start {
            Start::Succeed(old) => Settings::load(old)?,
            _ => Settings::new(format!("node-{:.8}", key.public()).parse()?),
        };
        let settings = Settings {
            name: name.unwrap_or(base.name.clone()),
            log_id,
            database: database.or(base.database.clone()),
            ..base
        };
        folder::make(&location.store, &key, || match &start {
            Start::Succeed(old) => succeed(location, old, key.clone(), settings, progress),
            _ => create(location, key.clone(), settings),
        })
    }
}

fn create(location: &Location, key: SigningKey, settings: Settings) -> Result<Node> {
    let database = database::create(&location.store, settings.database.as_ref(), &settings.log_id)?;
    let store = Store::create(database, &settings.log_id, key, location.heads())?;
    store.write(|log| {
        log.put(&SECRET.key(), &random::<32>()?)?;
        log.put_json(&FIRST_NAME.key(), &settings.name)
    })?;
    settings.save(&location.store)?;
    Node::over(store, location, settings, Open::default())
}

fn join(
    location: &Location,
    name: Option<Name>,
    log_id: Option<String>,
    key: SigningKey,
    url: DatabaseUrl,
    progress: &Progress,
) -> Result<Node> {
    let open = |log_id: &String| -> Result<Store> {
        Ok(Store::open(database::open_postgres(&location.store, &url, log_id)?, key.clone(), location.heads())?)
    };
    let store = match log_id {
        Some(log_id) => open(&log_id)?,
        None => {
            let log_ids = database::log_ids(&url)?;
            let mut logs_of_key = log_ids.iter().flat_map(open);
            let only = logs_of_key.next().ok_or(Refused::NoLogOfKey)?;
            if logs_of_key.next().is_some() {
                return Err(Invalid::SeveralLogs.into());
            }
            only
        }
    };
    let store = in_format_2(store, InPlace::default(), progress)?;
    let first_name = store.read(|log| log.get_json(&FIRST_NAME.key()))?;
    let name = name.or(first_name).ok_or_else(|| StoreError::Damaged("the node's name".into()))?;
    let settings = Settings { log_id: store.identity().log_id.clone(), database: Some(url), ..Settings::new(name) };
    folder::make(&location.store, &key, || {
        settings.save(&location.store)?;
        Node::over(store, location, settings, Open::default())
    })
}
