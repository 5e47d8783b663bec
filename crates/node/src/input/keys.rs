//! Keys as users give them.

use std::path::Path;

use hindlog_wire::{PublicKey, SigningKey};

use super::Source;
use crate::{Error, Result};

/// Far more than any key file holds.
const MAX_KEY_FILE_BYTES: usize = 64 * 1024;

/// A public key as a user gives it: 64 hex digits, or the path of a file that holds those or PEM.
pub fn public_key(given: &str) -> Result<PublicKey> {
    let from_hex = |text: &str| text.trim().to_ascii_lowercase().parse::<PublicKey>().ok();
    let key = match from_hex(given) {
        Some(key) => key,
        None if !Path::new(given).exists() => {
            return Err(Error::invalid(format!("the key {given:?} is neither 64 hex digits nor a file")));
        }
        None => {
            let text = key_file(Path::new(given))?;
            from_hex(&text).map_or_else(|| PublicKey::from_pem(&text), Ok).map_err(Error::file(Path::new(given)))?
        }
    };
    if key.is_usable() { Ok(key) } else { Err(Error::invalid(format!("{key} is not a usable Ed25519 public key"))) }
}

/// A private key from a file that holds PKCS#8 in PEM, or its seed as 64 hex digits.
pub fn signing_key(path: &Path) -> Result<SigningKey> {
    let text = key_file(path)?;
    let seed = hindlog_wire::hex::decode_lowercase(&text.to_ascii_lowercase());
    seed.map(SigningKey::from_seed).or_else(|_| SigningKey::from_pem(&text)).map_err(Error::file(path))
}

fn key_file(path: &Path) -> Result<String> {
    let text = String::from_utf8(Source::open(path)?.text().bytes(MAX_KEY_FILE_BYTES)?).map_err(Error::file(path))?;
    Ok(text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}
