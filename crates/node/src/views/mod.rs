//! Gathers what the operator's page and the console show. Nothing here writes, verifies the store or asks a host.

mod log;
mod records;

use hindlog_halo_analysis::Scope;
use hindlog_history::fold_name;
use hindlog_page::view::{Excerpt, Overview, Owner};

use crate::{HaloAgent, Node, Result, agents_in_order};

/// The most items on one page of the console.
pub(crate) const PAGE: usize = 50;

// The limits of the overview, which is written as one file.
const MOST_CHOICES: usize = 50;
const MOST_VERDICTS_PER_CHOICE: usize = 10;
const MOST_CHECKPOINTS: usize = 8;
const MOST_AGENTS: usize = 10;

/// How far the view of a verdict is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    Verdicts,
    /// Down to the payloads of the records that were judged.
    Payloads,
}

/// What pages show of a node. [`Node::views`] returns this.
#[derive(Clone, Copy)]
pub struct Views<'a> {
    pub(crate) node: &'a Node,
}

impl Node {
    /// The views that `hindlog-page` draws. They check nothing of the store; [`Node::verify`] does.
    pub fn views(&self) -> Views<'_> {
        Views { node: self }
    }
}

impl<'a> Views<'a> {
    /// The node's name, log and key.
    pub fn owner(self) -> Owner<'a> {
        let identity = self.node.identity();
        Owner { name: &self.node.settings().name, log_id: &identity.log_id, key: identity.key }
    }

    /// The whole store, for one file. Every list is bounded, apart from the blocks in force.
    pub fn overview(self) -> Result<Overview> {
        let (blocks, choices) = self.node.read(|log| {
            let mut blocks = Vec::new();
            for (peer, seq) in page_by_name(self.in_force(log)?, |(peer, _)| peer, None, usize::MAX).items {
                let most_verdicts = if blocks.len() < MOST_CHOICES { MOST_VERDICTS_PER_CHOICE } else { 0 };
                blocks.push(self.block_at(log, peer, seq, most_verdicts)?);
            }
            let choices = Excerpt::of(self.all_choices(log)?, MOST_CHOICES);
            Ok((blocks, choices.try_map(|seq| self.choice_at(log, seq, MOST_VERDICTS_PER_CHOICE, Depth::Verdicts))?))
        })?;
        let agents = Excerpt::of(self.node.read(agents_in_order)?, MOST_AGENTS);
        let deals = self.deals(None)?.items;
        Ok(Overview {
            log: self.log(MOST_CHECKPOINTS)?,
            routing: self.routing()?,
            blocks,
            peers: self.peers_for_file()?,
            choices,
            agents: agents.try_map(|agent| self.report(&agent.name))?,
            deals: Excerpt { left_out: self.node.deals().count()?.saturating_sub(deals.len()), items: deals },
        })
    }

    /// One page of the agents, beginning after the one called `after`.
    pub fn agents(self, after: Option<&str>) -> Result<Excerpt<HaloAgent>> {
        Ok(page_by_name(self.node.read(agents_in_order)?, |agent| &agent.name, after, PAGE))
    }

    /// The HALO report on all of an agent's events. Unlike the console's other views, it takes longer as they grow.
    pub fn report(self, agent: &str) -> Result<hindlog_halo_analysis::Report> {
        Ok(self.node.halo().trace(agent)?.analyse(&Scope::default()).report(agent))
    }
}

/// Sorts items by name without regard to letter case, and returns the first `most` of those that follow `after`.
pub(crate) fn page_by_name<T>(
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &String,
    after: Option<&str>,
    most: usize,
) -> Excerpt<T> {
    let key = |name: &str| (fold_name(name), name.to_owned());
    let after = after.map(key);
    let mut keyed = Vec::from_iter(items.into_iter().map(|item| (key(name(&item)), item)));
    keyed.retain(|(key, _)| Some(key) > after.as_ref());
    keyed.sort_by(|(a, _), (b, _)| a.cmp(b));
    Excerpt::of(keyed.into_iter().map(|(_, item)| item), most)
}
