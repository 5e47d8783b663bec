//! The names by which the events of one input link to each other before the store has given them ids.

use std::collections::{HashMap, HashSet};

use hindlog_halo_analysis::{EventId, Submission};
use hindlog_wire::Digest;

use super::draft::HaloDraft;
use crate::{Invalid, Result};

/// The ids that the store gave to the events of one input, by the names that the input has for them.
#[derive(Clone, Debug, Default)]
pub struct LocalIds {
    pub(super) ids: HashMap<String, EventId>,
    /// The names of the events that were refused.
    refused: HashSet<String>,
    /// The hashes of the keys of events that were only rehearsed, which the index therefore lacks.
    pub(super) rehearsed_keys: HashMap<Digest, EventId>,
}

impl LocalIds {
    /// Notes that the event with this name was not sealed. A link to the name is then refused, where it could otherwise
    /// reach a stored event whose id is spelled the same.
    pub(crate) fn mark_refused(&mut self, name: &str) {
        self.refused.insert(name.into());
    }
}

/// Local event ids assigned in the current transaction. Lookups fall back to committed ids.
#[derive(Default)]
pub(super) struct StagedIds<'a> {
    /// The ids from earlier transactions of the same input, if there were any.
    pub earlier: Option<&'a LocalIds>,
    pub staged: LocalIds,
}

impl StagedIds<'_> {
    fn get(&self, name: &str) -> Option<EventId> {
        self.staged.ids.get(name).or_else(|| self.earlier?.ids.get(name)).copied()
    }

    /// Notes the id that the draft's local name stands for. Fails if the name is taken.
    pub fn name(&mut self, draft: &HaloDraft, id: EventId) -> Result<()> {
        let Some(name) = &draft.local_id else { return Ok(()) };
        if self.get(name).is_some() {
            return Err(Invalid::RepeatedLocalId(name.clone()).into());
        }
        self.staged.ids.insert(name.clone(), id);
        Ok(())
    }

    /// Returns the draft's event with the store's ids in its links.
    pub fn resolve(&self, draft: &HaloDraft) -> Result<Submission> {
        let mut event = draft.event.clone();
        for link in event.uses.iter_mut().chain(&mut event.about) {
            match self.get(link) {
                Some(known) => *link = known.to_string(),
                None if self.earlier.is_some_and(|earlier| earlier.refused.contains(link)) => {
                    return Err(Invalid::LinkToRefused(link.clone()).into());
                }
                None => {}
            }
        }
        Ok(event)
    }

    /// Fails if the input and the store number their events differently, and a link could name an event of either. The
    /// event is about to get `id`.
    pub fn check_numbering(&self, draft: &HaloDraft, id: EventId) -> Result<()> {
        let renumbered = draft.local_id.as_deref().and_then(|own| own.parse().ok()).filter(|own: &EventId| *own != id);
        let is_outside = |link: &&String| self.get(link).is_none() && link.parse::<EventId>().is_ok();
        let outside = draft.event.uses.iter().chain(&draft.event.about).find(is_outside);
        match renumbered.zip(outside) {
            Some((own, link)) => Err(Invalid::AmbiguousLink { given: own, stored: id, link: link.clone() }.into()),
            None => Ok(()),
        }
    }
}
