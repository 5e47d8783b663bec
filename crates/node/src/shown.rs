//! What a record says, as `show` and the console put it to a person.

use hindlog_capsule::disclosure::Field;
use hindlog_evidence_layer::RetentionState;
use hindlog_history::{Fact, Pool, Source, Subject, concealed};
use hindlog_page::view::Payloads;
use hindlog_verify::text::count;
use hindlog_wire::json::Value;

use crate::{Listed, OpenedVerdict, Origin, Shown};

/// The private values that hold text for a person, besides payloads.
const TEXTS: [&str; 5] = ["summary", "target", "party", "note", "reason"];

impl Shown {
    /// The kind of record, its parties and what it decides, each value under its name.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let mut fields = vec![("type", self.summary.kind().into()), ("time", self.summary.time.to_string())];
        if let Some(verdict) = &self.verdict {
            fields.extend(verdict_fields(verdict));
        } else if let Some(decision) = decision_fields(self) {
            fields.extend(decision);
        } else {
            fields.extend(action_fields(&self.summary));
        }
        if self.retention_state == Some(RetentionState::Deleted) {
            fields.push(("erased", "the payloads and texts that were kept".into()));
        }
        fields
    }

    /// The texts that the store keeps for the record, each under its name.
    pub fn texts(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        TEXTS.into_iter().filter_map(|name| Some((name, self.private[name].get("value")?)))
    }

    /// The payloads that the store keeps for the record.
    pub fn payloads(&self) -> Payloads {
        let kept = |field: Field| self.private[field.as_str()].get("value").cloned();
        Payloads { input: kept(Field::AgentInput), output: kept(Field::AgentOutput) }
    }
}

fn action_fields(Listed { action_id, facets, .. }: &Listed) -> Vec<(&'static str, String)> {
    let named = [
        ("action", facets.action.clone().or_else(|| Some(action_id.clone()))),
        ("status", facets.status.map(|status| status.to_string())),
        ("peer", facets.peer.clone()),
        ("model", facets.model.clone()),
        ("agent", facets.agent.clone()),
        ("session", facets.session.clone()),
    ];
    let labels = facets.labels.iter().map(|(key, value)| ("label", format!("{key}={value}")));
    named.into_iter().filter_map(|(name, text)| Some((name, text?))).chain(labels).collect()
}

/// Returns what one of this node's own decisions says, if the record is one and its private values open it.
fn decision_fields(shown: &Shown) -> Option<Vec<(&'static str, String)>> {
    let record = concealed::reveal(&shown.record, &shown.private[concealed::MEMBER]);
    let record = record.filter(|_| shown.summary.origin == Origin::Own)?;
    if let Ok(pool) = Pool::read(&record) {
        let members = if pool.peers.is_empty() {
            "none; the pool is removed".into()
        } else {
            Vec::from_iter(pool.peers).join(", ")
        };
        return Some(vec![("pool", pool.name), ("members", members)]);
    }
    Some(match Fact::read(&record).ok()?? {
        Fact::Ask(sealed) => {
            let about = |subject: &Subject| ("about", format!("{} of {}", subject.record, subject.peer));
            let subjects = sealed.ask.subjects().as_slice().iter().map(about);
            [("referee", sealed.ask.referee().into())].into_iter().chain(subjects).collect()
        }
        Fact::Choice(choice) => {
            let change = choice.change.map_or("none; the rule spent verdicts".into(), |change| change.to_string());
            let peer = shown.opening.as_ref().map(|opening| ("peer", opening.peer.clone()));
            [("change", change)].into_iter().chain(peer).collect()
        }
        Fact::Rule(rule) => vec![("rule", rule.map_or("The rule is off.".into(), |rule| rule.to_string()))],
        Fact::Host(change) => vec![("host", change.0)],
        Fact::Trust(change) => {
            vec![(if change.trusted { "added" } else { "removed" }, format!("{} ({})", change.name, change.key))]
        }
        Fact::Retraction(retraction) => vec![("retracts", count(retraction.verdicts.len(), "verdict"))],
        Fact::Citation(_) => return None,
    })
}

fn verdict_fields(verdict: &OpenedVerdict) -> [(&'static str, String); 3] {
    let counted = match verdict.not_counted {
        Some(reason) => format!("no: {}", reason.explanation()),
        None if verdict.source == Source::IssuedForOthers => "apart, as it was issued for someone else".into(),
        None => format!("yes, as {}", verdict.source),
    };
    let referee = format!("{} ({})", verdict.referee, verdict.referee_key_id);
    [("ruling", verdict.ruling.to_string()), ("referee", referee), ("counted", counted)]
}
