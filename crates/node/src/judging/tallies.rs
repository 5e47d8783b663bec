//! Running numbers of each peer's verdicts, in all and over time, so that reading them costs the same in any log.
//!
//! Trust in a referee can be withdrawn at any time, so the rows keep each referee's numbers apart.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_history::{Bucket, Counts, Entry, Heading, Index, Source, Tally};
use hindlog_page::view::{Bar, ChartRange};
use hindlog_store::{Key, Order, Reader, Space, Writer};
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::{Deserialize, Serialize};

use super::BriefCounts;
use super::rows::{Rows, damaged};
use crate::{Node, Result};

/// Maps a peer to its [`Totals`].
const TOTALS: Space = Space::index("total");
/// Maps a peer, one of the [`STEPS`] and a period of that length to a [`Period`].
const PERIODS: Space = Space::index("tally");
/// Has a row for each verdict, keyed by a peer, the referee's number, the heading and the verdict's position.
const LISTED: Space = Space::index("under");
/// Maps a peer and the digest of a [`Kind`] to that kind and its number of verdicts, unless the number is 0.
const KINDS: Space = Space::index("kind");
/// A minute, an hour and a day, in seconds.
const STEPS: [i64; 3] = [60, 3600, 86_400];

/// Each referee's verdicts on one peer, in the order of their first ones. A referee's number is its place here.
type Totals = Vec<(PublicKey, Tally)>;
/// The position of a period's last verdict, and the verdicts of each referee by its number.
type Period = (u64, BTreeMap<usize, Tally>);

/// The fields by which `counts` groups the verdicts that the gates admitted.
#[derive(Serialize, Deserialize)]
struct Kind {
    /// The referee's number.
    referee: usize,
    source: Source,
    bucket: Bucket,
    model: Option<String>,
}

/// Counts an entry under its heading.
pub(super) fn add(log: &Writer<'_>, peer: &str, entry: &Entry) -> Result<()> {
    let referee = adjust(log, peer, entry, 1)?;
    Ok(log.put(&listed(peer, referee, Heading::of(entry)).number(entry.position), &[])?)
}

/// Undoes [`add`].
pub(super) fn remove(log: &Writer<'_>, peer: &str, entry: &Entry) -> Result<()> {
    let referee = adjust(log, peer, entry, -1)?;
    Ok(log.remove(&listed(peer, referee, Heading::of(entry)).number(entry.position))?)
}

/// Changes every number that holds the entry, and returns the referee's number.
fn adjust(log: &Writer<'_>, peer: &str, entry: &Entry, by: i64) -> Result<usize> {
    let heading = Heading::of(entry);
    let change = |tally: &mut Tally| tally[heading] = tally[heading].saturating_add_signed(by);
    let mut totals = totals(log, peer)?;
    let referee = totals.iter().position(|(key, _)| *key == entry.referee_key).unwrap_or(totals.len());
    if referee == totals.len() {
        totals.push((entry.referee_key, Tally::default()));
    }
    change(&mut totals[referee].1);
    log.put_json(&TOTALS.key().text(peer), &totals)?;
    if let Ok(bucket) = entry.outcome {
        adjust_kind(log, peer, &Kind { referee, source: entry.source, bucket, model: entry.model.clone() }, by)?;
    }
    let Some(time) = entry.time else { return Ok(referee) };
    for step in STEPS {
        let row = periods(peer, step).number(period_of(time, step));
        let (last, mut tallies): Period = log.get_json(&row)?.unwrap_or_default();
        change(tallies.entry(referee).or_default());
        log.put_json(&row, &(last.max(entry.position), tallies))?;
    }
    Ok(referee)
}

fn adjust_kind(log: &Writer<'_>, peer: &str, kind: &Kind, by: i64) -> Result<()> {
    let row = KINDS.key().text(peer).digest(Digest::of(serde_json::to_vec(kind).map_err(|_| damaged("a count"))?));
    match log.get_json::<(Kind, u64)>(&row)?.map_or(0, |(_, number)| number).saturating_add_signed(by) {
        0 => Ok(log.remove(&row)?),
        number => Ok(log.put_json(&row, &(kind, number))?),
    }
}

fn totals(log: &Reader<'_>, peer: &str) -> Result<Totals> {
    Ok(log.get_json(&TOTALS.key().text(peer))?.unwrap_or_default())
}

fn periods(peer: &str, step: i64) -> Key {
    PERIODS.key().text(peer).number(step.cast_unsigned())
}

/// Every time before 1970 is in the first period.
fn period_of(time: Timestamp, step: i64) -> u64 {
    (time.unix() / step).try_into().unwrap_or(0)
}

