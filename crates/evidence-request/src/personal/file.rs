//! A History as one JSON object (§8.2).

use hindlog_wire::json::{self, Object, ParseError, Value};
use hindlog_wire::{hex, object};

use super::NAME;
use crate::Exchange;
use crate::member::lowercase_hex;

const MEMBERS: [&str; 4] = ["definition", "exchanges", "history", "tick_paths"];

hindlog_wire::tokens! {
    /// Who made the requests in a History. The file does not record this, so the verifier's caller states it.
    Mode {
        /// The recipient made the requests, so each answer is bound to one of the recipient's own requests.
        Asked = "asked",
        /// The holder made the requests, so nothing shows that the recipient asked.
        HandedOver = "handed_over",
    }
}

/// Why bytes are not a History file. An invalid definition or reply is reported later, as a failed check.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    /// The bytes are not JSON.
    #[error(transparent)]
    Json(#[from] ParseError),
    /// The JSON's `history` member does not name the Basic level.
    #[error("not a personal History: `history` is not {NAME:?}")]
    NotAHistory,
    /// The named member is missing, malformed or not allowed.
    #[error("the History's {0:?} is missing, malformed or not allowed")]
    Member(String),
    /// This exchange, counted from one, is malformed.
    #[error("the History's exchange {0} is not a request and a reply as they were carried")]
    Exchange(usize),
}

/// A definition with one exchange per deal, not yet verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HistoryFile {
    pub(super) definition: Value,
    pub(super) exchanges: Vec<Exchange>,
    pub(super) ticks: Option<Ticks>,
}

/// The file's `tick_paths`. A *tick* is an earlier checkpoint of the holder's at which a stream was committed, and each
/// path proves that the History's anchor extends one tick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Ticks {
    pub anchor: Vec<u8>,
    pub paths: Vec<TickPath>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct TickPath {
    pub stream: String,
    pub tick: Vec<u8>,
    pub consistency: Vec<u8>,
}

impl HistoryFile {
    /// Gathers the exchanges that were made under `definition`.
    pub fn new(definition: impl Into<Value>, exchanges: Vec<Exchange>) -> Self {
        Self { definition: definition.into(), exchanges, ticks: None }
    }

    /// Parses a History file, without verifying it.
    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        Self::from_value(&json::parse(bytes)?)
    }

    /// Reads a file that has been parsed as JSON.
    pub fn from_value(file: &Value) -> Result<Self, FileError> {
        let members = file.as_object().filter(|members| members["history"] == NAME).ok_or(FileError::NotAHistory)?;
        let faulty = |name: &str| FileError::Member(name.into());
        if let Some(name) = members.names().find(|name| !MEMBERS.contains(name)) {
            return Err(faulty(name));
        }
        let exchange = |(index, entry): (usize, &Value)| {
            let exchange = Exchange::from_value(entry).filter(|read| read.request_message().members().is_some());
            exchange.ok_or(FileError::Exchange(index + 1))
        };
        let entries = members["exchanges"].as_array().ok_or_else(|| faulty("exchanges"))?;
        let ticks = members.get("tick_paths").map(|ticks| Ticks::from_value(ticks).ok_or_else(|| faulty("tick_paths")));
        Ok(Self {
            definition: members.get("definition").ok_or_else(|| faulty("definition"))?.clone(),
            exchanges: entries.iter().enumerate().map(exchange).collect::<Result<_, _>>()?,
            ticks: ticks.transpose()?,
        })
    }

    /// Returns the file's text, as canonical JSON.
    pub fn to_json(&self) -> String {
        let exchanges: Value = self.exchanges.iter().map(Exchange::to_object).collect();
        let mut file = object! { "history" => NAME, "definition" => self.definition.clone(), "exchanges" => exchanges };
        file.insert_some("tick_paths", self.ticks.as_ref().map(Ticks::to_object));
        file.to_string()
    }
}

impl Ticks {
    fn from_value(value: &Value) -> Option<Self> {
        let path = |path: &Value| {
            let members = path.as_object().filter(|members| members.len() == 3)?;
            let stream = members["evidence_stream"].parsed().filter(|stream: &String| !stream.is_empty())?;
            let tick = lowercase_hex(&members["tick"])?;
            let consistency = lowercase_hex(&members["consistency"])?;
            Some(TickPath { stream, tick, consistency })
        };
        let members = value.as_object().filter(|members| members.len() == 2)?;
        let paths: Vec<TickPath> = members["paths"].as_array()?.iter().map(path).collect::<Option<_>>()?;
        let in_order = !paths.is_empty() && paths.is_sorted_by(|a, b| a.stream < b.stream);
        if !in_order {
            return None;
        }
        Some(Self { anchor: lowercase_hex(&members["anchor_tick"])?, paths })
    }

    fn to_object(&self) -> Object {
        let path = |path: &TickPath| {
            object! {
                "evidence_stream" => &path.stream,
                "tick" => hex::encode(&path.tick),
                "consistency" => hex::encode(&path.consistency),
            }
        };
        object! { "anchor_tick" => hex::encode(&self.anchor), "paths" => self.paths.iter().map(path).collect::<Value>() }
    }
}
