//! Blocks and undos in the order they were sealed.

use hindlog_history::{Block, Change, ChoiceKind, Opening, SealedChoice, Standing};
use hindlog_store::{Order, Reader, Record, Row, Space, StoreError, Writer};
use hindlog_wire::{Digest, Timestamp, tokens};

use super::EndedBy;
use super::facts::own_choice;
use super::indexing::drop_unspent;
use super::reasons::kept_reason;
use super::rows::{CHOICES, damaged, opening};
use crate::Result;
use crate::private::Private;

/// Maps a peer and the position of one of its routing choices to the choice's time, whether the choice changed
/// routing, and the peer's [`Standing`] after it.
const BY_PEER: Space = Space::index("standing");

type StandingRow = (Timestamp, bool, Standing);

/// One sealed routing choice: a block, an undo, or a firing of the rule for a peer that was blocked already.
#[derive(Clone, Debug)]
pub(crate) struct PastChoice {
    /// The record's id.
    pub record: Digest,
    /// The record's position.
    pub seq: u64,
    /// When the choice was sealed.
    pub time: Timestamp,
    /// Who made the choice.
    pub by: Author,
    /// What the record says in clear.
    pub choice: SealedChoice,
    /// The peer and the verdicts, unless the salt is lost.
    pub opening: Option<Opening>,
    /// The operator's reason, unless none was given or it was erased.
    pub reason: Option<String>,
}

pub(super) fn index(log: &Writer<'_>, record: &Record, choice: &SealedChoice, private: &Private) -> Result<()> {
    let Some(Opening { peer, .. }) = opening(record, private) else { return Ok(()) };
    if choice.change == Some(Change::Unblock) {
        // The rule never uses these contradictions again, and must not have to read past them at every verdict.
        drop_unspent(log, &peer, record.seq)?;
    }
    let mut standing = last_standing(log, &peer)?;
    standing.apply(record.seq, record.time, choice);
    let row: StandingRow = (record.time, choice.change.is_some(), standing);
    Ok(log.put_json(&BY_PEER.key().text(&peer).number(record.seq), &row)?)
}

/// Reads the routing choice at `seq`.
pub(super) fn load(log: &Reader<'_>, seq: u64) -> Result<PastChoice> {
    let record = log.record(seq)?;
    let private = Private::load(log, seq)?;
    let choice = own_choice(&record).ok_or_else(|| damaged("a block"))?;
    Ok(PastChoice {
        record: record.id,
        seq,
        time: record.time,
        by: Author::of(&choice),
        choice,
        opening: opening(&record, &private),
        reason: kept_reason(&private),
    })
}

/// Returns the routing choices after the position `seq`, in log order.
pub(crate) fn choices_after<'a>(log: &'a Reader<'_>, seq: u64) -> impl Iterator<Item = Result<PastChoice>> + 'a {
    let rows = log.scan_from(&CHOICES.key(), &CHOICES.key().number(seq + 1), Order::Ascending);
    rows.map(|row| load(log, row?.last_number()))
}

/// Returns the blocks and undos of exactly this spelling, in log order.
pub(super) fn changes_of(log: &Reader<'_>, peer: &str) -> Result<Vec<PastChoice>> {
    let mut changes = Vec::new();
    for row in log.scan(&BY_PEER.key().text(peer)) {
        let row = row?;
        if let (_, true, _) = decode(&row.value)? {
            changes.push(load(log, row.last_number())?);
        }
    }
    Ok(changes)
}

/// A block or an undo, as its index row has it.
pub(super) struct Changed {
    pub time: Timestamp,
    /// The block, or `None` for an undo.
    pub block: Option<Block>,
}

/// Returns the blocks and undos of exactly this spelling in this order, beginning at the position `from`.
pub(super) fn changed<'a>(
    log: &Reader<'a>,
    peer: &str,
    from: u64,
    order: Order,
) -> impl Iterator<Item = Result<Changed>> + use<'a> {
    let of_peer = BY_PEER.key().text(peer);
    let read = |row: Result<Row, StoreError>| {
        let (time, is_change, standing) = decode(&row?.value)?;
        Ok(is_change.then_some(Changed { time, block: standing.block.map(|(block, _)| block) }))
    };
    log.scan_from(&of_peer, &of_peer.clone().number(from), order).map(read).filter_map(Result::transpose)
}

/// Returns how and when a block ended as of `now`, given the time of the peer's next change and whether that is an undo.
pub(super) fn end_of(
    until: Option<Timestamp>,
    next: Option<(Timestamp, bool)>,
    now: Timestamp,
) -> Option<(EndedBy, Timestamp)> {
    match (until.filter(|until| *until <= next.map_or(now, |(time, _)| time)), next) {
        (Some(lapse), _) => Some((EndedBy::Lapse, lapse)),
        (None, Some((time, true))) => Some((EndedBy::Undo, time)),
        (None, Some((time, false))) => Some((EndedBy::Block, time)),
        (None, None) => None,
    }
}

/// Returns the positions of the routing choices before `before`, newest first: all, or those of exactly one spelling.
pub(super) fn positions<'a>(
    log: &Reader<'a>,
    peer: Option<&str>,
    before: Option<u64>,
) -> impl Iterator<Item = Result<u64>> + use<'a> {
    let all = peer.map_or_else(|| CHOICES.key(), |peer| BY_PEER.key().text(peer));
    let newest = all.clone().number(before.map_or(u64::MAX, |before| before.saturating_sub(1)));
    log.scan_from(&all, &newest, Order::Descending).map(|row| Ok(row?.last_number()))
}

/// Returns the peer's routing state after the last of its choices that has been indexed.
pub(super) fn last_standing(log: &Reader<'_>, peer: &str) -> Result<Standing> {
    let Some(row) = log.last(&BY_PEER.key().text(peer))? else { return Ok(Standing::default()) };
    Ok(decode(&row.value)?.2)
}

/// Returns the peer's routing state as it was at `time`.
pub(super) fn standing_at(log: &Reader<'_>, peer: &str, time: Timestamp) -> Result<Standing> {
    let of_peer = BY_PEER.key().text(peer);
    for row in log.scan_from(&of_peer, &of_peer, Order::Descending) {
        let (sealed, _, standing) = decode(&row?.value)?;
        if sealed <= time {
            return Ok(standing);
        }
    }
    Ok(Standing::default())
}

fn decode(row: &[u8]) -> Result<StandingRow> {
    serde_json::from_slice(row).map_err(|_| damaged("a block"))
}

tokens! {
    /// Who made a routing choice.
    Author {
        /// The stop-routing rule.
        Rule = "rule",
        /// This node's operator, by hand.
        Operator = "operator",
        /// Someone else, on the host. This node only observed the change.
        Host = "host",
    }
}

impl Author {
    fn of(choice: &SealedChoice) -> Self {
        match (choice.kind, &choice.firing) {
            (ChoiceKind::Observed, _) => Self::Host,
            (_, Some(_)) => Self::Rule,
            (_, None) => Self::Operator,
        }
    }
}
