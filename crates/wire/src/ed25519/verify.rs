//! Chooses, per key, between `ed25519-dalek`'s strict verification and a faster table that accepts the same signatures.

use std::cell::RefCell;
use std::collections::HashMap;

use ed25519_dalek::VerifyingKey;

use super::table::KeyTable;
use super::{PublicKey, Signature};

/// A key gets a table after this many uses. They cost more than building the table does, which bounds the wasted work.
const USES_BEFORE_TABLE: u32 = 64;
/// Bounds a thread's tables to about 5 MB.
const MAX_TABLES: usize = 8;
/// The cache is cleared after this many verifications without a table, so that it adapts when the keys in use change.
const MAX_MISSES: u32 = 8192;

#[derive(Default)]
struct Recent {
    tables: Vec<(PublicKey, KeyTable)>,
    uses: HashMap<PublicKey, u32>,
    misses: u32,
}

thread_local! {
    static RECENT: RefCell<Recent> = RefCell::default();
}

pub(super) fn accepts(key: &PublicKey, message: &[u8], signature: &Signature) -> bool {
    let signature = ed25519_dalek::Signature::from_bytes(signature.as_bytes());
    RECENT.with_borrow_mut(|recent| {
        if let Some((_, table)) = recent.tables.iter().find(|(known, _)| known == key) {
            return table.accepts(message, &signature);
        }
        let Some(point) = usable_key(key) else { return false };
        recent.note_miss(key, &point);
        point.verify_strict(message, &signature).is_ok()
    })
}

/// Decodes the key. Returns `None` if it is not a curve point, is of small order, or has a non-canonical y (2^255 - 19
/// or more).
pub(super) fn usable_key(key: &PublicKey) -> Option<VerifyingKey> {
    let [low, middle @ .., high] = key.as_bytes();
    let beyond_p = *low >= 0xed && *middle == [0xff; 30] && high & 0x7f == 0x7f;
    VerifyingKey::from_bytes(key.as_bytes()).ok().filter(|point| !beyond_p && !point.is_weak())
}

impl Recent {
    fn note_miss(&mut self, key: &PublicKey, point: &VerifyingKey) {
        if self.misses == MAX_MISSES {
            *self = Self::default();
        }
        self.misses += 1;
        let uses = self.uses.entry(*key).or_default();
        *uses += 1;
        if *uses == USES_BEFORE_TABLE && self.tables.len() < MAX_TABLES {
            self.tables.push((*key, KeyTable::new(point)));
        }
    }
}
