//! Ed25519 over the canonical JSON of a map, which is how every message here is signed.

use hindlog_wire::json::Object;
use hindlog_wire::{PublicKey, SigningKey};

/// Returns the members of `message` that are among `names`.
pub(crate) fn pick(message: &Object, names: &[&str]) -> Object {
    message.iter().filter(|(name, _)| names.contains(name)).map(|(name, value)| (name, value.clone())).collect()
}

/// Adds the member `sig`, which covers all current `members`.
pub(crate) fn add_signature(members: &mut Object, key: &SigningKey) {
    members.insert("sig", key.sign(members.to_string().as_bytes()));
}

/// Returns the key in the member `key_name`, if the message's `sig` is that key's signature over `covered`.
pub(crate) fn signer(message: &Object, key_name: &str, covered: &Object) -> Option<PublicKey> {
    let key: PublicKey = message[key_name].parsed()?;
    let input = covered.canonical_without(&["sig"]).ok()?;
    key.verify(input.as_bytes(), &message["sig"].parsed()?).ok().map(|()| key)
}

/// Adds `key_id`, and then a `sig` that covers all members including `key_id`.
pub(crate) fn sign_whole(mut members: Object, key: &SigningKey) -> Object {
    members.insert("key_id", key.public());
    add_signature(&mut members, key);
    members
}

/// Verifies a message that [`sign_whole`] signed, and returns its signer.
pub(crate) fn whole_signer(message: &Object) -> Option<PublicKey> {
    signer(message, "key_id", message)
}
