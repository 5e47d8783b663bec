//! What differs between a page in a file and the console, for the parts that both draw.

use std::fmt::Display;

use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::parts::{id, name};

/// Everything but the unreserved characters of RFC 3986 §2.3.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Where a part is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    /// A file. It has no links, and no note, reason or payload, because `erase` cannot reach its copies.
    File,
    /// The console, where everything opens.
    Console,
}

/// Returns the address of one of the console's views. It is relative, so that a proxy can serve the console under any
/// path, and names are parameters, so that a name such as `..` stays a name.
pub fn address(view: &str, parameters: &[(&str, &dyn Display)]) -> String {
    let mut address = format!("./{view}");
    for (place, (parameter, value)) in parameters.iter().enumerate() {
        address.push(if place == 0 { '?' } else { '&' });
        address.extend(utf8_percent_encode(parameter, ESCAPED));
        address.push('=');
        address.extend(utf8_percent_encode(&value.to_string(), ESCAPED));
    }
    address
}

impl Medium {
    pub fn link(self, view: &str, parameters: &[(&str, &dyn Display)], content: Markup) -> Markup {
        match self {
            Self::File => content,
            Self::Console => html! { a href=(address(view, parameters)) { (content) } },
        }
    }

    /// Shows the id of a record or of a verdict.
    pub fn record(self, record: impl Display) -> Markup {
        self.link("record", &[("id", &record)], id(&record))
    }

    pub fn peer(self, peer: &str) -> Markup {
        self.link("peer", &[("name", &peer)], name(peer))
    }

    /// Passes on a text that can be erased, if this medium may show one.
    pub fn erasable(self, text: &Option<String>) -> Option<&str> {
        text.as_deref().filter(|_| self == Self::Console)
    }
}
