//! The compact rows that the rule's window reads: one for each verdict that corroborates or contradicts a peer.

use hindlog_history::{Citation, Decided, Work};
use hindlog_store::{Key, Order, Reader, Record, Row, Space, Writer};
use hindlog_wire::{Digest, PublicKey, Timestamp};

use super::rows::{damaged, entry_at, unspent_key};
use super::timeline;
use crate::Result;

/// Maps a peer and a position to a [`Decided`] verdict that feeds the rule.
pub(super) const DECIDED: Space = Space::index("dec");
/// Like [`DECIDED`], for a verdict on work from before the peer's last block ended.
pub(super) const BACKLOG: Space = Space::index("late");

const IS_OWN: u8 = 1;
const CONTRADICTS: u8 = 2;

/// Writes the rows of the verdict in `record`. Its entries must be in the index already.
pub(super) fn index(log: &Writer<'_>, record: &Record, citation: &Citation) -> Result<()> {
    for subject in citation.facts.subjects.as_slice() {
        let entry = entry_at(log, &subject.peer, record.seq)?;
        if !entry.is_decided() {
            continue;
        }
        // A rebuild must give the same row, so a record that entered the log after the verdict is ignored.
        let work = match log.position(subject.record)?.filter(|position| *position < record.seq) {
            Some(position) => Work { position, time: Some(log.entry(position)?.time) },
            None => Work { position: record.seq, time: Some(record.time) },
        };
        let is_backlog = timeline::last_standing(log, &subject.peer)?.is_backlog(work, record.time);
        if is_backlog && entry.feeds_rule() {
            log.delete(&unspent_key(&subject.peer, &entry))?;
        }
        let verdict = Decided { sealed: Some(record.time), work, ..Decided::from(&entry) };
        log.put(&key(if is_backlog { BACKLOG } else { DECIDED }, &subject.peer, record.seq), &encode(&verdict))?;
    }
    Ok(())
}

/// Takes the verdict at `position` out of the peer's window.
pub(super) fn remove(log: &Writer<'_>, peer: &str, position: u64) -> Result<()> {
    [DECIDED, BACKLOG].into_iter().try_for_each(|space| Ok(log.delete(&key(space, peer, position))?))
}

/// Returns the verdicts on `peer` in one of the two spaces, in `order`. They are fetched as they are needed.
pub(super) fn scan<'a>(
    log: &Reader<'a>,
    space: Space,
    peer: &str,
    order: Order,
) -> impl Iterator<Item = Result<Decided>> + use<'a> {
    let own_key = log.identity().key;
    let of_peer = space.key().text(peer);
    log.scan_from(&of_peer, &of_peer, order).map(move |row| decode(&row?, own_key).ok_or_else(|| damaged("a verdict")))
}

fn key(space: Space, peer: &str, position: u64) -> Key {
    space.key().text(peer).number(position)
}

/// A row is a byte of flags, the time of the verdict's record, the work's position and time, the referee's key unless the node was
/// the referee, and the verdict's id if the verdict contradicts the peer.
fn encode(verdict: &Decided) -> Vec<u8> {
    let seconds = |time: Option<Timestamp>| time.map_or(0, Timestamp::unix).to_be_bytes();
    let is_own = if verdict.is_own { IS_OWN } else { 0 };
    let mut row = vec![is_own | verdict.contradiction.map_or(0, |_| CONTRADICTS)];
    row.extend(seconds(verdict.sealed));
    row.extend(verdict.work.position.to_be_bytes());
    row.extend(seconds(verdict.work.time));
    if !verdict.is_own {
        row.extend(verdict.referee_key.as_bytes());
    }
    if let Some(id) = verdict.contradiction {
        row.extend(id.as_bytes());
    }
    row
}

fn decode(row: &Row, own_key: PublicKey) -> Option<Decided> {
    let rest = &mut row.value.as_slice();
    let [flags] = take(rest)?;
    let is_own = flags & IS_OWN != 0;
    let sealed = take_time(rest)?;
    let work = Work { position: u64::from_be_bytes(take(rest)?), time: Some(take_time(rest)?) };
    let referee_key = if is_own { own_key } else { PublicKey::from_bytes(take(rest)?) };
    let contradiction = if flags & CONTRADICTS != 0 { Some(Digest::from_bytes(take(rest)?)) } else { None };
    // A record of a verdict states the minute in which it was sealed.
    let time = Some(sealed.floor_minute());
    Some(Decided { position: row.last_number(), time, sealed: Some(sealed), referee_key, is_own, contradiction, work })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

fn take_time(bytes: &mut &[u8]) -> Option<Timestamp> {
    Timestamp::from_unix(i64::from_be_bytes(take(bytes)?)).ok()
}
