//! The values of the settings that concern telemetry.

use std::fmt;
use std::str::FromStr;

use hindlog_wire::json::{Object, Value};

use super::attributes::{named, text};
use crate::{Error, Invalid, Result, Switch};

const OFF: &str = "off";

/// Returns `None` for the texts that turn a setting off.
fn unless_off(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case(OFF))
}

/// The attribute that names a span's peer, or `off`, which is the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PeerAttribute(Option<String>);

impl PeerAttribute {
    pub(super) fn of(&self, attributes: &Object) -> Option<String> {
        named(attributes, self.0.as_deref()?)
    }
}

impl FromStr for PeerAttribute {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self(unless_off(text).map(String::from)))
    }
}

impl fmt::Display for PeerAttribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.as_deref().unwrap_or(OFF))
    }
}

hindlog_wire::serde_as_text!(PeerAttribute);

/// Which calls also become HALO events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TelemetryEvents {
    /// The calls whose spans show that an agent made them.
    #[default]
    Auto,
    /// Every call that a span records.
    On,
    /// No call.
    Off,
}

impl FromStr for TelemetryEvents {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(Switch(true)) => Ok(Self::On),
            Ok(Switch(false)) => Ok(Self::Off),
            Err(_) if text.trim().eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            Err(_) => Err(Invalid::NotAnEventsChoice(text.into()).into()),
        }
    }
}

impl fmt::Display for TelemetryEvents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.pad("auto"),
            choice => Switch(*choice == Self::On).fmt(f),
        }
    }
}

hindlog_wire::serde_as_text!(TelemetryEvents);

/// Tools that store or look up memories. As text it is `off`, or `TOOL:ARGUMENT` for each, with commas between. A key
/// that takes several arguments is written `TOOL:user+topic`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryTools(Vec<MemoryTool>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct MemoryTool {
    name: String,
    key_arguments: Vec<String>,
}

impl MemoryTools {
    pub(super) fn find(&self, tool: &str) -> Option<&MemoryTool> {
        self.0.iter().find(|listed| listed.name == tool)
    }
}

impl MemoryTool {
    /// Returns the memory's key, unless the call's arguments lack it.
    pub fn key_in(&self, arguments: Option<&Value>) -> Option<String> {
        let arguments = arguments?;
        // OpenInference gives the only argument of a LangChain tool bare.
        if let (Some(bare), [_]) = (text(arguments), &self.key_arguments[..]) {
            return Some(bare).filter(|bare| !bare.starts_with('{'));
        }
        // OpenLLMetry wraps the arguments.
        let places = [arguments, &arguments["inputs"], &arguments["kwargs"]];
        let part = |name: &String| {
            let value = places.iter().find_map(|place| place.get(name).filter(|value| !value.is_null()))?;
            Some(text(value).unwrap_or_else(|| value.to_string()))
        };
        match &self.key_arguments.iter().map(part).collect::<Option<Vec<_>>>()?[..] {
            [only] => Some(only.clone()),
            parts => Some(Value::from(parts.to_vec()).to_string()),
        }
    }
}

impl FromStr for MemoryTools {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut tools = Vec::new();
        for given in unless_off(text).into_iter().flat_map(|text| text.split(',')).map(str::trim) {
            let (name, arguments) = given.rsplit_once(':').unwrap_or_default();
            let key_arguments = Vec::from_iter(arguments.split('+').map(|argument| argument.trim().to_string()));
            if name.trim().is_empty() || key_arguments.iter().any(String::is_empty) {
                return Err(Invalid::NotAMemoryTool(given.into()).into());
            }
            tools.push(MemoryTool { name: name.trim().into(), key_arguments });
        }
        Ok(Self(tools))
    }
}

impl fmt::Display for MemoryTools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = Vec::from_iter(self.0.iter().map(|tool| format!("{}:{}", tool.name, tool.key_arguments.join("+"))));
        f.pad(&if tools.is_empty() { OFF.into() } else { tools.join(",") })
    }
}

hindlog_wire::serde_as_text!(MemoryTools);
