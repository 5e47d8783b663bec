//! Finds leaves by their tags and their times.
//!
//! A record's tags first go into one row at the end of the index, so an append writes one page however many tags it
//! has. Once a block of leaves is complete, those rows are folded into one row for each tag, with a byte for each leaf.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hindlog_wire::{Digest, Timestamp};

use super::{Key, Leaf, Order, Reader, Space, StoreError, Table, Writer};

/// Maps the position of a leaf in the last block to its tags.
const RECENT: Space = Space::index("r");
/// Maps a tag and a block's number to the offsets of the leaves that have the tag, ascending.
const TAGGED: Space = Space::index("t");
/// Maps a period's number to the first and the last position with a time in that period. A clock can step back, so
/// the leaves are not sorted by time.
const PERIODS: Space = Space::index("when");
const PERIOD_SECONDS: u64 = 600;
const BLOCK: u64 = 256;

/// A short digest of something that a record has, such as its peer. Two things may have the same tag, so check each
/// record that a tag finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag([u8; 6]);

impl Tag {
    /// The tag for `value`, among the values of one `kind`.
    pub fn of(kind: &str, value: &str) -> Self {
        let digest = Digest::of_parts(&[kind.as_bytes(), &[0], value.as_bytes()]);
        Self(digest.as_bytes().first_chunk().copied().unwrap_or_default())
    }

    fn blocks(self) -> Key {
        TAGGED.key().bytes(&self.0)
    }
}

/// Which leaves to find. A leaf must meet every condition.
#[derive(Clone, Debug)]
pub struct Query {
    /// The leaf has all of these tags.
    pub tags: Vec<Tag>,
    /// The leaf was appended at this time or later.
    pub since: Option<Timestamp>,
    /// The leaf was appended before this time.
    pub before: Option<Timestamp>,
    /// The leaf is at one of these positions.
    pub positions: RangeInclusive<u64>,
}

impl Query {
    /// Finds every leaf that has all of these tags.
    pub fn tagged(tags: impl Into<Vec<Tag>>) -> Self {
        Self { tags: tags.into(), since: None, before: None, positions: 1..=u64::MAX }
    }

    fn has_times(&self) -> bool {
        self.since.is_some() || self.before.is_some()
    }

    fn admits(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since) && self.before.is_none_or(|before| time < before)
    }
}

impl<'a> Reader<'a> {
    /// The positions of the leaves that meet the query, in this order. They are fetched as they are needed.
    pub fn select(
        &self,
        query: Query,
        order: Order,
    ) -> Result<impl Iterator<Item = Result<u64, StoreError>> + use<'a>, StoreError> {
        let leaves = self.leaves()?;
        let span = self.span(&query, leaves)?;
        let first = *query.positions.start().max(span.start());
        let last = *query.positions.end().min(span.end());
        let query = Query { positions: first..=last, ..query };
        let mut search = Search { log: *self, order, recent_block: block_of(leaves), next_block: None, query };
        if first <= last {
            search.next_block = Some(block_of(if order == Order::Ascending { first } else { last }));
        }
        let mut found = Vec::new().into_iter();
        Ok(std::iter::from_fn(move || {
            while found.len() == 0 {
                let block = search.next_block.take()?;
                found = match search.go_on_from(block) {
                    Ok(positions) => positions.into_iter(),
                    Err(error) => return Some(Err(error)),
                };
            }
            found.next().map(Ok)
        }))
    }

    /// Returns positions that include every leaf whose time meets the query.
    fn span(&self, query: &Query, leaves: u64) -> Result<RangeInclusive<u64>, StoreError> {
        if !query.has_times() {
            return Ok(1..=leaves);
        }
        let (mut first, mut last) = (u64::MAX, 0);
        let mut include = |from, to| (first, last) = (first.min(from), last.max(to));
        let start = PERIODS.key().number(query.since.map_or(0, period_of));
        for row in self.scan_from(&PERIODS.key(), &start, Order::Ascending) {
            let row = row?;
            if query.before.is_some_and(|before| row.last_number() > period_of(before)) {
                break;
            }
            let (from, to) = serde_json::from_slice(&row.value).map_err(|_| damaged())?;
            include(from, to);
        }
        for leaf in self.leaves_at(&Vec::from_iter(positions_in(block_of(leaves)).take_while(|seq| *seq <= leaves)))? {
            if query.admits(leaf.time) {
                include(leaf.seq, leaf.seq);
            }
        }
        Ok(first..=last.min(leaves))
    }

    /// Returns each leaf of the last block that has tags, with those tags.
    fn recent(&self) -> impl Iterator<Item = Result<(u64, Vec<Tag>), StoreError>> + use<'a> {
        self.scan(&RECENT.key()).map(|row| row.map(|row| (row.last_number(), decode(&row.value))))
    }
}

/// A query that is being answered, block by block.
struct Search<'a> {
    log: Reader<'a>,
    query: Query,
    order: Order,
    /// The block of the last leaf, which is not folded yet.
    recent_block: u64,
    next_block: Option<u64>,
}

