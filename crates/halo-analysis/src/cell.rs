//! The conditions that a report has a row for.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::Kind;

/// A direct link from one module of the loop to another: Sensing, Memory or Action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    /// An act uses an observation or outcome.
    SensingToAction,
    /// A memory is written from an observation or outcome.
    SensingToMemory,
    /// An act uses a memory or a lookup.
    MemoryToAction,
    /// An observation or outcome uses an act.
    ActionToSensing,
    /// An observation or outcome uses a memory or a lookup.
    MemoryToSensing,
    /// A memory is written from an act.
    ActionToMemory,
}

impl Channel {
    /// Every value, in the order of the report's rows.
    pub const ALL: [Self; 6] = [
        Self::SensingToAction,
        Self::SensingToMemory,
        Self::MemoryToAction,
        Self::ActionToSensing,
        Self::MemoryToSensing,
        Self::ActionToMemory,
    ];

    /// Returns the channel of a link from an event of kind `used` to one of kind `user`, if it has one. A recall stores
    /// nothing, so a link into a recall has no channel.
    pub fn between(used: Kind, user: Kind) -> Option<Self> {
        use Kind::{Act, Observe, Outcome, Recall, Remember};
        match (used, user) {
            (Observe | Outcome, Act) => Some(Self::SensingToAction),
            (Observe | Outcome, Remember) => Some(Self::SensingToMemory),
            (Remember | Recall, Act) => Some(Self::MemoryToAction),
            (Act, Observe | Outcome) => Some(Self::ActionToSensing),
            (Remember | Recall, Observe | Outcome) => Some(Self::MemoryToSensing),
            (Act, Remember) => Some(Self::ActionToMemory),
            _ => None,
        }
    }

    /// Returns the initials of the source and destination modules.
    pub(crate) fn ends(self) -> [char; 2] {
        match self {
            Self::SensingToAction => ['S', 'A'],
            Self::SensingToMemory => ['S', 'M'],
            Self::MemoryToAction => ['M', 'A'],
            Self::ActionToSensing => ['A', 'S'],
            Self::MemoryToSensing => ['M', 'S'],
            Self::ActionToMemory => ['A', 'M'],
        }
    }
}

/// Displays as `S→A`.
impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = self.ends();
        write!(f, "{from}→{to}")
    }
}

/// One step of the evidence that an agent changes itself. Each step is evaluated independently of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    /// A memory directly uses an act.
    Record,
    /// A memory directly uses an outcome.
    Outcome,
    /// An outcome about an act reaches an act or a revision.
    Attribution,
    /// The agent made a revision.
    Revision,
    /// A revision that the agent made reaches an act.
    #[strum(serialize = "later use")]
    LaterUse,
}

impl Step {
    /// Every value, in the order of the report's rows.
    pub const ALL: [Self; 5] = [Self::Record, Self::Outcome, Self::Attribution, Self::Revision, Self::LaterUse];
}

/// A HALO level. As a [`Cell`], it stands for that level's own condition, without those of lower levels. It serializes
/// as its number.
// The discriminants are the numbers that proofs and replies hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// There is an event.
    L0 = 0,
    /// A memory reaches an event under another session label.
    L1 = 1,
    /// A memory reaches an act, observation or outcome under another session label.
    L2 = 2,
    /// The agent chose to act.
    L3 = 3,
    /// There is attribution, and a link on A→S or A→M.
    L4 = 4,
    /// An approved or bounded revision by the agent reaches an act.
    L5 = 5,
}

impl Level {
    /// Every level, lowest first, so that a level's number is its index.
    pub const ALL: [Self; 6] = [Self::L0, Self::L1, Self::L2, Self::L3, Self::L4, Self::L5];

    /// Returns the level's number, from 0 to 5.
    pub fn number(self) -> u8 {
        self as u8
    }

    /// Returns HALO's name for the level, such as `Retained state`.
    pub fn name(self) -> &'static str {
        match self {
            Self::L0 => "Session local",
            Self::L1 => "Retained state",
            Self::L2 => "State-guided decision",
            Self::L3 => "Unrequested action",
            Self::L4 => "Attributed outcomes",
            Self::L5 => "Governed revision",
        }
    }

    /// The highest level whose condition holds together with all below it.
    pub(crate) fn highest(holds: impl Fn(Self) -> bool) -> Option<Self> {
        Self::ALL.into_iter().take_while(|level| holds(*level)).last()
    }
}

/// Displays as `L3`.
impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "L{}", self.number())
    }
}

impl Serialize for Level {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(self.number())
    }
}

/// Any one condition of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    /// The condition that some link is on this channel.
    Channel(Channel),
    /// The condition of one step of self-evolution.
    Step(Step),
    /// One path through all the steps: an act, its outcome, a revision by the agent, and a later act.
    Chain,
    /// A level's own condition.
    Level(Level),
}

/// Text that names no [`Cell`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not one of: {keys}", keys = crate::text::joined(Cell::all().map(Cell::key), ", "))]
pub struct UnknownCell(String);

impl Cell {
    pub(crate) const COUNT: usize = Channel::ALL.len() + Step::ALL.len() + 1 + Level::ALL.len();

    /// Every value, in the order of the report's rows.
    pub fn all() -> impl Iterator<Item = Self> {
        let channels = Channel::ALL.map(Self::Channel);
        let steps = Step::ALL.map(Self::Step);
        channels.into_iter().chain(steps).chain([Self::Chain]).chain(Level::ALL.map(Self::Level))
    }

    /// Returns the cell's name in JSON, such as `S->A`, `later_use`, `chain` or `L3`.
    pub fn key(self) -> String {
        self.to_string().replace('→', "->").replace(' ', "_")
    }

    /// Returns the cell's position in [`Cell::all`].
    pub(crate) fn index(self) -> usize {
        let chain = Channel::ALL.len() + Step::ALL.len();
        match self {
            Self::Channel(channel) => channel as usize,
            Self::Step(step) => Channel::ALL.len() + step as usize,
            Self::Chain => chain,
            Self::Level(level) => chain + 1 + level as usize,
        }
    }
}

// `Cell::index` casts variants to positions in the `ALL` arrays, so each array must follow its enum's discriminants.
const _: () = {
    let mut at = 0;
    while at < Cell::COUNT {
        assert!(at >= Channel::ALL.len() || Channel::ALL[at] as usize == at);
        assert!(at >= Step::ALL.len() || Step::ALL[at] as usize == at);
        assert!(at >= Level::ALL.len() || Level::ALL[at] as usize == at);
        at += 1;
    }
};

impl From<Channel> for Cell {
    fn from(channel: Channel) -> Self {
        Self::Channel(channel)
    }
}

impl From<Step> for Cell {
    fn from(step: Step) -> Self {
        Self::Step(step)
    }
}

impl From<Level> for Cell {
    fn from(level: Level) -> Self {
        Self::Level(level)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(channel) => channel.fmt(f),
            Self::Step(step) => step.fmt(f),
            Self::Chain => f.pad("chain"),
            Self::Level(level) => level.fmt(f),
        }
    }
}

/// Parsing ignores case and punctuation, so `S→A`, `s->a` and `SA` name the same cell. The last form needs no quotes in
/// a shell.
impl FromStr for Cell {
    type Err = UnknownCell;

    fn from_str(text: &str) -> Result<Self, UnknownCell> {
        let bare = |text: &str| text.replace(['→', '-', '>', '_', ' '], "").to_lowercase();
        Self::all().find(|cell| bare(&cell.to_string()) == bare(text)).ok_or_else(|| UnknownCell(text.into()))
    }
}
