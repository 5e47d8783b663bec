//! `counts-and-rule`: a scripted node, run through the same gates, counts, rule and acting as a real one.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_conformance::{CaseError, Input};
use hindlog_wire::{Digest, Timestamp, json as strict};
use serde_json::{Value, json};

use super::{rule_of, shown};
use crate::gates::key_for_name;
use crate::memory::{BlockList, Memory};
use crate::{
    Actor, Applied, Block, Counts, Fact, Host, HostError, Outcome, Period, RefusalWait, Rule, Step, Subject, Subjects,
    TrustChange,
};

struct Node {
    memory: Memory,
    host: ScriptedHost,
    rule: Option<Rule>,
    refusals: RefusalWait,
    cited: BTreeSet<Digest>,
}

struct ScriptedHost {
    blocks: BlockList,
    has_hook: bool,
    refuses: Vec<String>,
}

pub(super) fn run(input: &Value) -> Result<Value, CaseError> {
    let blocked: Vec<String> = input["host"].field("blocked")?;
    let blocks = BlockList(blocked.into_iter().map(|peer| (peer, Block::default())).collect());
    let mut node = Node {
        memory: Memory::new([0; 32]),
        host: ScriptedHost { blocks, has_hook: input["host"].field("peer_blocks")?, refuses: Vec::new() },
        rule: rule_of(&input["settings"])?,
        refusals: RefusalWait::default(),
        cited: input.field("cited")?,
    };
    for id in &node.cited {
        node.memory.note_upstream_spent(*id);
    }
    let answers = items(input, "steps").map(|step| node.step(step)).collect::<Result<Vec<_>, _>>()?;
    Ok(json!({ "steps": answers }))
}

fn items<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> {
    object[name].as_array().into_iter().flatten()
}

impl Node {
    fn step(&mut self, step: &Value) -> Result<Value, CaseError> {
        if !step["settings"].is_null() {
            self.rule = rule_of(&step["settings"])?;
        }
        self.host.follow(step)?;
        for key in items(step, "add_requested").filter_map(once_key) {
            self.memory.note_upstream_ask(key);
        }
        for record in items(step, "add_records") {
            self.add_record(record)?;
        }

        let peers = self.memory.peers();
        let Ok(counts) = Counts::read(&self.memory, &peers, Period::default(), self.memory.log_size());
        let mut actor = Actor::new(&mut self.memory, &mut self.host, step.field("now")?);
        if let Some(rule) = &self.rule {
            let Ok(()) = actor.run_rule(rule, &peers, &mut self.refusals);
        }
        let outcomes: Vec<_> = actor.finish().into_iter().filter_map(|outcome| self.stated(outcome)).collect();
        Ok(
            json!({ "counts": counts.by_model, "rule": shown(self.rule.as_ref()), "outcomes": outcomes, "cited": self.cited }),
        )
    }

    /// Indexes a record as Mesh-LLM does: it skips a malformed citation, and trusts every referee whose verdict it has
    /// recorded.
    fn add_record(&mut self, record: &Value) -> Result<(), CaseError> {
        if let Ok(Some(Fact::Citation(citation))) = Fact::read(&strict::Value::from_typed(record)?) {
            let name = citation.facts.referee.clone();
            let trust = TrustChange { key: key_for_name(&name), name, trusted: true, url: None };
            self.memory.note(&Fact::Trust(trust), None);
            self.memory.note_upstream_citation(&citation);
        }
        Ok(())
    }

    /// Returns the outcome in Mesh-LLM's form, or `None` for an outcome that Mesh-LLM does not report.
    fn stated(&mut self, Outcome { peer, step }: Outcome) -> Option<Value> {
        Some(match step {
            Step::Blocked { verdict_capsule_ids, .. } => {
                self.cited.extend(&verdict_capsule_ids);
                json!({ "outcome": "blocked", "peer_id": peer, "verdict_capsule_ids": verdict_capsule_ids })
            }
            Step::AlreadyBlocked { verdict_capsule_ids, .. } => {
                self.cited.extend(verdict_capsule_ids);
                json!({ "outcome": "already_blocked", "peer_id": peer })
            }
            Step::Refused { .. } => json!({ "outcome": "refused", "peer_id": peer }),
            Step::NoHostHook => json!({ "outcome": "no_host_hook" }),
            _ => return None,
        })
    }
}

/// Returns the ask's idempotency key, or `None` if the ask is malformed.
fn once_key(ask: &Value) -> Option<Digest> {
    let halves = ask.field::<[Digest; 2]>("halves").ok()?.map(|record| Subject { peer: String::new(), record });
    Some(Subjects::Pair(halves).once_key(&key_for_name(ask["referee"].as_str()?)))
}

impl ScriptedHost {
    fn follow(&mut self, step: &Value) -> Result<(), CaseError> {
        self.has_hook = step.field::<Option<_>>("peer_blocks")?.unwrap_or(self.has_hook);
        if let Some(refuses) = step.field("host_refuses")? {
            self.refuses = refuses;
        }
        for block in items(step, "block") {
            self.blocks.0.insert(block.field("peer_id")?, Block { until: block.field("until")? });
        }
        self.blocks.0.retain(|peer, _| !items(step, "unblock").any(|unblocked| unblocked == peer));
        Ok(())
    }
}

impl Host for ScriptedHost {
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        if self.has_hook { self.blocks.list(now) } else { Err(HostError::Unsupported) }
    }

    fn block(
        &mut self,
        peer: &str,
        block: Block,
        reason: &strict::Value,
        now: Timestamp,
    ) -> Result<Applied, HostError> {
        if self.refuses.iter().any(|refused| refused == peer) {
            return Err(HostError::Refused("as the case says".into()));
        }
        self.blocks.block(peer, block, reason, now)
    }

    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError> {
        self.blocks.unblock(peer, now)
    }

    /// The cases describe a Mesh-LLM host.
    fn records_requesters(&self) -> bool {
        true
    }
}
