//! Reads what this node's own records say about verdicts and routing.

use hindlog_history::{Citation, Fact, SealedChoice};
use hindlog_store::{Origin, Reader, Record};
use hindlog_wire::Digest;

use super::rows::damaged;
use crate::private::Private;
use crate::{Result, concealed};

/// Returns what a record says, with the names that its private values open. An imported capsule can hold the same JSON
/// members, so they are read only from records that this node signed.
pub(crate) fn own_fact(record: &Record, private: &Private) -> Option<Fact> {
    if record.origin != Origin::Own {
        return None;
    }
    Fact::read(&*concealed::reveal(&record.value, private)?).ok().flatten()
}

/// Returns the record at `seq`, with its [`own_fact`].
pub(super) fn fact_at(log: &Reader<'_>, seq: u64) -> Result<(Record, Option<Fact>)> {
    let record = log.record(seq)?;
    let fact = own_fact(&record, &Private::load(log, seq)?);
    Ok((record, fact))
}

/// Returns the record at `seq` with what it says of a verdict. Fails unless it is the record of a verdict.
pub(super) fn citation_at(log: &Reader<'_>, seq: u64) -> Result<(Record, Citation)> {
    match fact_at(log, seq)? {
        (record, Some(Fact::Citation(citation))) => Ok((record, citation)),
        _ => Err(damaged("a verdict")),
    }
}

/// Returns the public content of a routing choice, which needs no private value.
pub(super) fn own_choice(record: &Record) -> Option<SealedChoice> {
    let Fact::Choice(choice) = own_fact(record, &Private::default())? else { return None };
    Some(choice)
}

/// Returns the ids of the records that an ask or a record of a verdict judges. Any other record judges none.
pub(crate) fn judged_records(record: &Record, private: &Private) -> Vec<Digest> {
    match own_fact(record, private) {
        Some(Fact::Ask(sealed)) => sealed.ask.subjects().records().collect(),
        Some(Fact::Citation(citation)) => citation.facts.subjects.records().collect(),
        _ => Vec::new(),
    }
}
