//! Which members make a record answer a `correlation` or `exchange` subject. Revision -00 leaves this open; these
//! are the designations of -03 §3.1.1. A store indexes its records by them.

use hindlog_wire::Digest;
use hindlog_wire::json::{Object, Value};

/// The formats for which members are designated.
#[derive(Clone, Copy, Debug)]
pub enum Designated<'a> {
    /// A capsule. A header inside it is a record of its own here.
    Capsule(&'a Object),
    /// An evidence-layer header.
    Header(&'a Object),
}

impl<'a> Designated<'a> {
    /// The correlation identifiers that the record carries.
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

    /// The exchange halves that the record cites.
    pub fn cited_halves(self) -> Vec<Digest> {
        let (list, relation, citing, target) = match self {
            Self::Capsule(capsule) => (&capsule["references"], "citation_purpose", "counterparty_half", "digest"),
            Self::Header(header) => (&header["links"], "type", "cites", "target"),
        };
        let citations = list.as_array().unwrap_or_default().iter().filter(|entry| entry[relation] == citing);
        citations.filter_map(|entry| entry[target].as_digest()).collect()
    }
}
