//! A bundle in a URL. A browser keeps the fragment to itself, but the page that reads it is code from the URL's host.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hindlog_wire::json::{self, NotCanonical, ParseError, Value};
use hindlog_wire::object;

/// The longest permalink that the existing implementations write.
pub const MAX_URL_BYTES: usize = 2 << 20;
/// What stands between a permalink's base and its fragment.
pub const PATH: &str = "/bundle#";

/// Why a fragment or a permalink cannot be written or read.
#[derive(Debug, thiserror::Error)]
pub enum FragmentError {
    /// The bundle has no canonical text.
    #[error(transparent)]
    NotCanonical(#[from] NotCanonical),
    /// The fragment is padded, has a foreign character, or sets unused bits.
    #[error("the link's fragment is not unpadded base64url; it may have been cut short")]
    Base64,
    /// The fragment's bytes are not strict JSON.
    #[error("the link's fragment is not JSON: {0}")]
    Json(#[from] ParseError),
    /// The bundle does not fit in a link, and no location was given.
    #[error("the bundle does not fit in a link, and there is no location to point to")]
    TooLong,
}

/// Encodes the whole bundle, with any countersignatures.
pub fn encode(bundle: &Value) -> Result<String, FragmentError> {
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bundle.canonical()?))
}

/// Decodes a fragment. The result need not be a bundle, so [verify](crate::verify) it next.
pub fn decode(fragment: &str) -> Result<Value, FragmentError> {
    Ok(json::parse(&BASE64_URL_SAFE_NO_PAD.decode(fragment).map_err(|_| FragmentError::Base64)?)?)
}

/// Returns a link to the viewer at `base` that holds the bundle. If that link would be longer than `max_bytes`, it
/// holds the bundle's digest and `locations` instead.
pub fn permalink(bundle: &Value, base: &str, locations: &[&str], max_bytes: usize) -> Result<String, FragmentError> {
    let link = |content| encode(content).map(|fragment| format!("{}{PATH}{fragment}", base.trim_end_matches('/')));
    let inline = link(bundle)?;
    if inline.len() <= max_bytes {
        return Ok(inline);
    }
    if locations.is_empty() {
        return Err(FragmentError::TooLong);
    }
    let pointer = object! {
        "digest" => crate::digest(bundle),
        "locations" => locations.to_vec(),
        "root" => bundle["root"].clone(),
    };
    link(&object! { "bundle_ref" => pointer }.into())
}
