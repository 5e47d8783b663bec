//! Records that name another party only by a salted commitment, whose opening is one of their private values.

use std::borrow::Cow;

use hindlog_capsule::compute_attestation;
use hindlog_history::Draft;
use hindlog_history::concealed::{self, is_concealed};
use hindlog_store::{Record, random};
use hindlog_wire::json::{Object, Value};

use crate::private::Private;
use crate::record_types::{ABSENCE, ANSWERED, FILED_HALF, GRANT, REQUEST, RESPONSE};
use crate::sealing::Sealer;
use crate::{Error, Result};

/// The private value that opens a record's concealed members. It cannot be erased, because index rows rest on it.
const OPENING: &str = concealed::MEMBER;

/// The statements that hold another party's key, address, log, records or requests, each with the members that stay in clear.
const STATEMENTS: [(&str, &[&str]); 6] = [
    (FILED_HALF, &[]),
    (GRANT, &["granted"]),
    (REQUEST, &[]),
    (RESPONSE, &["outcome"]),
    (ABSENCE, &["outcome"]),
    (ANSWERED, &["outcome"]),
];

impl Sealer<'_, '_> {
    /// Seals a record of the verdict and routing layer without its names.
    pub(crate) fn seal_concealed(&mut self, mut draft: Draft, private: &Private) -> Result<Record> {
        let mut private = private.clone();
        private.0.insert_some(OPENING, draft.conceal(random()?).map_err(Error::invalid)?);
        self.seal(draft.capsule, draft.about, &private)
    }
}

/// Conceals the body of a statement, if statements of its type name another party, and adds the opening to `private`.
pub(crate) fn conceal_statement(record_type: &str, body: &mut Object, private: &mut Private) -> Result<()> {
    if let Some((_, clear)) = STATEMENTS.iter().find(|(name, _)| *name == record_type) {
        private.0.insert(OPENING, concealed::conceal(body, clear, random()?).map_err(Error::invalid)?);
    }
    Ok(())
}

/// Returns the opening of a record's concealed members, if the record has any.
pub(crate) fn opening(private: &Private) -> Option<&Value> {
    private.0.get(OPENING)
}

/// Returns the record's JSON with its concealed members put back, or `None` if their opening is lost.
pub(crate) fn reveal<'a>(record: &'a Value, private: &Private) -> Option<Cow<'a, Value>> {
    concealed::reveal(record, &private.0[OPENING])
}

/// Whether `record` is this node's, and conceals members whose opening is lost.
pub(crate) fn is_lost(record: &Record, private: &Private) -> bool {
    is_concealed(own_section(record)) && reveal(&record.value, private).is_none()
}

/// Whether `record` sets `flag` to false, and its opening is lost. Nobody can tell what such a record took away, so
/// an indexer must take away everything that it could have meant.
pub(crate) fn is_lost_withdrawal(record: &Record, private: &Private, flag: &str) -> bool {
    own_section(record)[flag].as_bool() == Some(false) && is_lost(record, private)
}

/// Whether a line names a peer or a referee in clear, as records of format 1 and of Mesh-LLM do.
pub(crate) fn shows_names(line: &Value) -> bool {
    let mut statements = STATEMENTS.iter().filter_map(|(name, _)| compute_attestation(line).get(name));
    statements.any(|statement| !is_concealed(statement)) || concealed::shows_names(line)
}

/// Tells the operator what becomes of a record that is being indexed without its opening.
pub(crate) fn warn_if_lost(record: &Record, private: &Private) {
    if let Some(record_type) = record.own_type().filter(|_| is_lost(record, private)) {
        let effect = match record_type {
            _ if is_lost_withdrawal(record, private, "trusted") => "every earlier peer and grant is taken off file",
            _ if is_lost_withdrawal(record, private, "granted") => "every earlier grant is taken back",
            _ => "the record has no effect",
        };
        log::warn!(
            "the salt of the {record_type} record at position {} is lost, so {effect}; restore a backup that has it",
            record.seq
        );
    }
}

fn own_section(record: &Record) -> &Value {
    record.own_type().map_or(&Value::Null, |name| &compute_attestation(&record.value)[name])
}
