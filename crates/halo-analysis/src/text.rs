//! Handling of user-supplied text: trimming white space as HALO does, and escaping text for display.

use std::fmt::Display;

/// HALO uses Python's definition of white space, which adds four separator controls to Unicode's.
fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)
}

/// Trims white space as HALO does. Apply this to an agent or session name before filtering by it or committing to it.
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

/// Replaces each character for which [`acts_on_display`] holds with its Rust escape sequence.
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

/// Like [`escape_terminal`], but also escapes Markdown syntax, so that the text is literal within a line or a table
/// cell.
pub fn escape_markdown(text: &str) -> String {
    let text = escape_terminal(text);
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        let is_markup = match c {
            // An underscore inside a word cannot start emphasis, and is common in names, so it is left as it is.
            '_' => !(before.ends_with(char::is_alphanumeric) && rest[1..].starts_with(char::is_alphanumeric)),
            // `://` and `www.` would turn the text into an automatic link.
            ':' => rest.starts_with("://"),
            '.' => before.ends_with("www"),
            _ => "\\`*[]<>|#&~$".contains(c),
        };
        if is_markup {
            shown.push('\\');
        }
        shown.push(c);
    }
    shown
}
