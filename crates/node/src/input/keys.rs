//! Keys as users give them.

use std::io;
use std::path::Path;

use hindlog_wire::{PublicKey, SigningKey, hex};

use super::open;
use crate::{Error, Invalid, Result};

/// Far more than any key file holds.
const MAX_KEY_FILE_BYTES: usize = 64 * 1024;

/// Reads a public key as a user gives it: 64 hex digits, or the path of a file that holds those digits or PEM.
pub fn public_key(given: &str) -> Result<PublicKey> {
    let from_hex = |text: &str| text.trim().to_ascii_lowercase().parse::<PublicKey>().ok();
    let path = Path::new(given);
    let key = match from_hex(given) {
        Some(key) => key,
        None if !path.exists() => return Err(Invalid::NotAKey(given.into()).into()),
        None => {
            let text = key_file(path)?;
            match from_hex(&text) {
                Some(key) => key,
                None => PublicKey::from_pem(&text).map_err(Error::file(path))?,
            }
        }
    };
    if key.is_usable() { Ok(key) } else { Err(Invalid::WeakKey(key).into()) }
}

/// Reads a private key from a file that holds PKCS#8 in PEM, or the key's seed as 64 hex digits.
pub fn signing_key(path: &Path) -> Result<SigningKey> {
    let text = key_file(path)?;
    match hex::decode_lowercase(&text.to_ascii_lowercase()) {
        Ok(seed) => Ok(SigningKey::from_seed(seed)),
        Err(_) => SigningKey::from_pem(&text).map_err(Error::file(path)),
    }
}

fn key_file(path: &Path) -> Result<String> {
    let bytes = open(path)?.text().bytes(MAX_KEY_FILE_BYTES)?;
    let text = io::read_to_string(&*bytes).map_err(Error::file(path))?;
    Ok(text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}
