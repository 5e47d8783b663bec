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

/// Has a row for each verdict on a record of this log, keyed by the record's position and then the verdict's.
const ABOUT: Space = Space::index("about");

const IS_OWN: u8 = 1;
const CONTRADICTS: u8 = 2;
const IS_REPEAT: u8 = 4;

/// Writes the rows of the verdict in `record`. Its entries must be in the index already.
pub(super) fn index(log: &Writer<'_>, record: &Record, citation: &Citation) -> Result<()> {
    for subject in citation.facts.subjects.as_slice() {
        // A rebuild must give the same row, so a record that entered the log after the verdict is ignored.
        let judged = super::halves::position(log, subject.record)?.filter(|position| *position < record.seq);
        if let Some(judged) = judged {
            log.put(&ABOUT.key().number(judged).number(record.seq), &[])?;
        }
        let entry = entry_at(log, &subject.peer, record.seq)?;
        if !entry.is_decided() {
            continue;
        }
        let work = match judged {
            Some(position) => Work { position, time: Some(log.entry(position)?.time) },
            None => Work { position: record.seq, time: Some(record.time) },
        };
        let is_backlog = timeline::last_standing(log, &subject.peer)?.is_backlog(work, record.time);
        if is_backlog && entry.feeds_rule() {
            log.delete(&unspent_key(&subject.peer, &entry))?;
        }
        let mut verdict = Decided { sealed: Some(record.time), work, ..Decided::from(&entry) };
        verdict.is_repeat = is_repeat(log, &subject.peer, &verdict)?;
        log.put(&key(if is_backlog { BACKLOG } else { DECIDED }, &subject.peer, record.seq), &encode(&verdict))?;
    }
    Ok(())
}

/// Returns the positions of the verdicts on the record at `judged`, in log order, whether or not they are counted.
pub(crate) fn verdicts_about<'a>(log: &Reader<'a>, judged: u64) -> impl Iterator<Item = Result<u64>> + use<'a> {
    log.scan(&ABOUT.key().number(judged)).map(|row| Ok(row?.last_number()))
}

/// Whether an earlier verdict that stands says what `verdict` says, and is by the same referee.
fn is_repeat(log: &Reader<'_>, peer: &str, verdict: &Decided) -> Result<bool> {
    let said = |verdict: &Decided| (verdict.is_own, verdict.contradiction.is_some());
    for position in verdicts_about(log, verdict.work.position) {
        let position = position?;
        if position >= verdict.position {
            break;
        }
        let Some(earlier) = find(log, peer, position)?.filter(|earlier| !earlier.is_repeat) else { continue };
        // The node is one referee, whichever of its keys it judged with.
        if said(&earlier) == said(verdict) && (verdict.is_own || earlier.referee_key == verdict.referee_key) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn find(log: &Reader<'_>, peer: &str, position: u64) -> Result<Option<Decided>> {
    for space in [DECIDED, BACKLOG] {
        if let Some(row) = log.last(&key(space, peer, position))? {
            return decode(&row, log.identity().key).map(Some).ok_or_else(|| damaged("a verdict"));
        }
    }
    Ok(None)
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

/// A row is a byte of flags, the time of the verdict's record, the work's position and time, the referee's key unless
/// the node was the referee, and the verdict's id if the verdict contradicts the peer.
fn encode(verdict: &Decided) -> Vec<u8> {
    let seconds = |time: Option<Timestamp>| time.map_or(0, Timestamp::unix).to_be_bytes();
    let is_own = if verdict.is_own { IS_OWN } else { 0 };
    let is_repeat = if verdict.is_repeat { IS_REPEAT } else { 0 };
    let mut row = vec![is_own | is_repeat | verdict.contradiction.map_or(0, |_| CONTRADICTS)];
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
    let is_repeat = flags & IS_REPEAT != 0;
    Some(Decided {
        position: row.last_number(),
        time,
        sealed: Some(sealed),
        referee_key,
        is_own,
        contradiction,
        work,
        is_repeat,
    })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

fn take_time(bytes: &mut &[u8]) -> Option<Timestamp> {
    Timestamp::from_unix(i64::from_be_bytes(take(bytes)?)).ok()
}
