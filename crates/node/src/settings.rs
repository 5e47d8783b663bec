//! A store's settings file. What decides a result, such as the rule or whom to trust, is sealed in the log instead.

use std::fmt;
use std::num::NonZeroU64;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use hindlog_store::durable;
use hindlog_wire::json;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::folder::{self, SETTINGS_FILE};
use crate::input::{self, InputFault};
use crate::telemetry::{MemoryTools, PeerAttribute, TelemetryEvents};
use crate::{CheckpointCadence, DatabaseUrl, Error, Invalid, KeepFor, Name, Node, Refused, Result};

const MAX_BYTES: usize = 1 << 20;

/// The contents of a store's `settings.json`.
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
    /// The longest wait for the next checkpoint that each one promises. An idle log then signs checkpoints too.
    #[serde(default)]
    pub checkpoint_cadence: CheckpointCadence,
    /// How long the kept payloads of an action stay.
    #[serde(default)]
    pub keep_payloads: KeepFor,
    /// How long an action stays, unless something still needs it.
    #[serde(default)]
    pub keep_records: KeepFor,
    /// The most checkpoints in a `history_card/1` or in a list of checkpoints.
    pub answer_checkpoints: NonZeroU64,
    /// The most records in one answer.
    pub answer_records: NonZeroU64,
    /// The most bytes of records in one answer. The reply is about three times as long.
    pub answer_bytes: NonZeroU64,
    /// The attribute of a span that names its peer, in place of the server's address.
    #[serde(default)]
    pub telemetry_peer: PeerAttribute,
    /// Whether the prompts, answers, arguments and results in telemetry are kept.
    #[serde(default)]
    pub telemetry_payloads: Switch,
    /// Which calls in telemetry also become HALO events.
    #[serde(default)]
    pub telemetry_events: TelemetryEvents,
    /// The tools with which an agent stores a memory.
    #[serde(default)]
    pub remember_tools: MemoryTools,
    /// The tools with which an agent looks a memory up.
    #[serde(default)]
    pub recall_tools: MemoryTools,
}

/// A setting that is `on` or `off`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switch(pub bool);

impl FromStr for Switch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.trim().to_ascii_lowercase() {
            "on" | "true" | "yes" => Ok(Self(true)),
            "off" | "false" | "no" => Ok(Self(false)),
            _ => Err(Invalid::NotASwitch(text.into()).into()),
        }
    }
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.0 { "on" } else { "off" })
    }
}

hindlog_wire::serde_as_text!(Switch);

impl Node {
    /// Returns the settings as they are now, for a process that runs for long. The file is read only if it has changed.
    /// The caller's input is never at fault if that fails.
    pub fn current_settings(&self) -> Result<Arc<Settings>> {
        let file = self.folder().join(SETTINGS_FILE).metadata().ok();
        let version = file.map(|file| (file.ino(), file.ctime(), file.ctime_nsec(), file.len()));
        let mut last = self.last_settings.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, settings)) = last.as_ref().filter(|(read, _)| Some(*read) == version) {
            return Ok(Arc::clone(settings));
        }
        let settings = Arc::new(Settings::load(self.folder()).map_err(|error| Error::Settings(error.into()))?);
        *last = version.map(|version| (version, Arc::clone(&settings)));
        Ok(settings)
    }
}

/// A file's inode, the seconds and nanoseconds of its last change, and its length.
type FileVersion = (u64, i64, i64, u64);

/// The settings as [`Node::current_settings`] last read them.
#[derive(Default)]
pub(crate) struct LastSettings(Mutex<Option<(FileVersion, Arc<Settings>)>>);

impl Settings {
    pub(crate) fn new(name: Name) -> Self {
        let positive = |number: u64| NonZeroU64::new(number).unwrap_or(NonZeroU64::MIN);
        Self {
            name,
            log_id: String::new(),
            database: None,
            checkpoint_after_records: positive(10_000),
            checkpoint_after_seconds: positive(3_600),
            checkpoint_cadence: CheckpointCadence::default(),
            keep_payloads: KeepFor::default(),
            keep_records: KeepFor::default(),
            answer_checkpoints: positive(1_024),
            answer_records: positive(10_000),
            answer_bytes: positive(8 << 20),
            telemetry_peer: PeerAttribute::default(),
            telemetry_payloads: Switch::default(),
            telemetry_events: TelemetryEvents::default(),
            remember_tools: MemoryTools::default(),
            recall_tools: MemoryTools::default(),
        }
    }

    pub(crate) fn load(folder: &Path) -> Result<Self> {
        if folder::any_store_file(folder).is_none() {
            return Err(Error::file(folder)(Invalid::NoStore));
        }
        let path = folder.join(SETTINGS_FILE);
        let bytes = input::open(&path)?.text().bytes(MAX_BYTES)?;
        let members = json::parse(&bytes).map_err(InputFault::from).map_err(Error::file(&path))?;
        Ok(input::typed(&members).map_err(|error| error.at(path.display()))?.value)
    }

    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        let path = folder.join(SETTINGS_FILE);
        let text = serde_json::to_string_pretty(self).map_err(Error::invalid)? + "\n";
        durable::replace(&path, text.as_bytes()).map_err(Error::file(&path))
    }

    /// Returns each setting's name and value.
    pub fn members(&self) -> Result<serde_json::Map<String, Value>> {
        serde_json::to_value(self).and_then(serde_json::from_value).map_err(Error::invalid)
    }

    /// Returns these settings with one changed by its name.
    pub(crate) fn with(&self, setting: &str, value: &str) -> Result<Self> {
        let mut members = self.members()?;
        let Some(slot) = members.get_mut(&setting.replace('-', "_")) else {
            return Err(
                Invalid::UnknownSetting { name: setting.into(), known: members.keys().cloned().collect() }.into()
            );
        };
        if slot.is_number() {
            let not_a_number = |_| Invalid::NotAPositiveNumber { setting: setting.into(), value: value.into() };
            *slot = value.trim().parse::<NonZeroU64>().map_err(not_a_number)?.get().into();
        } else {
            *slot = value.into();
        }
        let changed: Self = serde_json::from_value(members.into()).map_err(Error::invalid)?;
        if changed.log_id != self.log_id {
            return Err(Refused::LogIdIsFixed.into());
        }
        Ok(changed)
    }
}
