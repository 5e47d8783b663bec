//! A node's withdrawal of verdicts that it issued on its own asks.

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, object};

use super::RETRACTION;
use crate::record::{list, required};
use crate::{Draft, Malformed, Occasion};

/// From this record on, the verdicts are not counted and do not feed the rule, and their records can be judged again.
/// No block is undone by it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retraction {
    /// The ids of the verdicts that are withdrawn.
    pub verdicts: Vec<Digest>,
    /// The ids of the records of the blocks that cite any of those verdicts.
    pub blocks: Vec<Digest>,
}

impl Retraction {
    /// Drafts the record of this retraction.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let section = object! { "blocks" => self.blocks.clone(), "verdicts" => self.verdicts.clone() };
        let about = Description::new(RETRACTION, EpistemicType::ProducerClaim);
        Draft { capsule: occasion.numbered(RETRACTION, ActionType::Decide, section), about }
    }

    pub(crate) fn read(section: &Value) -> Result<Self, Malformed> {
        let ids = |name| required(section, name, |ids| list(ids, Value::as_digest));
        Ok(Self { verdicts: ids("verdicts")?, blocks: ids("blocks")? })
    }
}
