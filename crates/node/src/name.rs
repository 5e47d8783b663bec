//! Names that users choose.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use hindlog_history::MAX_NAME_BYTES as MAX_BYTES;

use crate::Error;

/// The name of a node, peer, referee, action or model: any text that is not blank, up to 512 bytes. White space
/// around it is dropped, so that a stray space cannot make a second peer that no block applies to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(String);

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim() {
            "" => Err(Error::invalid("a name cannot be blank")),
            name if name.len() > MAX_BYTES => Err(Error::invalid(format!("a name has at most {MAX_BYTES} bytes"))),
            name => Ok(Self(name.into())),
        }
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

hindlog_wire::serde_as_text!(Name);