fn listed(peer: &str, referee: usize, heading: Heading) -> Key {
    LISTED.key().text(peer).number(referee as u64).bytes(&[heading as u8])
}

/// One peer's numbers, under the referees that are trusted today.
pub(super) struct Tallies<'a> {
    log: Reader<'a>,
    peer: &'a str,
    /// Each referee's verdicts by its number, and whether the referee is trusted.
    referees: Vec<(Tally, bool)>,
}

impl<'a> Tallies<'a> {
    pub fn of(log: &Reader<'a>, peer: &'a str) -> Result<Self> {
        let rows = Rows::for_indexing(log);
        let referees = totals(log, peer)?.into_iter().map(|(key, tally)| Ok((tally, rows.trusts(&key)?)));
        Ok(Self { log: *log, peer, referees: referees.collect::<Result<_>>()? })
    }

    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        for (tally, is_trusted) in &self.referees {
            total.add(tally, *is_trusted);
        }
        total
    }

    /// Adds the verdicts that are counted today.
    fn add_to(&self, counts: &mut BriefCounts) -> Result<()> {
        for row in self.log.scan_json::<(Kind, usize)>(&KINDS.key().text(self.peer)) {
            let (Kind { referee, source, bucket, model }, number) = row?;
            if self.referees.get(referee).ok_or_else(|| damaged("a count"))?.1 {
                counts.add(self.peer, source, model.as_deref(), bucket, number);
            }
        }
        Ok(())
    }

    /// The bars of a chart that begins at `start`.
    pub fn bars(&self, range: ChartRange, start: Timestamp) -> Result<Vec<Bar>> {
        let mut bars = vec![Bar::default(); range.bars()];
        let all = periods(self.peer, range.step());
        let first = period_of(start, range.step());
        for row in self.log.scan_from(&all, &all.clone().number(first), Order::Ascending) {
            let row = row?;
            let Some(bar) = bars.get_mut((row.last_number() - first) as usize) else { break };
            let (last, tallies): Period = serde_json::from_slice(&row.value).map_err(|_| damaged("a count"))?;
            bar.last = last;
            for (referee, tally) in tallies {
                bar.tally.add(&tally, self.referees.get(referee).ok_or_else(|| damaged("a count"))?.1);
            }
        }
        Ok(bars)
    }

    /// The positions of the last `most` verdicts under `wanted` that lie before `before`, newest first.
    pub fn positions(&self, wanted: Heading, before: Option<u64>, most: usize) -> Result<Vec<u64>> {
        let newest = before.map_or(u64::MAX, |before| before.saturating_sub(1));
        let mut positions = Vec::new();
        for (referee, (tally, is_trusted)) in self.referees.iter().enumerate() {
            for &heading in Heading::ALL {
                if tally[heading] == 0 || heading.under_trust(*is_trusted) != wanted {
                    continue;
                }
                let all = listed(self.peer, referee, heading);
                for row in self.log.scan_from(&all, &all.clone().number(newest), Order::Descending).take(most) {
                    positions.push(row?.last_number());
                }
            }
        }
        positions.sort_unstable_by(|a, b| b.cmp(a));
        positions.truncate(most);
        Ok(positions)
    }
}

impl Node {
    /// The numbers of [`Node::counts`] for all time. Of the verdicts themselves, it reads only those that are left out.
    pub(super) fn brief_counts(&self, log: &Reader<'_>, peers: &BTreeSet<String>) -> Result<BriefCounts> {
        let rows = &self.rows(log);
        let tallies: Vec<_> = peers.iter().map(|peer| Tallies::of(log, peer)).collect::<Result<_>>()?;
        let mut left_out = Vec::new();
        for of_peer in &tallies {
            let entry = move |seq| rows.entry(of_peer.peer, seq)?.ok_or_else(|| damaged("a verdict"));
            left_out
                .push((of_peer.peer, of_peer.positions(Heading::NotCounted, None, usize::MAX)?.into_iter().map(entry)));
        }
        let mut counts = BriefCounts::from(&Counts::of_entries(rows, left_out, Default::default(), log.leaves()?)?);
        tallies.iter().try_for_each(|of_peer| of_peer.add_to(&mut counts))?;
        Ok(counts)
    }

    /// The numbers that [`Node::counts`] gives for every peer and all time. The cost depends on the number of peers, and
    /// not on that of verdicts.
    pub fn tallies(&self) -> Result<BTreeMap<String, Tally>> {
        self.read(|log| {
            let mut tallies = BTreeMap::new();
            for peer in self.rows(log).judged_peers()? {
                let total = Tallies::of(log, &peer)?.total();
                tallies.insert(peer, total);
            }
            Ok(tallies)
        })
    }
}
