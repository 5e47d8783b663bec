//! Names that users choose.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use hindlog_history::clean_name;
use hindlog_verify::text::visible;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Error;

/// The name of a node, peer, referee, action or model. [`clean_name`] is the rule for what a name is.
///
/// Parsing drops the white space around a name, so that a stray space cannot make a second peer that no block applies
/// to. It refuses a control character; [`Name::captured`] spells one out instead. A node takes a peer's name for a known
/// one that differs from it only by letter case or Unicode form.
///
/// ```
/// use hindlog::Name;
///
/// assert_eq!(&*" provider-a ".parse::<Name>()?, "provider-a");
/// assert!("provider\ta".parse::<Name>().is_err());
/// assert_eq!(&*Name::captured("provider\ta")?, r"provider\u0009a");
/// # Ok::<(), hindlog::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Name(String);

impl Name {
    /// Makes a name of text that a program reported, such as the peer that served a call. A control character is
    /// spelled as `\uXXXX`, so that the call is still recorded and its peer can be judged and blocked.
    pub fn captured(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.contains(char::is_control) { visible(text).parse() } else { text.parse() }
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ok(Self(clean_name(text).map_err(Error::invalid)?.into()))
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

/// JSON comes from programs, so it is read with [`Name::captured`].
impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::captured(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

hindlog_wire::schema_as_text!(Name);
