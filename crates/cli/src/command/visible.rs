//! Keeps other people's text from acting on a terminal or a page.

use std::borrow::Cow;
use std::fmt::Write;

/// Spells control characters, line separators and the marks that reorder text as `\uXXXX`. JSON stays JSON.
pub fn visible(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        let _ = if acts(c) { write!(escaped, "\\u{:04x}", u32::from(c)) } else { escaped.write_char(c) };
    }
    escaped.into()
}
