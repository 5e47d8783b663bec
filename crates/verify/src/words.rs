//! Small pieces of English that messages share.

use std::fmt::Display;

use hindlog_evidence_request::Subject;

/// "1 record", "2 records".
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// A subject, with its positions counted from 1 as everywhere in the command. The draft counts from 0.
pub fn subject(subject: &Subject) -> String {
    match subject {
        Subject::Range(first, last) => format!("range {}..{}", first + 1, last + 1),
        other => other.to_string(),
    }
}
