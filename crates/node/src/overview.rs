//! Gathers what the operator's page shows, within bounds that do not grow with the log.

use std::collections::BTreeSet;

use hindlog_halo_analysis::Scope;
use hindlog_history::{Bucket, Counts, Period};
use hindlog_local_log::{Form, StampVerdict};
use hindlog_page::view::WitnessView;
use hindlog_page::view::{CheckpointView, ChoiceView, Excerpt, Overview, PeerView, VerdictView};
use hindlog_wire::Digest;

use crate::witness::Witness;
use crate::{HaloSource, Node, PastChoice, Result};

const MAX_PEERS: usize = 200;
/// The verdicts that are opened behind all counts together. The counts share this number evenly.
const MAX_COUNTED_VERDICTS: usize = 1000;
const MAX_VERDICTS_PER_COUNT: usize = 25;
const MAX_CHOICES: usize = 50;
const MAX_VERDICTS_PER_CHOICE: usize = 10;
const MAX_CHECKPOINTS: usize = 8;
const MAX_AGENTS: usize = 10;

impl Node {
    /// Returns what the operator's page shows. This checks nothing; [`Node::verify`] does.
    pub fn overview(&self) -> Result<Overview> {
        let peers = self.peer_views()?;
        let (choices, all_choices) = self.choices(MAX_CHOICES)?;
        let choices: Vec<_> = choices.into_iter().map(|past| self.choice_view(past)).collect::<Result<_>>()?;
        let agents = Excerpt::of(HaloSource::from(self.clone()).agents()?, MAX_AGENTS);
        let agents = agents.try_map(|agent| -> Result<_> {
            Ok(self.halo().trace(&agent.name)?.analyse(&Scope::default()).report(&agent.name))
        })?;
        let status = self.status()?;
        Ok(Overview {
            records: status.records,
            uncovered: status.uncovered,
            peers,
            rule: self.rule()?,
            choices: Excerpt { left_out: all_choices - choices.len(), items: choices },
            checkpoints: self.checkpoint_views()?,
            agents,
        })
    }

    fn peer_views(&self) -> Result<Excerpt<PeerView>> {
        let counts = self.counts(None, Period::default())?;
        let requests = self.request_counts(None, Period::default())?;
        let blocks = self.blocks()?;
        let names: BTreeSet<_> = counts.peers.keys().chain(requests.keys()).chain(blocks.keys()).collect();
        let names = Excerpt::of(names, MAX_PEERS);

        let lists = names.items.iter().flat_map(|peer| verdict_lists(&counts, peer));
        let filled_lists = lists.filter(|(_, ids)| !ids.is_empty()).count();
        let share = (MAX_COUNTED_VERDICTS / filled_lists.max(1)).clamp(1, MAX_VERDICTS_PER_COUNT);
        names.try_map(|name| {
            let mut verdicts = Vec::new();
            for (heading, ids) in verdict_lists(&counts, name) {
                verdicts.push((heading, self.verdict_views(ids.into_iter().rev(), share)?));
            }
            let requests = requests.get(name).into_iter().flatten().map(|(state, ids)| (*state, ids.len())).collect();
            Ok(PeerView { name: name.clone(), is_blocked: blocks.contains_key(name), verdicts, requests })
        })
    }

    fn choice_view(&self, past: PastChoice) -> Result<ChoiceView> {
        let cited = past.opening.iter().flat_map(|opening| opening.verdicts.iter().copied());
        Ok(ChoiceView {
            verdicts: self.verdict_views(cited, MAX_VERDICTS_PER_CHOICE)?,
            peer: past.opening.map(|opening| opening.peer),
            record: past.record,
            time: past.time,
            by: past.by.as_str(),
            change: past.choice.change,
            until: past.choice.until,
        })
    }

    fn verdict_views(&self, ids: impl Iterator<Item = Digest>, most: usize) -> Result<Excerpt<VerdictView>> {
        Excerpt::of(ids, most).try_map(|id| {
            let verdict = self.verdict(id)?;
            Ok(VerdictView {
                id,
                referee: verdict.referee,
                time: verdict.time,
                judged: verdict.judged.iter().map(|judged| (judged.record, judged.seq)).collect(),
                not_counted: verdict.not_counted,
            })
        })
    }

    fn checkpoint_views(&self) -> Result<Excerpt<CheckpointView>> {
        self.read(|log| {
            let on_file = Witness::all(log)?;
            let total = log.last_anchor()?.map_or(0, |last| last.number + 1);
            let mut items = Vec::new();
            for number in (0..total).rev().take(MAX_CHECKPOINTS) {
                let Some(anchor) = log.anchor_by_number(number)? else { continue };
                let mut witnesses = Vec::new();
                for witness in &on_file {
                    for (_, stamp) in witness.receipts(log, anchor.leaves, anchor.leaves)? {
                        let signed = log.checkpoint(&anchor, Form::Legacy)?.record_body();
                        if let StampVerdict::Witnessed(receipt) = stamp.verify(&signed, Some(&witness.key_id)) {
                            let continuity = receipt.vouches_for_continuity(&signed);
                            witnesses.push(WitnessView { url: witness.url.to_string(), continuity });
                        }
                    }
                }
                items.push(CheckpointView {
                    number: number + 1,
                    anchor: anchor.digest(),
                    records: crate::duplicates::records_within(log, anchor.leaves)?,
                    issued_at: anchor.time,
                    witnesses,
                });
            }
            Ok(Excerpt { left_out: total as usize - items.len(), items })
        })
    }
}

/// Returns the verdicts about a peer under their headings, in log order: the four counts, then any verdicts that are
/// in none of the four.
fn verdict_lists(counts: &Counts, peer: &str) -> Vec<(String, Vec<Digest>)> {
    let mut lists = Vec::new();
    for bucket in Bucket::ALL {
        let ids = counts.peers.get(peer).map_or(Vec::new(), |buckets| buckets[*bucket].0.clone());
        lists.push((bucket.as_str().replace('_', " "), ids));
    }
    if let Some(buckets) = counts.issued_for_others.get(peer) {
        let ids = Bucket::ALL.iter().flat_map(|bucket| buckets[*bucket].0.clone());
        lists.push(("issued for others".into(), ids.collect()));
    }
    let not_counted = counts.not_counted.iter().filter(|verdict| verdict.peers.iter().any(|name| name == peer));
    let not_counted: Vec<_> = not_counted.map(|verdict| verdict.verdict_capsule_id).collect();
    if !not_counted.is_empty() {
        lists.push(("not counted".into(), not_counted));
    }
    lists
}
