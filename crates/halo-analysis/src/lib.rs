#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod analysis;
mod cell;
#[cfg(feature = "conformance")]
pub mod conformance;
mod event;
mod id;
mod logging;
mod report;
mod scope;
#[cfg(feature = "sealed")]
pub mod sealed;
mod text;
mod trace;

pub use analysis::{Analysis, Path};
pub use cell::{Cell, Channel, Level, Step, UnknownCell};
pub use event::{About, Event, Form, Governance, Kind, MadeBy, Trigger, UnknownWord, format_ts, parse_ts};
pub use id::{BadId, EventId};
pub use logging::{Accepted, Refusal, Submission, agent_name};
pub use report::{CellFinding, Comparison, Evidence, Gap, Hint, NextStep, Note, Report, Sighting};
pub use scope::Scope;
pub use serde_json;
pub use text::{acts_on_display, escape_markdown, escape_terminal, trim};
pub use trace::{Outline, Trace, TraceError};
