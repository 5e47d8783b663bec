//! The script of a `counts-and-rule` case, apart from the node that plays it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hindlog_conformance::{CaseError, Input};
use hindlog_wire::{Digest, Timestamp, json as strict};
use serde_json::{Value, json};

use super::{rule_of, shown};
use crate::memory::BlockList;
use crate::{Applied, Block, Counts, Host, HostError, Outcome, Rule, Step};

/// A node that a `counts-and-rule` case can be played on.
pub trait Player {
    /// Tells the node the time of the step whose asks and records follow.
    fn begin_step(&mut self, _now: Timestamp) {}

    /// Appends one of the case's asks, which may be malformed.
    fn add_ask(&mut self, ask: &Value) -> Result<(), CaseError>;

    /// Appends one of the case's records, which may be malformed.
    fn add_record(&mut self, record: &Value) -> Result<(), CaseError>;

    /// Reads the counts, then runs the rule once, if there is one.
    fn evaluate(&mut self, rule: Option<&Rule>, now: Timestamp) -> Result<(Counts, Vec<Outcome>), CaseError>;

    /// Returns the id that the case has for one of the node's verdicts.
    fn id_in_case(&self, id: Digest) -> Digest {
        id
    }
}

/// Plays the input of a `counts-and-rule` case on the node that `start` makes, and returns the case's output. The host
/// that `start` is given takes on the case's state only afterwards.
pub fn play<P: Player>(
    input: &Value,
    start: impl FnOnce(ScriptedHost) -> Result<P, CaseError>,
) -> Result<Value, CaseError> {
    let host = ScriptedHost::default();
    let mut player = start(host.clone())?;
    host.begin(&input["host"])?;
    let mut rule = rule_of(&input["settings"])?;
    let mut cited: BTreeSet<Digest> = input.field("cited")?;
    let mut answers = Vec::new();
    for step in items(input, "steps") {
        if !step["settings"].is_null() {
            rule = rule_of(&step["settings"])?;
        }
        let now = step.field("now")?;
        player.begin_step(now);
        items(step, "add_requested").try_for_each(|ask| player.add_ask(ask))?;
        items(step, "add_records").try_for_each(|record| player.add_record(record))?;
        host.follow(step)?;
        let (counts, outcomes) = player.evaluate(rule.as_ref(), now)?;
        let outcomes: Vec<_> =
            outcomes.into_iter().filter_map(|outcome| stated(outcome, &player, &mut cited)).collect();
        let mut counts = json!(counts.by_model);
        translate_ids(&mut counts, &player);
        answers.push(json!({ "counts": counts, "rule": shown(rule.as_ref()), "outcomes": outcomes, "cited": cited }));
    }
    Ok(json!({ "steps": answers }))
}

fn items<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> {
    object[name].as_array().into_iter().flatten()
}

/// Replaces each verdict id in `value` with the case's.
fn translate_ids(value: &mut Value, player: &impl Player) {
    match value {
        Value::Object(members) => members.values_mut().for_each(|member| translate_ids(member, player)),
        Value::Array(items) => items.iter_mut().for_each(|item| translate_ids(item, player)),
        Value::String(text) => {
            if let Ok(id) = text.parse() {
                *text = player.id_in_case(id).to_string();
            }
        }
        _ => {}
    }
}

/// Returns the outcome in Mesh-LLM's form, or `None` for an outcome that Mesh-LLM does not report. The verdicts that
/// the outcome spends are added to `cited`.
fn stated(Outcome { peer, step }: Outcome, player: &impl Player, cited: &mut BTreeSet<Digest>) -> Option<Value> {
    let mut cite = |ids: Vec<Digest>| {
        let ids: Vec<_> = ids.into_iter().map(|id| player.id_in_case(id)).collect();
        cited.extend(&ids);
        ids
    };
    Some(match step {
        Step::Blocked { verdict_capsule_ids, .. } => {
            json!({ "outcome": "blocked", "peer_id": peer, "verdict_capsule_ids": cite(verdict_capsule_ids) })
        }
        Step::AlreadyBlocked { verdict_capsule_ids, .. } => {
            cite(verdict_capsule_ids);
            json!({ "outcome": "already_blocked", "peer_id": peer })
        }
        Step::Refused { .. } => json!({ "outcome": "refused", "peer_id": peer }),
        Step::NoHostHook => json!({ "outcome": "no_host_hook" }),
        _ => return None,
    })
}

/// A Mesh-LLM host that behaves as a case says. Its clones share one state.
#[derive(Clone, Debug, Default)]
pub struct ScriptedHost(Arc<Mutex<HostState>>);

#[derive(Debug, Default)]
struct HostState {
    blocks: BlockList,
    lacks_hook: bool,
    refuses: Vec<String>,
}

impl ScriptedHost {
    fn state(&self) -> MutexGuard<'_, HostState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin(&self, host: &Value) -> Result<(), CaseError> {
        let blocked: Vec<String> = host.field("blocked")?;
        self.state().blocks.0.extend(blocked.into_iter().map(|peer| (peer, Block::default())));
        self.state().lacks_hook = !host.field::<bool>("peer_blocks")?;
        Ok(())
    }

    fn follow(&self, step: &Value) -> Result<(), CaseError> {
        let mut state = self.state();
        if let Some(has_hook) = step.field::<Option<bool>>("peer_blocks")? {
            state.lacks_hook = !has_hook;
        }
        if let Some(refuses) = step.field("host_refuses")? {
            state.refuses = refuses;
        }
        for block in items(step, "block") {
            state.blocks.0.insert(block.field("peer_id")?, Block { until: block.field("until")? });
        }
        state.blocks.0.retain(|peer, _| !items(step, "unblock").any(|unblocked| unblocked == peer));
        Ok(())
    }
}

impl Host for ScriptedHost {
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        let mut state = self.state();
        if state.lacks_hook { Err(HostError::Unsupported) } else { state.blocks.list(now) }
    }

    fn block(
        &mut self,
        peer: &str,
        block: Block,
        reason: &strict::Value,
        now: Timestamp,
    ) -> Result<Applied, HostError> {
        let mut state = self.state();
        if state.refuses.iter().any(|refused| refused == peer) {
            return Err(HostError::Refused("as the case says".into()));
        }
        state.blocks.block(peer, block, reason, now)
    }

    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError> {
        self.state().blocks.unblock(peer, now)
    }

    fn records_requesters(&self) -> bool {
        true
    }
}
