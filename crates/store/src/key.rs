//! Keys for the store's tables. They sort as their parts do, so a shorter key names a range of longer ones.

use hindlog_wire::Digest;

use super::backend::{Row, Table};

/// Sorts after every space's name, and after every byte that can follow a prefix's last part.
const PAST_EVERYTHING: u8 = 0xff;

/// A named family of rows. The name is stored in every key, so keep it short.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    table: Table,
    name: &'static str,
}

impl Space {
    /// Rows that follow from the records and their private values, and can be rebuilt.
    pub const fn index(name: &'static str) -> Self {
        Self { table: Table::Index, name }
    }

    /// Secrets, which leave the store only in a backup.
    pub const fn private(name: &'static str) -> Self {
        Self { table: Table::Private, name }
    }

    /// Unfinished work and other state that cannot be rebuilt from the records.
    pub const fn state(name: &'static str) -> Self {
        Self { table: Table::State, name }
    }

    pub(super) const fn checkpoints(name: &'static str) -> Self {
        Self { table: Table::Checkpoints, name }
    }

    /// The key with no parts, which is a prefix of all the others.
    pub fn key(self) -> Key {
        let mut bytes = Vec::with_capacity(64);
        bytes.extend(self.name.bytes().chain([0]));
        Key { table: self.table, bytes }
    }

    /// For a row whose key ends in a number, returns a key after every row that differs from it only in that number.
    pub fn after_group_of(self, row: &Row) -> Key {
        let group = row.key.split_last_chunk::<8>().map_or(&*row.key, |(group, _)| group);
        Key { table: self.table, bytes: Key { table: self.table, bytes: group.into() }.prefix_end() }
    }
}

/// A row's table and key, built part by part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub(super) table: Table,
    pub(super) bytes: Vec<u8>,
}

impl Key {
    /// Adds text, which sorts by its bytes. Keep a whole key under 2 kB; hash what may be longer.
    #[must_use]
    pub fn text(mut self, text: &str) -> Self {
        // UTF-8 has no byte 0xff, so adding one to each keeps the order and frees 0 to end the part.
        self.bytes.extend(text.bytes().map(|byte| byte + 1).chain([0]));
        self
    }

    /// Adds a number, which sorts by value.
    #[must_use]
    pub fn number(self, number: u64) -> Self {
        self.bytes(&number.to_be_bytes())
    }

    /// Adds a digest.
    #[must_use]
    pub fn digest(self, digest: Digest) -> Self {
        self.bytes(digest.as_bytes())
    }

    /// Adds bytes. Every key of the space must have as many here.
    #[must_use]
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.bytes.extend(bytes);
        self
    }

    /// The prefix of every row in a table.
    pub(super) fn whole(table: Table) -> Self {
        Self { table, bytes: Vec::new() }
    }

    /// The least bytes that sort after every key that starts with this one.
    pub(super) fn prefix_end(&self) -> Vec<u8> {
        let mut end = self.bytes.clone();
        while end.pop_if(|byte| *byte == u8::MAX).is_some() {}
        match end.last_mut() {
            Some(last) => *last += 1,
            None => end.push(PAST_EVERYTHING),
        }
        end
    }
}

/// The least bytes that sort after `key`.
pub(super) fn successor(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}

impl Row {
    /// The key's last part, where that is a number.
    pub fn last_number(&self) -> u64 {
        self.key.last_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_text_is_never_a_prefix_of_another() {
        let key = |text| Space::index("t").key().text(text);
        let texts = ["", "\0", "a", "a\0", "a\0b", "ab", "\u{10ffff}"];
        for pair in texts.windows(2) {
            assert!(key(pair[0]).number(u64::MAX).bytes < key(pair[0]).prefix_end(), "{pair:?}");
            assert!(key(pair[0]).prefix_end() <= key(pair[1]).bytes, "{pair:?}");
        }
    }
}
