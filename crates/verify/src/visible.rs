//! Keeps other people's text from acting on a terminal or a page.

use std::borrow::Cow;
use std::fmt::Write;

use hindlog_halo_analysis::acts_on_display;

/// Spells control characters, line separators and the marks that reorder text as `\uXXXX`. JSON stays JSON.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(acts_on_display) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        let _ = if acts_on_display(c) { write!(escaped, "\\u{:04x}", u32::from(c)) } else { escaped.write_char(c) };
    }
    escaped.into()
}
