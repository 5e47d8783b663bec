//! Users' text: HALO's white space, and safe display.

use std::fmt::Display;

/// HALO's white space is Python's, which adds four separators to Unicode's.
fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)
}

/// Trims as HALO does. Use it on an agent or session name before filtering or committing to it.
pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub(crate) fn collapse_spaces(text: &str) -> String {
    joined(text.split(is_space).filter(|word| !word.is_empty()), " ")
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Whether `c` could break a line, drive a terminal or reorder the text around it.
pub fn acts_on_display(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each character that [`acts_on_display`].
pub fn escape_terminal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if acts_on_display(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// As [`escape_terminal`], and inert within a line or table cell of Markdown.
pub fn escape_markdown(text: &str) -> String {
    let text = escape_terminal(text);
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        let is_markup = match c {
            // Inside a word it cannot open emphasis, and names are full of it.
            '_' => !(before.ends_with(char::is_alphanumeric) && rest[1..].starts_with(char::is_alphanumeric)),
            // These two would start a bare link.
            ':' => rest.starts_with("://"),
            '.' => before.ends_with("www"),
            _ => "\\`*[]<>|#&~$".contains(c),
        };
        shown.extend(is_markup.then_some('\\').into_iter().chain([c]));
    }
    shown
}
