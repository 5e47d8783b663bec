//! A store's settings file. What decides a result, such as the rule or whom to trust, is sealed in the log instead.

use std::num::NonZeroU64;
use std::path::Path;

use hindlog_store::{DatabaseUrl, durable};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Location, Name, Node, folder};
use crate::input::Source;
use crate::{Error, Result};

pub(super) const SETTINGS_FILE: &str = "settings.json";
const MAX_BYTES: usize = 1 << 20;

/// What `hindlog config` shows and sets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// This node's name in records and verdicts.
    pub name: Name,
    /// The log's id. It cannot be changed.
    pub log_id: String,
    /// Where the log is, if it is in PostgreSQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database: Option<DatabaseUrl>,
    /// A write cuts a checkpoint once this many records are uncovered.
    pub checkpoint_after_records: NonZeroU64,
    /// A write cuts a checkpoint once the oldest uncovered record is this old.
    pub checkpoint_after_seconds: NonZeroU64,
    /// The most checkpoints in a `history_card/1` or a list of them.
    pub answer_checkpoints: NonZeroU64,
    /// The most records in one answer.
    pub answer_records: NonZeroU64,
    /// The most bytes of records in one answer. The reply is about three times as long.
    pub answer_bytes: NonZeroU64,
}

impl Settings {
    pub(super) fn new(name: Name) -> Self {
        let positive = |number: u64| NonZeroU64::new(number).unwrap_or(NonZeroU64::MIN);
        Self {
            name,
            log_id: String::new(),
            database: None,
            checkpoint_after_records: positive(10_000),
            checkpoint_after_seconds: positive(3_600),
            answer_checkpoints: positive(1_024),
            answer_records: positive(10_000),
            answer_bytes: positive(8 << 20),
        }
    }

    pub(super) fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(SETTINGS_FILE);
        serde_json::from_slice(&Source::open(&path)?.text().bytes(MAX_BYTES)?).map_err(Error::file(&path))
    }

    pub(super) fn save(&self, folder: &Path) -> Result<()> {
        let path = folder.join(SETTINGS_FILE);
        let text = serde_json::to_string_pretty(self).map_err(Error::invalid)? + "\n";
        durable::replace(&path, text.as_bytes()).map_err(Error::file(&path))
    }

    /// Each setting's name and value.
    pub fn members(&self) -> serde_json::Map<String, Value> {
        serde_json::to_value(self).and_then(serde_json::from_value).unwrap_or_default()
    }
}

impl Node {
    /// The settings, as they were when the store was opened.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Changes one setting by its name, and saves it if the store opens so. The old database need not be reachable.
    pub fn configure(location: &Location, setting: &str, value: &str) -> Result<Self> {
        let old = folder::load_settings(&location.store)?;
        let mut members = old.members();
        let known = members.keys().cloned().collect::<Vec<_>>().join(", ");
        let slot = members.get_mut(&setting.replace('-', "_"));
        let slot = slot.ok_or_else(|| Error::invalid(format!("there is no setting {setting:?}; there are {known}")))?;
        *slot = match value.trim().parse::<NonZeroU64>() {
            _ if !slot.is_number() => value.into(),
            Ok(number) => number.get().into(),
            Err(_) => return Err(Error::invalid(format!("{setting} is a whole number from 1, not {value:?}"))),
        };
        let settings: Settings = serde_json::from_value(members.into()).map_err(Error::invalid)?;
        if settings.log_id != old.log_id {
            return Err(Error::refused(
                "a log's id never changes; `hindlog init --succeed` carries on under a new one",
            ));
        }
        let node = Self::open_under(location, settings)?;
        node.settings.save(node.folder())?;
        Ok(node)
    }
}
