//! Keeps the newest rows with random keys together, and moves them to their places in sorted batches.
//!
//! A commit rewrites every page that it touches, and a random key touches a page of its own in a large table. So a new
//! row of the [`SCATTERED`] spaces is stored in a small stage, under its key with two [`MARK`]s in front. With each
//! block of leaves, one slice of each stage loses a mark, and the rows of a slice share the pages that they land on.
//! Nothing outside the SQLite backend sees the marks.

use std::borrow::Cow;

use crate::{Key, Order, PAGE_BYTES, Row, Table};

/// The index spaces of ids, tags and retry keys, in which every key goes on with a digest.
const SCATTERED: [&[u8]; 3] = [b"i\0", b"t\0", b"once\0"];
/// No space's name starts with this byte, and no range of keys reaches past it.
const MARK: u8 = 0xff;
/// The number of slices in the stage with one mark, and in that with two. A row stays for at most that many blocks.
const SLICES: [u64; 2] = [256, 8];

/// The keys with `from <= key < to`.
pub(super) type Range = (Vec<u8>, Vec<u8>);

/// Returns how many marks a new row with this key gets. An older row has as many or fewer.
pub(super) fn marks_of(table: Table, key: &[u8]) -> usize {
    if is_index(table) && SCATTERED.iter().any(|space| key.starts_with(space)) { SLICES.len() } else { 0 }
}

/// Returns the most marks that a row with `from <= key < to` can have.
pub(super) fn marks_within(table: Table, from: &[u8], to: &[u8]) -> usize {
    let overlaps = |space: &&[u8]| *space < to && (from < *space || from.starts_with(space));
    if is_index(table) && SCATTERED.iter().any(overlaps) { SLICES.len() } else { 0 }
}

fn is_index(table: Table) -> bool {
    matches!(table, Table::Index | Table::OtherIndex)
}

pub(super) fn marked(marks: usize, key: &[u8]) -> Cow<'_, [u8]> {
    if marks == 0 { key.into() } else { [&[MARK; SLICES.len()][..marks], key].concat().into() }
}

/// Returns the stored keys that lose a mark with this block.
pub(super) fn slices_due(table: Table, block: u64) -> impl Iterator<Item = Range> {
    (1..).zip(SLICES).flat_map(move |(marks, slices)| {
        let width = 256 / slices;
        let first = block % slices * width;
        SCATTERED.map(|space| {
            let starting_with = |byte: u64| Key { table, bytes: marked(marks, space).into() }.bytes(&[byte as u8]);
            (starting_with(first).bytes, starting_with(first + width - 1).prefix_end())
        })
    })
}

/// Returns one page of the rows in `range`, from every stage up to `most_marks`. `scan` reads a page of stored rows.
pub(super) fn merged_page<E>(
    most_marks: usize,
    (mut from, mut to): Range,
    order: Order,
    limit: usize,
    scan: impl Fn(&[u8], &[u8]) -> Result<Vec<Row>, E>,
) -> Result<Vec<Row>, E> {
    let mut rows = Vec::new();
    for marks in (0..=most_marks).rev() {
        let mut page = scan(&marked(marks, &from), &marked(marks, &to))?;
        for row in &mut page {
            row.key.drain(..marks.min(row.key.len()));
        }
        // What this stage holds beyond a full page is unknown, so the merged page must end there too.
        let is_full = page.len() == limit || page.iter().map(|row| row.value.len()).sum::<usize>() >= PAGE_BYTES;
        match (page.last().filter(|_| is_full), order) {
            (Some(last), Order::Ascending) => to = crate::key::successor(&last.key),
            (Some(last), Order::Descending) => from.clone_from(&last.key),
            (None, _) => {}
        }
        if marks == 0 && rows.is_empty() {
            return Ok(page);
        }
        rows.append(&mut page);
    }
    rows.retain(|row| from <= row.key && row.key < to);
    // The sort is stable, so of two rows with one key the newer one is first, and stays.
    rows.sort_by(|a, b| if order == Order::Ascending { a.key.cmp(&b.key) } else { b.key.cmp(&a.key) });
    rows.dedup_by(|a, b| a.key == b.key);
    rows.truncate(limit);
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::{Scratch, rows};

    #[test]
    fn a_table_with_stages_behaves_as_a_sorted_map() {
        let table = Table::Index;
        let stored = Scratch::new().unwrap().begin().unwrap();
        let mut model = BTreeMap::<Vec<u8>, Vec<u8>>::new();
        let mut dice = fastrand::Rng::with_seed(1);
        for block in 0..600 {
            let mut keys = std::iter::repeat_with(|| {
                let space = [&b"h\0"[..], b"i\0", b"once\0", b"once_reused\0", b"t\0"][dice.usize(..5)];
                [space, &[dice.u8(..), dice.u8(..2)]].concat()
            });
            let mut key = || keys.next().unwrap();
            for _ in 0..20 {
                let (key, value) = (key(), Vec::from(u64::to_be_bytes(block)));
                stored.put(table, &key, &value).unwrap();
                model.insert(key, value);
            }
            let gone = key();
            stored.remove(table, &gone).unwrap();
            model.remove(&gone);
            let gone = Key { table, bytes: key().split_last().unwrap().1.into() };
            stored.delete(table, &gone.bytes, &gone.prefix_end()).unwrap();
            model.retain(|key, _| !key.starts_with(&gone.bytes));
            stored.settle(table, block).unwrap();

            let mut ends = [key(), key()];
            ends.sort();
            let [from, to] = ends;
            assert_eq!(stored.get(table, &from).unwrap().as_ref(), model.get(&from));
            let mut wanted = Vec::from_iter(model.range(from.clone()..to.clone()));
            for order in [Order::Ascending, Order::Descending] {
                let found = rows::scan_unchecked(&*stored, table, from.clone(), to.clone(), order);
                let found = Vec::from_iter(found.map(Result::unwrap));
                assert_eq!(Vec::from_iter(found.iter().map(|row| (&row.key, &row.value))), wanted);
                wanted.reverse();
            }
        }
        let staged = || stored.scan(table, &[MARK], &[MARK; 3], Order::Ascending, 1).unwrap().len();
        assert_eq!(staged(), 1);
        (0..SLICES.iter().sum()).for_each(|block| stored.settle(table, block).unwrap());
        assert_eq!(staged(), 0);
    }
}
