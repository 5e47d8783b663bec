//! Keys as a reader pastes them into the page.

use hindlog_verify::wire::PublicKey;
use hindlog_verify::{Demands, PinnedWitness};

const PEM_START: &str = "-----BEGIN PUBLIC KEY-----";
const PEM_END: &str = "-----END PUBLIC KEY-----";

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("This is not a key, so none is trusted. A key is 64 hex digits, or a PEM public key.")]
    Malformed,
    #[error("No signature can verify under {0}, so no key is trusted.")]
    Weak(PublicKey),
}

/// Reads keys in hex or PEM, with white space or commas between them. `URL=KEY` pins a witness.
pub fn read(typed: &str) -> Result<Demands, KeyError> {
    let mut demands = Demands::default();
    let mut words = typed.split(PEM_START);
    let mut plain = Vec::from_iter(words.next());
    for block in words {
        // Mail and chat programs change a PEM block's line breaks.
        let (body, rest) = block.split_once(PEM_END).ok_or(KeyError::Malformed)?;
        let pem = format!("{PEM_START}\n{}\n{PEM_END}", String::from_iter(body.split_whitespace()));
        demands.keys.push(usable(PublicKey::from_pem(&pem).ok())?);
        plain.push(rest);
    }
    let is_separator = |character: char| character.is_whitespace() || character == ',';
    let from_hex = |text: &str| usable(text.to_ascii_lowercase().parse().ok());
    for word in plain.iter().flat_map(|text| text.split(is_separator)).filter(|word| !word.is_empty()) {
        match word.rsplit_once('=') {
            Some((url, key)) => demands.witnesses.push(PinnedWitness { url: url.into(), key: from_hex(key)? }),
            None => demands.keys.push(from_hex(word)?),
        }
    }
    Ok(demands)
}

fn usable(key: Option<PublicKey>) -> Result<PublicKey, KeyError> {
    let key = key.ok_or(KeyError::Malformed)?;
    if key.is_usable() { Ok(key) } else { Err(KeyError::Weak(key)) }
}