impl Search<'_> {
    /// Returns the matches in `block`, and moves on to the next block that can have any.
    fn go_on_from(&mut self, block: u64) -> Result<Vec<u64>, StoreError> {
        let mut found: Vec<u64> = positions_in(block).filter(|seq| self.query.positions.contains(seq)).collect();
        if found.is_empty() {
            return Ok(found);
        }
        let mut next_block = if self.order == Order::Ascending { Some(block + 1) } else { block.checked_sub(1) };
        if block < self.recent_block {
            for tag in &self.query.tags {
                match self.log.scan_from(&tag.blocks(), &tag.blocks().number(block), self.order).next().transpose()? {
                    Some(row) if row.last_number() == block => {
                        found.retain(|seq| row.value.binary_search(&offset_of(*seq)).is_ok());
                    }
                    // No block before this tag's next one can match, so the search leaps there.
                    later => {
                        let at_the_end = (self.order == Order::Ascending).then_some(self.recent_block);
                        next_block = later.map(|row| row.last_number()).or(at_the_end);
                        found.clear();
                        break;
                    }
                }
            }
        } else if !self.query.tags.is_empty() {
            let recent: BTreeMap<_, _> = self.log.recent().collect::<Result<_, _>>()?;
            found
                .retain(|seq| recent.get(seq).is_some_and(|tags| self.query.tags.iter().all(|tag| tags.contains(tag))));
        }
        if self.query.has_times() {
            let in_time = self.log.leaves_at(&found)?.into_iter().filter(|leaf| self.query.admits(leaf.time));
            found = in_time.map(|leaf| leaf.seq).collect();
        }
        if self.order == Order::Descending {
            found.reverse();
        }
        self.next_block = next_block;
        Ok(found)
    }
}

impl Writer<'_> {
    /// Gives the leaf that is being indexed all of its tags.
    pub fn tag(&self, seq: u64, tags: &[Tag]) -> Result<(), StoreError> {
        if tags.is_empty() { Ok(()) } else { self.put(&RECENT.key().number(seq), &encode(tags)) }
    }

    /// Takes these tags from the leaves at these positions, where they have them.
    pub fn untag(&self, leaves: &[(u64, Vec<Tag>)]) -> Result<(), StoreError> {
        let recent_keys: Vec<_> = leaves.iter().map(|(seq, _)| RECENT.key().number(*seq)).collect();
        let mut folded = BTreeMap::<(Tag, u64), Vec<u8>>::new();
        for (((seq, gone), key), recent) in leaves.iter().zip(&recent_keys).zip(self.get_all(&recent_keys)?) {
            if let Some(recent) = recent {
                let mut tags = decode(&recent);
                tags.retain(|tag| !gone.contains(tag));
                self.replace(key, &encode(&tags))?;
            } else {
                gone.iter().for_each(|tag| folded.entry((*tag, block_of(*seq))).or_default().push(offset_of(*seq)));
            }
        }
        let keys: Vec<_> = folded.keys().map(|(tag, block)| tag.blocks().number(*block)).collect();
        for ((key, gone), offsets) in keys.iter().zip(folded.values()).zip(self.get_all(&keys)?) {
            if let Some(mut offsets) = offsets {
                offsets.retain(|offset| !gone.contains(offset));
                self.replace(key, &offsets)?;
            }
        }
        Ok(())
    }

    /// If the leaf at `seq` starts a block, folds the block before it. Call this for every leaf, before its tags.
    pub(super) fn fold_before(&self, seq: u64) -> Result<(), StoreError> {
        let Some(block) = block_of(seq).checked_sub(1).filter(|_| offset_of(seq) == 0) else { return Ok(()) };
        let mut tagged = BTreeMap::<Tag, Vec<u8>>::new();
        // A damaged row must not stop the log from growing. An audit finds that its tags are missing.
        for row in self.recent().filter(|row| !matches!(row, Err(StoreError::DamagedIndex(_)))) {
            let (seq, tags) = row?;
            for tag in tags {
                let offsets = tagged.entry(tag).or_default();
                if offsets.last() != Some(&offset_of(seq)) {
                    offsets.push(offset_of(seq));
                }
            }
        }
        self.delete(&RECENT.key())?;
        for (tag, offsets) in tagged {
            self.put(&tag.blocks().number(block), &offsets)?;
        }
        let (transaction, table) = self.index;
        transaction.settle(table, block)?;

        let mut periods = BTreeMap::new();
        let seqs = Vec::from_iter(positions_in(block));
        for (seq, row) in seqs.iter().zip(self.numbered_rows([Table::Leaves], &seqs)?) {
            if let Ok((leaf, _)) = Leaf::from_row(*seq, &row.unwrap_or_default()) {
                periods.entry(period_of(leaf.time)).or_insert((leaf.seq, 0)).1 = leaf.seq;
            }
        }
        for (period, (first, last)) in periods {
            let key = PERIODS.key().number(period);
            let first = match self.get_json::<(u64, u64)>(&key) {
                Err(StoreError::DamagedIndex(_)) => 1,
                earlier => earlier?.map_or(first, |(first, _)| first),
            };
            self.put_json(&key, &(first, last))?;
        }
        Ok(())
    }

    /// Removes the row first, because a put alone may leave the old value in the database's files.
    fn replace(&self, key: &Key, value: &[u8]) -> Result<(), StoreError> {
        self.remove(key)?;
        if value.is_empty() { Ok(()) } else { self.put(key, value) }
    }
}

fn encode(tags: &[Tag]) -> Vec<u8> {
    tags.iter().flat_map(|tag| tag.0).collect()
}

fn decode(row: &[u8]) -> Vec<Tag> {
    row.as_chunks().0.iter().copied().map(Tag).collect()
}

fn block_of(seq: u64) -> u64 {
    seq.saturating_sub(1) / BLOCK
}

fn offset_of(seq: u64) -> u8 {
    (seq.saturating_sub(1) % BLOCK) as u8
}

fn positions_in(block: u64) -> RangeInclusive<u64> {
    let before = block.saturating_mul(BLOCK);
    before.saturating_add(1)..=before.saturating_add(BLOCK)
}

/// Times before 1970 all fall in the first period.
fn period_of(time: Timestamp) -> u64 {
    u64::try_from(time.unix()).unwrap_or(0) / PERIOD_SECONDS
}

fn damaged() -> StoreError {
    StoreError::DamagedIndex("the index of times".into())
}
