//! Checks a ledger's lines in batches, so that memory stays bounded and threads can share the work.

use hindlog_evidence_layer::ledger::{CheckedLine, LedgerCheck, Line};

use super::successors::Successors;

const BATCH_BYTES: usize = 1 << 20;
/// A short line still costs the memory of its findings, so every line counts as at least this long.
const MIN_LINE_COST: usize = 256;

/// Receives each line that passes its own checks.
pub(super) type Keep<'a, E> = &'a mut dyn FnMut(Line) -> Result<(), E>;

/// Passes every line through `check`. With `keep`, it stops at the first line that fails.
pub(super) fn check_lines<E>(
    check: &mut LedgerCheck,
    mut lines: impl Iterator<Item = Result<Vec<u8>, E>>,
    mut keep: Option<Keep<'_, E>>,
    mut successors: Option<&mut Successors>,
) -> Result<(), E> {
    let check_one = if keep.is_some() { CheckedLine::keeping } else { CheckedLine::new };
    let mut unchecked = next_batch(&mut lines)?;
    let mut checked: Vec<CheckedLine> = Vec::new();
    while !(unchecked.is_empty() && checked.is_empty()) {
        if let Some(successors) = &mut successors {
            for line in &unchecked {
                successors.follow(line, check);
            }
        }
        let (next_checked, next_unchecked) = check_batch_during(unchecked, check_one, || {
            for line in checked {
                match (check.push(line), &mut keep) {
                    (Some(line), Some(keep)) => keep(line)?,
                    // The caller discards everything after a bad line, so the rest is not read.
                    (None, Some(_)) => return Ok(None),
                    (_, None) => {}
                }
            }
            next_batch(&mut lines).map(Some)
        });
        let Some(next_unchecked) = next_unchecked? else { break };
        unchecked = next_unchecked;
        checked = next_checked;
    }
    Ok(())
}

/// Checks `batch` on every core while this thread runs `other_work`.
#[cfg(feature = "threads")]
fn check_batch_during<T>(
    batch: Vec<Vec<u8>>,
    check_one: fn(Vec<u8>) -> CheckedLine,
    other_work: impl FnOnce() -> T,
) -> (Vec<CheckedLine>, T) {
    use rayon::prelude::*;

    let mut checked = Vec::new();
    let result = rayon::in_place_scope(|scope| {
        scope.spawn(|_| batch.into_par_iter().map(check_one).collect_into_vec(&mut checked));
        other_work()
    });
    (checked, result)
}

/// Checks `batch`, and then runs `other_work`.
#[cfg(not(feature = "threads"))]
fn check_batch_during<T>(
    batch: Vec<Vec<u8>>,
    check_one: fn(Vec<u8>) -> CheckedLine,
    other_work: impl FnOnce() -> T,
) -> (Vec<CheckedLine>, T) {
    (batch.into_iter().map(check_one).collect(), other_work())
}

fn next_batch<E>(lines: &mut impl Iterator<Item = Result<Vec<u8>, E>>) -> Result<Vec<Vec<u8>>, E> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while bytes < BATCH_BYTES {
        let Some(line) = lines.next().transpose()? else { break };
        bytes += line.len().max(MIN_LINE_COST);
        batch.push(line);
    }
    Ok(batch)
}
