//! The three ways in which a store starts. Nothing else ever makes one.

use std::path::{Path, PathBuf};

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_store::{DatabaseUrl, Postgres, Space, Store, StoreError, Succession, random};
use hindlog_wire::{SigningKey, hex, object};

use super::folder::{self, SECRET};
use super::private::Private;
use super::{Location, Name, Node, Settings};
use crate::{Error, Progress, Result};

pub(super) const SUCCESSION: &str = "succession";
/// The name that the log's first machine took, which those that join it take too.
const FIRST_NAME: Space = Space::state("name");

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
    /// Hears how the copying for a successor is going.
    pub progress: Progress,
}

/// What a new store's log starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Nothing.
    #[default]
    Empty,
    /// A log that `database` holds already, which this machine then shares. It needs that log's key.
    Join,
    /// The store in this folder, which can no longer sign. The new log holds all that it held, and its settings.
    Succeed(PathBuf),
}

impl Node {
    /// Makes a store. If that fails, the folder is left without one.
    pub fn init(location: &Location, init: Init) -> Result<Self> {
        let Init { name, log_id, key, database, start, progress } = init;
        if start == Start::Join {
            let needs = || Error::invalid("joining a log takes its database (--database) and its key (--key)");
            return join(location, name, log_id, key.ok_or_else(needs)?, database.ok_or_else(needs)?);
        }
        let key = key.map_or_else(|| random().map(SigningKey::from_seed), Ok)?;
        let log_id = log_id.map_or_else(|| random::<12>().map(|id| format!("log-{}", hex::encode(id))), Ok)?;
        let base = match &start {
            Start::Succeed(old) => folder::load_settings(old)?,
            _ => Settings::new(format!("node-{:.8}", key.public()).parse()?),
        };
        let settings = Settings {
            name: name.unwrap_or(base.name.clone()),
            log_id,
            database: database.or(base.database.clone()),
            ..base
        };
        folder::make(&location.store, &key, &settings, || match &start {
            Start::Succeed(old) => succeed(location, old, key.clone(), settings.clone(), progress),
            _ => create(location, key.clone(), settings.clone()),
        })
    }
}

fn create(location: &Location, key: SigningKey, settings: Settings) -> Result<Node> {
    let database = folder::create_database(&location.store, &settings)?;
    let store = Store::create(database, &settings.log_id, key, location.heads())?;
    store.write(|log| log.put(&SECRET.key(), &random::<32>()?).and(log.put_json(&FIRST_NAME.key(), &settings.name)))?;
    Node::over(store, location, settings)
}

fn join(
    location: &Location,
    name: Option<Name>,
    log_id: Option<String>,
    key: SigningKey,
    url: DatabaseUrl,
) -> Result<Node> {
    let address = folder::with_password(&url);
    let open =
        |log_id: &String| Store::open(Box::new(Postgres::open(&address, log_id)?), key.clone(), location.heads());
    let store = match log_id {
        Some(log_id) => open(&log_id)?,
        None => {
            let ids = Postgres::log_ids(&address).map_err(StoreError::from)?;
            match <[Store; 1]>::try_from(ids.iter().flat_map(open).take(2).collect::<Vec<_>>()) {
                Ok([only]) => only,
                Err(none) if none.is_empty() => return Err(Error::refused("the database holds no log of this key")),
                Err(_) => {
                    return Err(Error::invalid("the database holds several logs of this key; choose with --log-id"));
                }
            }
        }
    };
    let first_name = store.read(|log| log.get_json(&FIRST_NAME.key()))?;
    let name = name.or(first_name).ok_or_else(|| StoreError::Damaged("the node's name".into()))?;
    let settings = Settings { log_id: store.identity().log_id.clone(), database: Some(url), ..Settings::new(name) };
    folder::make(&location.store, &key, &settings, || Node::over(store, location, settings.clone()))
}

fn succeed(location: &Location, old: &Path, key: SigningKey, settings: Settings, progress: Progress) -> Result<Node> {
    let source = folder::open_database(old, &folder::load_settings(old)?)?;
    let database = folder::create_database(&location.store, &settings)?;
    let (store, succession) =
        Store::succeed(&*source, database, &settings.log_id, key, location.heads(), &progress.steps())?;
    let node = Node::over(store, location, settings)?.with_progress(progress);
    node.reindex()?;

    let Succession { predecessor, state, last_signed } = succession;
    let last_signed = last_signed.map(|checkpoint| {
        object! { "anchor" => checkpoint.digest(), "leaves" => checkpoint.size().leaves(), "root" => checkpoint.state().root() }
    });
    let link = object! {
        "key_id" => predecessor.key,
        "last_checkpoint" => last_signed,
        "leaves" => predecessor.leaves,
        "log_id" => predecessor.log_id,
        "root" => state.root(),
    };
    node.write(|log| {
        log.put_json(&FIRST_NAME.key(), &node.settings.name)?;
        let capsule = log.capsule(SUCCESSION, ActionType::Fyi)?.attest(SUCCESSION, link);
        log.seal(capsule, Description::new(SUCCESSION, EpistemicType::ProducerClaim), &Private::default())
    })?;
    node.checkpoint()?;
    Ok(node)
}
