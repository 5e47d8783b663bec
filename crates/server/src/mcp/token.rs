//! The secret that every path of the MCP server starts with.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::str::FromStr;

use hindlog::wire::hex;
use hindlog::{Error, Location, Node};
use hindlog_store::{durable, random};

use crate::ServerError;

/// A token that fits in one segment of a URL's path.
pub(super) struct Token(String);

impl Token {
    /// Returns the token in the store's folder, which is made on first use.
    pub fn kept_by(node: &Node) -> Result<Self, ServerError> {
        let path = Location::mcp_token_file(node.folder());
        let new = hex::encode(random::<18>().map_err(Error::from)?);
        match read_or_create(&path, &new) {
            Ok(kept) => String::from_utf8_lossy(&kept).trim().parse().map_err(|_| ServerError::DamagedToken(path)),
            Err(source) => Err(ServerError::TokenFile { path, source }),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Token {
    type Err = ServerError;

    fn from_str(text: &str) -> Result<Self, ServerError> {
        let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"-_~=+".contains(&byte);
        if text.is_empty() || !text.bytes().all(fits) {
            return Err(ServerError::BadToken);
        }
        Ok(Self(text.into()))
    }
}

fn read_or_create(path: &Path, new_token: &str) -> io::Result<Vec<u8>> {
    if !path.try_exists()? {
        match durable::create(path, format!("{new_token}\n").as_bytes()) {
            // Another server started at the same moment, and both use its token.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => created?,
        }
    }
    // An editor or a copy may have left the file open to others.
    if fs::metadata(path)?.permissions().mode() & 0o077 != 0 {
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
    }
    fs::read(path)
}
