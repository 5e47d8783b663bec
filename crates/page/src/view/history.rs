//! Peers, blocks and the rule.

use hindlog_history::{Assessment, Change, Heading, Rule, Tally};
use hindlog_wire::{Digest, Timestamp};

use super::{Excerpt, VerdictView};

/// How blocks come about, and where they take effect.
#[derive(Clone, Debug)]
pub struct Routing {
    /// Today's stop-routing rule, unless it is off.
    pub rule: Option<Rule>,
    /// The host, unless blocks take effect in the log alone.
    pub host: Option<String>,
    /// The pools: first those that need attention, and then in order of name.
    pub pools: Excerpt<PoolView>,
}

/// Peers that stand in for each other.
#[derive(Clone, Debug)]
pub struct PoolView {
    /// The pool's name.
    pub name: String,
    /// The number of members.
    pub members: usize,
    /// The number of members that are not blocked.
    pub open: usize,
    /// The last open member, if the rule fires for it and holds back.
    pub held_back: Option<String>,
}

/// A peer, in brief.
#[derive(Clone, Debug)]
pub struct PeerRow {
    /// The peer's name.
    pub name: String,
    /// Whether a block of the peer is in force.
    pub is_blocked: bool,
    /// All verdicts on the peer.
    pub tally: Tally,
    /// The recent verdicts and blocks, over time.
    pub chart: Chart,
}

/// A peer, with what the rule makes of its verdicts.
#[derive(Clone, Debug)]
pub struct PeerView {
    /// The peer's name, state, counts and chart.
    pub row: PeerRow,
    /// What today's rule makes of the verdicts, unless it is off or the peer is blocked.
    pub assessment: Option<Assessment>,
    /// A pool of which the peer is the last open member.
    pub last_open_in: Option<String>,
    /// The newest verdicts under each heading that has any, for a file. The console links to them.
    pub verdicts: Vec<(Heading, Vec<VerdictView>)>,
    /// The number of this node's requests to the peer, by their state.
    pub requests: Vec<(&'static str, usize)>,
}

/// How far back a chart reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChartRange {
    /// A bar for each minute.
    TwoHours,
    /// A bar for each hour.
    ThreeDays,
    /// A bar for each day.
    SixtyDays,
    /// A bar for each day.
    Year,
}

impl ChartRange {
    /// Every range, shortest first.
    pub const ALL: [Self; 4] = [Self::TwoHours, Self::ThreeDays, Self::SixtyDays, Self::Year];

    /// The range as a duration, such as `60d`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::TwoHours => "2h",
            Self::ThreeDays => "3d",
            Self::SixtyDays => "60d",
            Self::Year => "365d",
        }
    }

    /// The seconds that one bar covers. Bars begin at whole minutes, hours or days in UTC.
    pub fn step(self) -> i64 {
        match self {
            Self::TwoHours => 60,
            Self::ThreeDays => 3600,
            Self::SixtyDays | Self::Year => 86_400,
        }
    }

    /// The number of bars.
    pub fn bars(self) -> usize {
        match self {
            Self::TwoHours => 120,
            Self::ThreeDays => 72,
            Self::SixtyDays => 60,
            Self::Year => 365,
        }
    }

    /// The start of the first bar, if the last bar holds `now`.
    pub fn start(self, now: Timestamp) -> Timestamp {
        let into_last_bar = now.unix().rem_euclid(self.step());
        now.floor_second().saturating_add_seconds(-into_last_bar - (self.bars() as i64 - 1) * self.step())
    }
}

/// A peer's verdicts and blocks over time.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The number and width of the bars.
    pub range: ChartRange,
    /// When the first bar begins.
    pub start: Timestamp,
    /// The bars, oldest first.
    pub bars: Vec<Bar>,
    /// The blocks that held in this time, newest first.
    pub blocks: Vec<BlockedPeriod>,
}

/// The verdicts of one minute, hour or day.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bar {
    /// The verdicts' numbers.
    pub tally: Tally,
    /// The position of the last of these verdicts.
    pub last: u64,
}

/// The time for which one block held.
#[derive(Clone, Copy, Debug)]
pub struct BlockedPeriod {
    /// When the block was sealed.
    pub since: Timestamp,
    /// What became of the block.
    pub state: BlockState,
}

/// What became of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockState {
    /// The block holds.
    InForce,
    /// The block reached its end at this time.
    Lapsed(Timestamp),
    /// Someone undid the block at this time.
    Undone(Timestamp),
    /// Another block of the same peer took its place at this time.
    Replaced(Timestamp),
}

impl BlockState {
    /// When the block ended, if it has.
    pub fn end(self) -> Option<Timestamp> {
        match self {
            Self::InForce => None,
            Self::Lapsed(time) | Self::Undone(time) | Self::Replaced(time) => Some(time),
        }
    }
}

/// One routing choice.
#[derive(Clone, Debug)]
pub struct ChoiceView {
    /// The id of the choice's record.
    pub record: Digest,
    /// That record's position.
    pub position: u64,
    /// When the choice was sealed.
    pub time: Timestamp,
    /// Who made the choice: `rule`, `operator` or `host`.
    pub by: &'static str,
    /// The peer's name, unless the record's salt is lost.
    pub peer: Option<String>,
    /// Whether the peer was blocked or unblocked. `None` if the rule fired for a peer that was blocked already.
    pub change: Option<Change>,
    /// When the block was to lapse.
    pub until: Option<Timestamp>,
    /// For a block, what became of it.
    pub state: Option<BlockState>,
    /// For a choice by the rule, the rule as it then was.
    pub rule: Option<Rule>,
    /// The operator's reason, unless none was given or it was erased.
    pub reason: Option<String>,
    /// The verdicts that the choice cites.
    pub verdicts: Excerpt<VerdictView>,
}
