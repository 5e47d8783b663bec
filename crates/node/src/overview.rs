//! Everything that the operator's page shows, within bounds that do not grow with the log.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_halo_analysis::Scope;
use hindlog_history::{Bucket, Counts, Period, Rule};
use hindlog_wire::Digest;

use super::history::PastChoice;
use super::{BlockInForce, CheckpointSummary, HaloSource, Node, OpenedVerdict, RequestCounts, Status, Witness};
use crate::Result;
use crate::transport::Url;

const PEERS: usize = 200;
/// Verdicts that are opened behind the counts, shared evenly between them.
const COUNTED_VERDICTS: usize = 1000;
const VERDICTS_A_COUNT: usize = 25;
const CHOICES: usize = 50;
const VERDICTS_A_CHOICE: usize = 10;
const CHECKPOINTS: usize = 8;
const AGENTS: usize = 10;

/// The first items of a longer list.
#[derive(Clone, Debug)]
pub struct Excerpt<T> {
    /// Those that are given.
    pub items: Vec<T>,
    /// How many more there are.
    pub left_out: usize,
}

/// A checkpoint, and the witnesses on file whose receipts for it are held.
#[derive(Clone, Debug)]
pub struct WitnessedCheckpoint {
    /// From 1.
    pub number: u64,
    /// What it covers.
    pub summary: CheckpointSummary,
    /// Their addresses.
    pub witnesses: Vec<Url>,
}

/// A store at a glance.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overview {
    /// Its size and health.
    pub status: Status,
    /// By name, as any other order would rank them.
    pub peers: Excerpt<String>,
    /// What referees said of every peer.
    pub counts: Counts,
    /// What came of requests for evidence, by peer.
    pub requests: BTreeMap<String, RequestCounts>,
    /// The rule, unless it is off.
    pub rule: Option<Rule>,
    /// The blocks in force, by peer.
    pub blocks: BTreeMap<String, BlockInForce>,
    /// Blocks and undos, newest first.
    pub choices: Excerpt<PastChoice>,
    /// The newest behind each count, and the first behind each block.
    pub verdicts: BTreeMap<Digest, OpenedVerdict>,
    /// The newest, newest first.
    pub checkpoints: Vec<WitnessedCheckpoint>,
    /// Each agent's loop.
    pub agents: Excerpt<hindlog_halo_analysis::Report>,
}

impl Node {
    /// What a dashboard shows. It checks nothing that [`Node::verify`] does.
    pub fn overview(&self) -> Result<Overview> {
        let (counts, requests) = (self.counts(None, Period::default())?, self.request_counts(None, Period::default())?);
        let blocks = self.blocks()?;
        let named: BTreeSet<_> = counts.peers.keys().chain(requests.keys()).chain(blocks.keys()).cloned().collect();
        let peers = Excerpt::of(named, PEERS);
        let (choices, all_choices) = self.choices(CHOICES)?;

        let cited =
            choices.iter().flat_map(|past| &past.opening).flat_map(|o| o.verdicts.iter().take(VERDICTS_A_CHOICE));
        let wanted = newest_verdicts(&counts, &peers.items).into_iter().chain(cited.copied());
        let verdicts = wanted.map(|id| Ok((id, self.verdict(id)?))).collect::<Result<_>>()?;

        let agents = Excerpt::of(HaloSource::from(self.clone()).agents()?, AGENTS);
        let report = |name: &str| Ok(self.halo_trace(name)?.analyse(&Scope::default()).report(name));
        let reports = agents.items.iter().map(|agent| report(&agent.name)).collect::<Result<_>>()?;
        Ok(Overview {
            status: self.status()?,
            peers,
            counts,
            requests,
            rule: self.rule()?,
            blocks,
            choices: Excerpt { left_out: all_choices - choices.len(), items: choices },
            verdicts,
            checkpoints: self.last_checkpoints()?,
            agents: Excerpt { items: reports, left_out: agents.left_out },
        })
    }

    fn last_checkpoints(&self) -> Result<Vec<WitnessedCheckpoint>> {
        self.read(|log| {
            let (on_file, mut newest) = (Witness::all(log)?, Vec::new());
            let all = log.last_anchor()?.map_or(0, |last| last.number + 1);
            for anchor in (0..all).rev().take(CHECKPOINTS).filter_map(|number| log.anchor_by_number(number).transpose())
            {
                let (anchor, mut witnesses) = (anchor?, Vec::new());
                for witness in &on_file {
                    witnesses.extend(
                        witness.receipts(log, anchor.leaves, anchor.leaves)?.first().map(|_| witness.url.clone()),
                    );
                }
                let summary = super::checkpoints::summary(log, &anchor)?;
                newest.push(WitnessedCheckpoint { number: anchor.number + 1, summary, witnesses });
            }
            Ok(newest)
        })
    }
}

impl Overview {
    /// The verdicts about a peer, in log order under headings: the four counts, then any that are in none of them.
    pub fn verdicts_about(&self, peer: &str) -> Vec<(String, Vec<Digest>)> {
        verdict_lists(&self.counts, peer)
    }
}

fn verdict_lists(counts: &Counts, peer: &str) -> Vec<(String, Vec<Digest>)> {
    let counted = |bucket: &Bucket| {
        let ids = counts.peers.get(peer).map(|buckets| buckets[*bucket].0.clone());
        (bucket.as_str().replace('_', " "), ids.unwrap_or_default())
    };
    let left_out = counts.not_counted.iter().filter(|verdict| verdict.peers.iter().any(|name| name == peer));
    let for_others = counts.issued_for_others.get(peer).into_iter();
    let apart = [
        ("issued for others", for_others.flat_map(|all| Bucket::ALL.iter().flat_map(|b| all[*b].0.clone())).collect()),
        ("not counted", left_out.map(|verdict| verdict.verdict_capsule_id).collect::<Vec<_>>()),
    ];
    let apart = apart.into_iter().filter(|(_, ids)| !ids.is_empty()).map(|(heading, ids)| (heading.into(), ids));
    Bucket::ALL.iter().map(counted).chain(apart).collect()
}

fn newest_verdicts(counts: &Counts, peers: &[String]) -> Vec<Digest> {
    let lists = peers.iter().flat_map(|peer| verdict_lists(counts, peer));
    let lists: Vec<_> = lists.map(|(_, ids)| ids).filter(|ids| !ids.is_empty()).collect();
    let share = (COUNTED_VERDICTS / lists.len().max(1)).clamp(1, VERDICTS_A_COUNT);
    lists.into_iter().flat_map(|ids| ids.into_iter().rev().take(share)).collect()
}

impl<T> Excerpt<T> {
    fn of(all: impl IntoIterator<Item = T>, most: usize) -> Self {
        let mut all = all.into_iter();
        Self { items: all.by_ref().take(most).collect(), left_out: all.count() }
    }
}
