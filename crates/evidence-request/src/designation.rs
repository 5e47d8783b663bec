//! The members by which a record matches a `correlation` or `exchange` subject. A store indexes its records by them.
//!
//! Revision -00 leaves these members open, so this module follows §3.1.1 of revision -03.

use hindlog_wire::Digest;
use hindlog_wire::json::{Object, Value};

/// A record in one of the formats for which the draft designates members.
#[derive(Clone, Copy, Debug)]
pub enum Designated<'a> {
    /// A capsule. An inline header is not examined: pass it separately as [`Designated::Header`].
    Capsule(&'a Object),
    /// An evidence-layer header.
    Header(&'a Object),
}

impl<'a> Designated<'a> {
    /// Returns the correlation identifiers that the record carries.
    pub fn correlations(self) -> Vec<&'a str> {
        let members: Vec<&Value> = match self {
            Self::Capsule(capsule) => {
                vec![
                    &capsule["action_id"],
                    &capsule["decision_id"],
                    &capsule["effect"]["external_ref"],
                    &capsule["chain"],
                ]
            }
            Self::Header(header) => {
                let added = header["correlation"].as_object().into_iter().flat_map(Object::iter);
                added.map(|(_, value)| value).chain([&header["subject_ref"]]).collect()
            }
        };
        members.into_iter().filter_map(Value::as_str).filter(|id| !id.is_empty()).collect()
    }

    /// Returns the digests of the exchange halves, which are other parties' records of an exchange, that the record
    /// cites.
    pub fn cited_halves(self) -> Vec<Digest> {
        let (list, relation, citing, target) = match self {
            Self::Capsule(capsule) => (&capsule["references"], "citation_purpose", "counterparty_half", "digest"),
            Self::Header(header) => (&header["links"], "type", "cites", "target"),
        };
        let citations = list.as_array().unwrap_or_default().iter().filter(|entry| entry[relation] == citing);
        citations.filter_map(|entry| entry[target].as_digest()).collect()
    }
}
