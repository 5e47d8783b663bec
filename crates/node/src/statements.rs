//! Records whose body is one typed JSON object, stored under the record type's name in the capsule's `compute_attestation`.

use hindlog_capsule::{ActionType, compute_attestation};
use hindlog_evidence_layer::{Description, EpistemicType, Link};
use hindlog_store::Record;
use hindlog_wire::Digest;
use hindlog_wire::json::{Object, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::private::Private;
use crate::sealing::Sealer;
use crate::{Error, Invalid, Result, concealed};

impl Sealer<'_, '_> {
    /// Seals `statement`, without its null members, as a record that `cites` an earlier one. A statement that
    /// names another party is concealed.
    pub(crate) fn seal_statement(
        &mut self,
        record_type: &str,
        statement: &impl Serialize,
        cites: Option<Digest>,
        private: &Private,
    ) -> Result<Record> {
        let members =
            Value::from_typed(statement).map_err(Error::invalid)?.into_object().ok_or(Invalid::NotAnObject)?;
        let mut body: Object = members.into_iter().filter(|(_, value)| !value.is_null()).collect();
        let mut private = private.clone();
        concealed::conceal_statement(record_type, &mut body, &mut private)?;
        let capsule = self.capsule(record_type, ActionType::Fyi)?.attest(record_type, body);
        let about = Description::new(record_type, EpistemicType::ProducerClaim).with_links(cites.map(Link::cites));
        self.seal(capsule, about, &private)
    }
}

/// Returns the statement in `record`, if this node sealed the record and it has this type. The type must be one that
/// is never concealed.
pub(crate) fn read<T: DeserializeOwned>(record: &Record, record_type: &str) -> Option<T> {
    open(record, &Private::default(), record_type)
}

/// Like [`read`], for a statement that may be concealed.
pub(crate) fn open<T: DeserializeOwned>(record: &Record, private: &Private, record_type: &str) -> Option<T> {
    if record.own_type() != Some(record_type) {
        return None;
    }
    compute_attestation(&*concealed::reveal(&record.value, private)?)[record_type].to_typed().ok()
}
