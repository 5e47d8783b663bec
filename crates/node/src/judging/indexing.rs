//! Writes the index rows of asks, verdicts, routing choices, the rule and the host.

use std::collections::BTreeSet;

use hindlog_history::{Citation, Entry, Exclusion, Fact, Index, SealedChoice, admit};
use hindlog_store::{Record, Writer};

use super::explained::index_withdrawals;
use super::facts::own_fact;
use super::opened::kept_verdict;
use super::retracting::{index_grader, index_retraction};
use super::rows::{
    ASKS, BLOCKS, CHOICES, CITED, ENTRIES, HOST, JUDGED, RULE, RULES, Rows, SPENT, TAKEN, UNOPENED, UNSPENT, entry_at,
    opening, unspent_key, warn_of_lost_opening,
};
use super::{decided, tallies, timeline};
use crate::Result;
use crate::private::Private;

pub(crate) fn index(log: &Writer<'_>, record: &Record, fact: &Fact, private: &Private) -> Result<()> {
    index_fact(log, record, fact, private)?;
    index_for_rule(log, record, fact, private)
}

/// Writes the rows of an old record that a store of format 1 lacks.
pub(crate) fn index_new_in_format_2(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    own_fact(record, private).map_or(Ok(()), |fact| index_for_rule(log, record, &fact, private))
}

/// Writes the rows behind the rule's window, `why` and the tallies. The upgrade runs this for each old record in log
/// order, when the rows of format 1 already cover the whole log. So this must not read a row that later records change.
fn index_for_rule(log: &Writer<'_>, record: &Record, fact: &Fact, private: &Private) -> Result<()> {
    match fact {
        Fact::Citation(citation) => {
            for peer in BTreeSet::from_iter(citation.facts.subjects.peers()) {
                tallies::add(log, peer, &entry_at(log, peer, record.seq)?)?;
            }
            decided::index(log, record, citation)
        }
        Fact::Choice(choice) => timeline::index(log, record, choice, private),
        Fact::Rule(_) => Ok(log.put(&RULES.key().number(record.seq), &[])?),
        _ => Ok(()),
    }
}

fn index_fact(log: &Writer<'_>, record: &Record, fact: &Fact, private: &Private) -> Result<()> {
    match fact {
        Fact::Ask(sealed) => Ok(log.put_json(&ASKS.key().digest(sealed.ask.once_key()), &record.seq)?),
        Fact::Citation(citation) => index_verdict(log, record.seq, citation, private),
        Fact::Retraction(retraction) => {
            index_retraction(log, retraction)?;
            index_withdrawals(log, record.seq, retraction)
        }
        Fact::Choice(choice) => index_choice(log, record, choice, private),
        Fact::Rule(_) => Ok(log.put_json(&RULE.key(), &record.seq)?),
        Fact::Host(_) => Ok(log.put_json(&HOST.key(), &record.seq)?),
        // The peers module indexes changes of trust.
        Fact::Trust(_) => Ok(()),
    }
}

fn index_verdict(log: &Writer<'_>, seq: u64, citation: &Citation, private: &Private) -> Result<()> {
    let rows = Rows::for_indexing(log);
    let verdict = kept_verdict(private);
    let admission = admit(&rows, seq, citation, verdict.as_ref())?;
    log.put_json(&CITED.key().digest(citation.facts.verdict_id), &seq)?;
    index_grader(log, seq, citation)?;
    if let Some(once_key) = admission.takes {
        log.put_json(&TAKEN.key().digest(once_key), &seq)?;
    }
    for (peer, entry) in &admission.entries {
        log.put_json(&JUDGED.key().text(peer), peer)?;
        log.put_json(&ENTRIES.key().text(peer).number(seq), entry)?;
        if entry.feeds_rule() {
            log.put_json(&unspent_key(peer, entry), entry)?;
        }
    }
    Ok(())
}

/// Marks one peer's entry of a verdict as retracted, and removes the rows by which the verdict feeds the rule.
pub(super) fn withdraw_entry(log: &Writer<'_>, peer: &str, entry: Entry) -> Result<()> {
    log.delete(&unspent_key(peer, &entry))?;
    decided::remove(log, peer, entry.position)?;
    tallies::remove(log, peer, &entry)?;
    let retracted = Entry { outcome: Err(Exclusion::Retracted), ..entry };
    tallies::add(log, peer, &retracted)?;
    Ok(log.put_json(&ENTRIES.key().text(peer).number(retracted.position), &retracted)?)
}

fn index_choice(log: &Writer<'_>, record: &Record, choice: &SealedChoice, private: &Private) -> Result<()> {
    log.put(&CHOICES.key().number(record.seq), &[])?;
    let Some(peer) = opening(record, private).map(|opening| opening.peer) else {
        warn_of_lost_opening(record.seq);
        return Ok(log.put(&UNOPENED.key().number(record.seq), &[])?);
    };
    let rows = Rows::for_indexing(log);
    let mut standing = rows.standing(&peer)?;
    standing.apply(record.seq, record.time, choice);
    match standing.block {
        Some(block) => log.put_json(&BLOCKS.key().text(&peer), &(&peer, block))?,
        None => log.delete(&BLOCKS.key().text(&peer))?,
    }
    if choice.firing.is_some() {
        log.put_json(&SPENT.key().text(&peer), &standing.spent_through)?;
        drop_unspent(log, &peer, standing.spent_through)?;
    }
    Ok(())
}

/// Removes the peer's contradictions up to the position `through` from those that the rule reads.
pub(super) fn drop_unspent(log: &Writer<'_>, peer: &str, through: u64) -> Result<()> {
    let unspent: Vec<Entry> = Rows::for_indexing(log).all(&UNSPENT.key().text(peer)).collect::<Result<_>>()?;
    for entry in unspent.iter().filter(|entry| entry.position <= through) {
        log.delete(&unspent_key(peer, entry))?;
    }
    Ok(())
}
