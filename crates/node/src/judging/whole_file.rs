//! Checks what only a whole file of judgments shows: faults that would count against a peer which did nothing wrong.

use std::collections::{BTreeMap, HashMap};

use hindlog_history::{Bucket, Rule};

use super::asking::ReadyJudgment;
use crate::{Invalid, Node, Result};

/// The position of a judged record, and whether the judgment contradicts it.
type Said = (Option<u64>, bool);

impl Node {
    /// Fails if one record is given the results of two providers, or if the file is sorted by ruling and the rule would
    /// fire only for that reason.
    pub(crate) fn check_whole_file(&self, judgments: impl Iterator<Item = Result<ReadyJudgment>>) -> Result<()> {
        let rule = self.rule()?.filter(|rule| rule.of_last.is_some());
        let mut providers = HashMap::new();
        let mut by_peer = BTreeMap::<String, Vec<Said>>::new();
        for judgment in judgments {
            let ReadyJudgment { ask, ruling, grading } = judgment?;
            let subjects = ask.subjects().as_slice();
            if let (Some(provider), [subject]) = (grading.provider, subjects) {
                let first = providers.entry(subject.record).or_insert_with(|| provider.clone());
                if *first != provider {
                    let providers = [first.to_string(), provider.to_string()];
                    return Err(Invalid::TwoProviders { providers, peer: subject.peer.clone() }.into());
                }
            }
            for subject in subjects.iter().filter(|_| rule.is_some()) {
                if let Some(bucket @ (Bucket::Corroborated | Bucket::Contradicted)) =
                    ruling.bucket(&subject.peer, ask.subjects())
                {
                    let position = self.read(|log| super::halves::position(log, subject.record))?;
                    by_peer.entry(subject.peer.clone()).or_default().push((position, bucket == Bucket::Contradicted));
                }
            }
        }
        for (peer, said) in by_peer {
            if rule.as_ref().is_some_and(|rule| !rule.never_block.contains(&peer) && misleads(rule, said)) {
                return Err(Invalid::SortedByRuling(peer).into());
            }
        }
        Ok(())
    }
}

/// Whether all the contradictions stand together and meet the rule, although they would not in the order of the work.
fn misleads(rule: &Rule, mut said: Vec<Said>) -> bool {
    let runs = said.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1).count();
    if runs != 1 || !meets(rule, &said) {
        return false;
    }
    said.sort_by_key(|(position, _)| *position);
    !meets(rule, &said)
}

fn meets(rule: &Rule, said: &[Said]) -> bool {
    let contradictions = Vec::from_iter((0..said.len()).filter(|index| said[*index].1));
    let of_last = rule.of_last.map_or(usize::MAX, |last| last.get() as usize);
    contradictions.windows(rule.after.get() as usize).any(|run| run[run.len() - 1] - run[0] < of_last)
}
