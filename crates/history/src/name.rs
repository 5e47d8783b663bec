//! Names of peers, referees and models.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// The longest name, in UTF-8 bytes.
pub const MAX_NAME_BYTES: usize = 512;

/// Why text cannot be a name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    /// There is nothing but white space.
    #[error("a name cannot be empty")]
    Empty,
    /// The text is longer than [`MAX_NAME_BYTES`].
    #[error("a name cannot be longer than {MAX_NAME_BYTES} bytes")]
    TooLong,
    /// The text has a control character, which would break a list with one name a line, or be obeyed by a terminal.
    #[error("the name {0:?} holds a control character")]
    Control(String),
}

/// A name as a user typed it, without the white space around it. Names are free text, and records are compared byte
/// for byte. A node therefore seals each name in one spelling, which it finds with [`fold_name`].
pub fn clean_name(text: &str) -> Result<&str, NameError> {
    match text.trim() {
        "" => Err(NameError::Empty),
        name if name.len() > MAX_NAME_BYTES => Err(NameError::TooLong),
        name if name.contains(char::is_control) => Err(NameError::Control(name.into())),
        name => Ok(name),
    }
}

/// Returns text that is equal for names that differ only by letter case or Unicode form. It is the compatibility
/// caseless form of the Unicode Standard, §3.13 (D146).
///
/// ```
/// use hindlog_history::fold_name;
///
/// assert_eq!(fold_name("Stra\u{df}e-Caf\u{e9}"), fold_name("STRASSE-cafe\u{301}"));
/// assert_ne!(fold_name("caf\u{e9}"), fold_name("cafe"));
/// ```
pub fn fold_name(name: &str) -> String {
    // ASCII has one form, and nearly every name is ASCII.
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    name.nfd().default_case_fold().nfkd().default_case_fold().nfkd().collect()
}

/// Returns the one of `names` that `given` means: itself, or else the first that differs only by case or form.
pub fn match_name<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let folded = fold_name(given);
    let alike: Vec<_> = names.into_iter().filter(|name| fold_name(name) == folded).collect();
    alike.iter().find(|name| **name == given).or(alike.first()).copied()
}
