//! Opening a store.

use std::sync::Arc;

use hindlog_store::{Space, Store, StoreError};
use hindlog_verify::Progress;

use crate::clock::SystemClock;
use crate::folder::{self, KEY_FILE, Location};
use crate::settings::Settings;
use crate::upgrade::{InPlace, in_format_2};
use crate::{Error, Invalid, Node, Refused, Result, database, input, transport};

/// The row that holds [`Node::secret`].
pub(crate) const SECRET: Space = Space::private("secret");

/// How a store is opened.
#[derive(Clone, Debug, Default)]
pub struct Open {
    /// Whether a store of format 1 is converted in place.
    pub upgrade: InPlace,
    /// Receives the progress of that conversion, and of the node's later work.
    pub progress: Progress,
}

impl Node {
    /// Opens a store. This takes the same time whatever the log's size, and checks no record: [`Node::verify`] does. A
    /// store of format 1 is upgraded first.
    pub fn open(location: &Location) -> Result<Self> {
        Self::open_with(location, Open::default())
    }

    /// Like [`Node::open`], with choices.
    pub fn open_with(location: &Location, open: Open) -> Result<Self> {
        Self::open_under(location, Settings::load(&location.store)?, open)
    }

    /// Changes one setting by its name, and saves the change if the store opens with it. The database that the old
    /// settings name need not be reachable.
    pub fn configure(location: &Location, setting: &str, value: &str) -> Result<Self> {
        let node = Self::open_under(location, Settings::load(&location.store)?.with(setting, value)?, Open::default())?;
        node.settings.save(node.folder())?;
        Ok(node)
    }

    fn open_under(location: &Location, settings: Settings, open: Open) -> Result<Self> {
        let key =
            input::signing_key(&location.store.join(KEY_FILE)).map_err(|error| Invalid::StoreKey(error.into()))?;
        let database = database::open(&location.store, settings.database.as_ref(), &settings.log_id)?;
        Self::over(Store::open(database, key, location.heads())?, location, settings, open)
    }

    /// Opens a store without reading its key. The node can read, and signs nothing.
    pub(crate) fn open_without_key(location: &Location, settings: Settings, open: Open) -> Result<Self> {
        let database = database::open(&location.store, settings.database.as_ref(), &settings.log_id)?;
        Self::over(Store::open_without_key(database, location.heads())?, location, settings, open)
    }

    /// Wraps an open store, with the machine's clock and the default transport.
    pub(crate) fn over(mut store: Store, location: &Location, settings: Settings, open: Open) -> Result<Self> {
        if store.identity().log_id != settings.log_id {
            let other = Refused::OtherLog { found: store.identity().log_id.clone(), expected: settings.log_id };
            return Err(Error::refused(other).at(location.store.display()));
        }
        if let Some(original) = folder::original_of_backup(&location.store)? {
            store = store.as_backup_of(original);
        }
        let store = in_format_2(store, open.upgrade, &open.progress)?;
        let secret = store.read(|log| log.get(&SECRET.key()))?.and_then(|secret| secret.try_into().ok());
        Ok(Self {
            secret: secret.ok_or_else(|| StoreError::Damaged("the store's secret".into()))?,
            store: Arc::new(store),
            location: location.clone(),
            settings,
            last_settings: Arc::default(),
            clock: Arc::new(SystemClock),
            transport: transport::default(),
            embedded_host: None,
            progress: open.progress,
            refusals: Arc::default(),
            queue: Arc::default(),
        })
    }
}
