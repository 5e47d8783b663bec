//! Reads a tool's arguments, and names the unknown ones in the tool's reply.

use hindlog::input::{Typed, typed};
use hindlog::wire::json::Value;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::calls::Result;
use super::coercion::coerce;

/// A tool's arguments, and a warning for each one that is no parameter of the tool.
pub(super) struct Given<T> {
    pub arguments: T,
    pub warnings: Vec<String>,
}

impl<T: JsonSchema + DeserializeOwned> Given<T> {
    pub fn read(arguments: Value) -> Result<Self> {
        Self::read_with(arguments, |arguments| typed(&arguments))
    }

    pub fn read_with(arguments: Value, parse: impl FnOnce(Value) -> hindlog::Result<Typed<T>>) -> Result<Self> {
        let Typed { value: arguments, unknown } = parse(coerce::<T>(arguments))?;
        let warnings = unknown.iter().map(|name| format!("{name:?} is no parameter, and was ignored.")).collect();
        Ok(Self { arguments, warnings })
    }

    /// Runs a tool whose reply is a JSON object, and adds any warnings to that object.
    pub fn json(self, tool: impl FnOnce(T) -> Result<serde_json::Value>) -> Result<String> {
        let mut reply = tool(self.arguments)?;
        if let Some(members) = reply.as_object_mut().filter(|_| !self.warnings.is_empty())
            && let Some(listed) = members.entry("warnings").or_insert_with(|| json!([])).as_array_mut()
        {
            listed.extend(self.warnings.into_iter().map(Into::into));
        }
        Ok(reply.to_string())
    }

    /// Runs a tool whose reply is text, and adds a line for each warning.
    pub fn text(self, tool: impl FnOnce(T) -> Result<String>) -> Result<String> {
        let mut text = tool(self.arguments)?;
        for warning in self.warnings {
            text += &format!("\n({warning})");
        }
        Ok(text)
    }
}
