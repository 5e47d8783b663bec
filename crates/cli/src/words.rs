//! Small pieces of English that messages share.

use std::fmt::Display;

/// "1 record", "2 records".
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}
