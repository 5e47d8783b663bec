//! `counts-and-rule` on an index in memory, through the same gates, counts, rule and acting as a real node.

use hindlog_conformance::{CaseError, Input};
use hindlog_wire::{Digest, Timestamp, json as strict};
use serde_json::Value;

use super::{Player, ScriptedHost, play};
use crate::gates::key_for_name;
use crate::memory::Memory;
use crate::{Actor, Counts, Fact, Outcome, Period, RefusalWait, Rule, TrustChange, mesh};

struct Node {
    memory: Memory,
    host: ScriptedHost,
    refusals: RefusalWait,
}

pub(super) fn run(input: &Value) -> Result<Value, CaseError> {
    play(input, |host| {
        let mut memory = Memory::new([0; 32]);
        for id in input.field::<Vec<Digest>>("cited")? {
            memory.note_upstream_spent(id);
        }
        Ok(Node { memory, host, refusals: RefusalWait::default() })
    })
}

impl Player for Node {
    fn add_ask(&mut self, ask: &Value) -> Result<(), CaseError> {
        if let Ok(key) = mesh::once_key_of_ask(&strict::Value::from_typed(ask)?) {
            self.memory.note_upstream_ask(key);
        }
        Ok(())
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

    fn evaluate(&mut self, rule: Option<&Rule>, now: Timestamp) -> Result<(Counts, Vec<Outcome>), CaseError> {
        let peers = self.memory.peers();
        let Ok(counts) = Counts::read(&self.memory, &peers, Period::default(), self.memory.log_size());
        let mut actor = Actor::new(&mut self.memory, &mut self.host, now);
        if let Some(rule) = rule {
            let Ok(()) = actor.run_rule(rule, &peers, &mut self.refusals);
        }
        Ok((counts, actor.finish()))
    }
}
