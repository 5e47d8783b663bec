//! Names of peers, referees and models.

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

/// A name as a user typed it, without the white space around it. Names are free text, compared byte for byte.
pub fn clean_name(text: &str) -> Result<&str, NameError> {
    match text.trim() {
        "" => Err(NameError::Empty),
        name if name.len() > MAX_NAME_BYTES => Err(NameError::TooLong),
        name if name.contains(char::is_control) => Err(NameError::Control(name.into())),
        name => Ok(name),
    }
}
