//! Flags that scripts fill from variables, which may be empty.

use hindlog::Name;

/// The value of a flag that counts as absent if it is blank. clap gives `Option<Option<T>>` another meaning, so the
/// inner `Option` needs this alias.
pub type OrBlank<T> = Option<T>;

/// Parses a flag's value, unless it is blank.
pub fn or_blank<T: std::str::FromStr>(text: &str) -> Result<OrBlank<T>, T::Err> {
    not_blank(text).map(str::parse).transpose()
}

/// Like [`or_blank`], for a name that a program reported.
pub fn name_or_blank(text: &str) -> hindlog::Result<OrBlank<Name>> {
    not_blank(text).map(Name::captured).transpose()
}

/// Returns the text, unless it is only white space.
pub fn not_blank(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim().is_empty())
}
