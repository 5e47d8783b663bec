//! Peers with their counts and charts, as a page shows them.

use std::collections::BTreeSet;

use hindlog_history::{Heading, Index, Period, fold_name, last_open_in};
use hindlog_page::view::{Chart, ChartRange, Excerpt, PeerRow, PeerView};
use hindlog_store::Reader;

use crate::judging::pools;
use crate::judging::tallies::Tallies;
use crate::spellings::Namespace;
use crate::views::{PAGE, page_by_name};
use crate::{Invalid, Name, RequestCounts, Result, Views};

/// The most peers in the overview, which is written as one file.
const MOST_PEERS: usize = 200;
/// The verdicts that are opened behind all counts together. The counts share this number evenly.
const MOST_VERDICTS: usize = 1000;
const MOST_VERDICTS_PER_COUNT: usize = 25;

impl Views<'_> {
    /// The shortest range of a chart that reaches back to the log's first record, but at most sixty days.
    pub fn chart_range(self) -> Result<ChartRange> {
        let first = self.node.read(|log| -> Result<_> { Ok((log.leaves()? > 0).then(|| log.leaf(1)).transpose()?) })?;
        let reaches =
            |range: &ChartRange| first.as_ref().is_none_or(|first| range.start(self.node.now()) <= first.time);
        Ok([ChartRange::TwoHours, ChartRange::ThreeDays].into_iter().find(reaches).unwrap_or(ChartRange::SixtyDays))
    }

    /// One page of the peers whose names hold `search` in any letter case, beginning after the one called `after`.
    pub fn peers(self, search: &str, after: Option<&str>, range: ChartRange) -> Result<Excerpt<PeerRow>> {
        let search = fold_name(search.trim());
        self.node.read(|log| {
            let mut names = self.judged_or_blocked(log)?;
            names.extend(Namespace::Peer.all(log)?);
            names.retain(|name| search.is_empty() || fold_name(name).contains(&search));
            page_by_name(names, |name| name, after, PAGE).try_map(|name| self.peer_row(log, name, range))
        })
    }

    /// One peer. Fails if no record names it.
    pub fn peer(self, peer: &Name, range: ChartRange) -> Result<PeerView> {
        let requests = self.node.request_counts(Some(peer), Period::default())?;
        self.node.read(|log| self.peer_view(log, self.known_peer(log, peer)?, requests.values().next(), range))
    }

    /// The peers that were judged, blocked or asked for evidence, each with its newest verdicts.
    pub(crate) fn peers_for_file(self) -> Result<Excerpt<PeerView>> {
        let range = self.chart_range()?;
        let requests = self.node.request_counts(None, Period::default())?;
        self.node.read(|log| {
            let mut names = self.judged_or_blocked(log)?;
            names.extend(requests.keys().cloned());
            let mut peers = page_by_name(names, |name| name, None, MOST_PEERS)
                .try_map(|name| self.peer_view(log, name.clone(), requests.get(&name), range))?;

            let filled =
                |peer: &PeerView| Vec::from_iter(Heading::ALL.iter().filter(|heading| peer.row.tally[**heading] > 0));
            let lists: usize = peers.items.iter().map(|peer| filled(peer).len()).sum();
            let share = (MOST_VERDICTS / lists.max(1)).clamp(1, MOST_VERDICTS_PER_COUNT);
            for peer in &mut peers.items {
                let name = &peer.row.name;
                let tallies = Tallies::of(log, name)?;
                for &heading in filled(peer) {
                    let positions = tallies.positions(heading, None, share)?;
                    let newest = positions.into_iter().map(|seq| self.verdict_about(log, name, seq));
                    peer.verdicts.push((heading, newest.collect::<Result<_>>()?));
                }
            }
            Ok(peers)
        })
    }

    /// Returns the spelling under which records hold `given`. Fails if no record names that peer.
    pub(super) fn known_peer(self, log: &Reader<'_>, given: &str) -> Result<String> {
        if !Namespace::Peer.is_known(log, given)? && self.node.rows(log).block_of(given)?.is_none() {
            return Err(Invalid::PeerNeverSeen(given.into()).into());
        }
        let is_held = Namespace::Peer.with_aliases(log, given)?.iter().any(|held| held == given);
        if is_held { Ok(given.into()) } else { Namespace::Peer.resolve(log, given) }
    }

    fn judged_or_blocked(self, log: &Reader<'_>) -> Result<BTreeSet<String>> {
        let blocked = self.in_force(log)?.into_keys();
        Ok(self.node.rows(log).judged_peers()?.into_iter().chain(blocked).collect())
    }

    fn peer_view(
        self,
        log: &Reader<'_>,
        name: String,
        requests: Option<&RequestCounts>,
        range: ChartRange,
    ) -> Result<PeerView> {
        let rows = self.node.rows(log);
        let now = self.node.now();
        let row = self.peer_row(log, name, range)?;
        let rule = if row.is_blocked { None } else { rows.rule()? };
        let pools = if row.is_blocked { Vec::new() } else { pools::all(log)? };
        let pool = last_open_in(&pools, &row.name, |other| rows.is_blocked(other, now))?;
        Ok(PeerView {
            assessment: rule.map(|rule| rule.assess(&rows, &row.name, now)).transpose()?,
            last_open_in: pool.map(|pool| pool.name.clone()),
            verdicts: Vec::new(),
            requests: requests.into_iter().flatten().map(|(state, ids)| (*state, ids.len())).collect(),
            row,
        })
    }

    fn peer_row(self, log: &Reader<'_>, name: String, range: ChartRange) -> Result<PeerRow> {
        let now = self.node.now();
        let start = range.start(now);
        let tallies = Tallies::of(log, &name)?;
        let blocks = self.blocked_periods(log, &name, start)?;
        let chart = Chart { range, start, bars: tallies.bars(range, start)?, blocks };
        Ok(PeerRow { is_blocked: self.node.rows(log).is_blocked(&name, now)?, tally: tallies.total(), chart, name })
    }
}
