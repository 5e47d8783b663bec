//! What a node must remember about a block on a host, because neither the log nor the host's list shows it.

use serde::{Deserialize, Serialize};

use crate::Block;

/// Explains why a host's list differs from a block although nobody else changed it. A block that the host lists as it
/// is has no placement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants' documentation covers their fields")]
pub enum Placement {
    /// The host cannot hold the end of `block`, and lists the block as `listed`. The node lifts the block at its end.
    Held { block: Block, listed: Block },
    /// The node began to lift, restore or replace `block`. The host now lists the block as `listed`, or not at all.
    Moving { block: Block, listed: Block },
    /// `block` is off the host, and nobody undid it. The block goes back whenever the clock is before its end, because
    /// the clock by which it expired may have been wrong.
    Off { block: Block },
}

/// A block that is on the host.
#[derive(Clone, Copy, Debug)]
pub(super) struct OnHost {
    /// The block, with its true end.
    pub block: Block,
    /// The host's entry for the block.
    pub listed: Block,
}

impl Placement {
    /// Returns the block that may be off the host without anyone having undone it.
    pub(super) fn off_host(self) -> Option<Block> {
        match self {
            Self::Held { .. } => None,
            Self::Moving { block, .. } | Self::Off { block } => Some(block),
        }
    }
}

impl OnHost {
    /// Interprets the host's entry `listed`. An entry that the placement does not account for means what it says.
    pub fn read(listed: Block, placement: Option<Placement>) -> Self {
        match placement {
            Some(Placement::Held { block, listed: known } | Placement::Moving { block, listed: known })
                if known == listed =>
            {
                Self { block, listed }
            }
            _ => Self { block: listed, listed },
        }
    }

    /// Interprets the entry that the host made when it was asked for `requested`. If the entry has no end, the
    /// requested end applies.
    pub fn granted(requested: Block, listed: Block) -> Self {
        Self { block: if listed.until.is_some() { listed } else { requested }, listed }
    }

    /// Returns the placement that describes this block while it stays on the host.
    pub fn at_rest(self) -> Option<Placement> {
        (self.block != self.listed).then_some(Placement::Held { block: self.block, listed: self.listed })
    }

    /// Returns the placement to store before the host is asked to change this block.
    pub fn moving(self) -> Option<Placement> {
        Some(Placement::Moving { block: self.block, listed: self.listed })
    }
}

/// Returns whether `block` lasts longer than whatever the host has.
pub(super) fn lacks(on_host: Option<OnHost>, block: Block) -> bool {
    on_host.is_none_or(|on_host| block.outlasts(on_host.block))
}
