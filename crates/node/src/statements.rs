//! Records whose body is one typed block, under their own type's name in the capsule's `compute_attestation`.

use hindlog_capsule::{ActionType, compute_attestation};
use hindlog_evidence_layer::{Description, EpistemicType, Link};
use hindlog_store::Record;
use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::private::Private;
use super::sealing::Sealer;
use crate::{Error, Result};

impl Sealer<'_, '_> {
    /// Seals `statement`, without its null members, as a record that `cites` an earlier one.
    pub(super) fn seal_statement(
        &mut self,
        record_type: &str,
        statement: &impl Serialize,
        cites: Option<Digest>,
        private: &Private,
    ) -> Result<Record> {
        let members = Value::from_typed(statement).map_err(Error::invalid)?.into_object().unwrap_or_default();
        let block: hindlog_wire::json::Object = members.into_iter().filter(|(_, value)| !value.is_null()).collect();
        let capsule = self.capsule(record_type, ActionType::Fyi)?.attest(record_type, block);
        let about = Description::new(record_type, EpistemicType::ProducerClaim).with_links(cites.map(Link::cites));
        self.seal(capsule, about, private)
    }
}

/// The statement of a record of this type that this node sealed.
pub(super) fn read<T: DeserializeOwned>(record: &Record, record_type: &str) -> Option<T> {
    (record.own_type() == Some(record_type)).then(|| compute_attestation(&record.value)[record_type].to_typed().ok())?
}
