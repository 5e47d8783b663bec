//! Blocks, undos and the rule, as a page shows them.

use std::collections::BTreeMap;

use hindlog_history::{Change, Index};
use hindlog_page::view::{BlockState, BlockedPeriod, ChoiceView, Excerpt, Newest, PoolView, Routing};
use hindlog_store::{Order, Reader};
use hindlog_wire::Timestamp;

use crate::judging::timeline::{self, Changed};
use crate::judging::{Author, EndedBy, PoolState};
use crate::views::{Depth, PAGE, page_by_name};
use crate::{HostSetting, Name, Result, Views};

const MOST_POOLS: usize = 20;
/// The most blocks that one chart marks.
const MOST_PERIODS: usize = 200;

impl Views<'_> {
    /// Today's rule, the host and the pools. The host is not asked.
    pub fn routing(self) -> Result<Routing> {
        let mut pools = self.node.pools().list()?;
        // A pool that holds the rule back must not be among those that are left out.
        pools.sort_by_key(|state| !state.needs_attention());
        let view = |PoolState { pool, open, held_back, .. }| PoolView {
            members: pool.peers.len(),
            name: pool.name,
            open: open.len(),
            held_back,
        };
        let host = Some(self.node.host()?).filter(|host| *host != HostSetting::Store).map(|host| host.to_string());
        Ok(Routing { rule: self.node.rule()?, host, pools: Excerpt::of(pools.into_iter().map(view), MOST_POOLS) })
    }

    /// The number of blocks in force, and one page of them that begins after the peer called `after`.
    pub fn blocks(self, after: Option<&str>) -> Result<(usize, Excerpt<ChoiceView>)> {
        self.node.read(|log| {
            let all = self.in_force(log)?;
            let number = all.len();
            let page = page_by_name(all, |(peer, _)| peer, after, PAGE);
            Ok((number, page.try_map(|(peer, seq)| self.block_at(log, peer, seq, 0))?))
        })
    }

    /// The blocks in force of one peer. There are several only if the host has spellings of its own.
    pub fn blocks_of(self, peer: &Name) -> Result<Vec<ChoiceView>> {
        self.node.read(|log| {
            let rows = self.node.rows(log);
            let mut blocks = Vec::new();
            for spelling in rows.blocked_spellings(peer, self.node.now())? {
                if let Some((_, seq)) = rows.block_of(&spelling)? {
                    blocks.push(self.block_at(log, spelling, seq, 0)?);
                }
            }
            Ok(blocks)
        })
    }

    /// The last `most` blocks and undos before the position `before`, of one peer or of all.
    pub fn choices(self, peer: Option<&Name>, before: Option<u64>, most: usize) -> Result<Newest<ChoiceView>> {
        self.node.read(|log| {
            let peer = peer.map(|peer| self.known_peer(log, peer)).transpose()?;
            let positions = timeline::positions(log, peer.as_deref(), before);
            Newest::read(positions, most, |seq| self.choice_at(log, seq, 0, Depth::Verdicts))
        })
    }

    /// The peer and the position of each block in force.
    pub(crate) fn in_force(self, log: &Reader<'_>) -> Result<BTreeMap<String, u64>> {
        self.node.rows(log).blocks_in_force(self.node.now())
    }

    /// The position of each routing choice, newest first.
    pub(crate) fn all_choices(self, log: &Reader<'_>) -> Result<Vec<u64>> {
        timeline::positions(log, None, None).collect()
    }

    /// A block in force. If its salt is lost, only the index has the peer's name.
    pub(crate) fn block_at(self, log: &Reader<'_>, peer: String, seq: u64, most_verdicts: usize) -> Result<ChoiceView> {
        let view = self.choice_at(log, seq, most_verdicts, Depth::Verdicts)?;
        Ok(ChoiceView { peer: Some(peer), state: Some(BlockState::InForce), ..view })
    }

    /// The routing choice at `seq`, with up to `most_verdicts` of those that it cites.
    pub(crate) fn choice_at(
        self,
        log: &Reader<'_>,
        seq: u64,
        most_verdicts: usize,
        depth: Depth,
    ) -> Result<ChoiceView> {
        let past = timeline::load(log, seq)?;
        let rows = self.node.rows(log);
        let (peer, cited) = past.opening.map(|opening| (opening.peer, opening.verdicts)).unzip();
        let cited = cited.unwrap_or_default();
        let mut verdicts = Vec::new();
        for id in cited.iter().take(most_verdicts) {
            // A verdict whose salt is lost can no longer be found by its id.
            if let Some(position) = rows.cited_at(id)? {
                verdicts.extend(self.verdict_at(log, position, depth)?);
            }
        }
        let mut state = None;
        if let Some(peer) = peer.as_deref().filter(|_| past.choice.change == Some(Change::Block)) {
            let next = timeline::changed(log, peer, seq + 1, Order::Ascending).next().transpose()?;
            state = Some(state_of(past.choice.until, next.as_ref(), self.node.now()));
        }
        Ok(ChoiceView {
            record: past.record,
            position: seq,
            time: past.time,
            by: past.by.as_str(),
            peer,
            change: past.choice.change,
            until: past.choice.until,
            state,
            rule: if past.by == Author::Rule { rows.last_rule(|set| Ok(set < seq))? } else { None },
            reason: past.reason,
            verdicts: Excerpt { left_out: cited.len() - verdicts.len(), items: verdicts },
        })
    }

    /// The blocks of exactly this spelling that held at `start` or later, newest first.
    pub(super) fn blocked_periods(self, log: &Reader<'_>, peer: &str, start: Timestamp) -> Result<Vec<BlockedPeriod>> {
        let mut periods = Vec::new();
        let mut next = None;
        for change in timeline::changed(log, peer, u64::MAX, Order::Descending) {
            let change = change?;
            if let Some(block) = change.block {
                let state = state_of(block.until, next.as_ref(), self.node.now());
                if state.end().is_some_and(|end| end < start) || periods.len() == MOST_PERIODS {
                    break;
                }
                periods.push(BlockedPeriod { since: change.time, state });
            }
            next = Some(change);
        }
        Ok(periods)
    }
}

fn state_of(until: Option<Timestamp>, next: Option<&Changed>, now: Timestamp) -> BlockState {
    match timeline::end_of(until, next.map(|next| (next.time, next.block.is_none())), now) {
        None => BlockState::InForce,
        Some((EndedBy::Lapse, time)) => BlockState::Lapsed(time),
        Some((EndedBy::Undo, time)) => BlockState::Undone(time),
        Some((EndedBy::Block, time)) => BlockState::Replaced(time),
    }
}
