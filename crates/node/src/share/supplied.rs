//! Payloads that the operator supplies, because the store kept only their nonces.

use std::collections::{BTreeMap, HashMap};

use hindlog_capsule::disclosure::Field;
use hindlog_store::{Reader, Record};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::input::{self, Typed};
use crate::lookup::find_leaf;
use crate::private::Private;
use crate::{IdPrefix, Invalid, Label, Labels, Refused, Result, payloads};

/// The payloads of one record, which is named by its id or by its `request` label.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SuppliedPayloads {
    /// The record's id, or its first eight digits or more.
    #[serde(alias = "id")]
    #[schemars(with = "Option<String>")]
    pub record: Option<IdPrefix>,
    /// The value of the record's `request` label.
    pub request: Option<String>,
    /// What went in, as it was recorded.
    #[serde(deserialize_with = "present")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub input: Option<Value>,
    /// What came out, as it was recorded.
    #[serde(deserialize_with = "present")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub output: Option<Value>,
}

/// A payload that is null is a payload like any other.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl SuppliedPayloads {
    /// Reads a JSON object with this type's members. The request may also stand in `labels`, so the line that was
    /// recorded can be given again as it is.
    pub fn from_json(mut line: Value) -> Result<Self> {
        // The payloads and labels bypass serde, which would lose the exact text of their numbers.
        let mut take = |name| line.as_object_mut()?.remove(name);
        let (input, output) = (take("input"), take("output"));
        let labels = Labels::from_json(&take(crate::labels::LABELS).unwrap_or_default())?;
        let Typed::<Self> { value: named, .. } = input::typed(&line)?;
        let request = named.request.or_else(|| labels.get(Label::REQUEST).map(String::from));
        if named.record.is_none() && request.is_none() {
            return Err(Invalid::PayloadsOfNoRecord.into());
        }
        Ok(Self { record: named.record, request, input, output })
    }

    fn get(&self, field: Field) -> Option<&Value> {
        match field {
            Field::AgentInput => self.input.as_ref(),
            Field::AgentOutput => self.output.as_ref(),
        }
    }
}

/// Supplied payloads, by the record that each names.
#[derive(Default)]
pub(super) struct Supply<'a> {
    by_id: HashMap<Digest, Vec<&'a SuppliedPayloads>>,
    by_request: HashMap<&'a str, Vec<&'a SuppliedPayloads>>,
    /// For each request whose payload was tried, a record that it differs from, or `None` once any record has matched.
    tried: BTreeMap<(String, Field), Option<Digest>>,
}

impl<'a> Supply<'a> {
    pub fn new(log: &Reader<'_>, supplied: &'a [SuppliedPayloads]) -> Result<Self> {
        let mut supply = Self::default();
        for each in supplied {
            match (&each.record, &each.request) {
                (Some(id), _) => supply.by_id.entry(find_leaf(log, id)?.id).or_default().push(each),
                (None, Some(request)) => supply.by_request.entry(request).or_default().push(each),
                (None, None) => return Err(Invalid::PayloadsOfNoRecord.into()),
            }
        }
        Ok(supply)
    }

    /// Returns the value whose digest the record holds for `field`, if that is kept or supplied. Retries can share a
    /// request label, so it is enough that one of a request's payloads matches one of its records.
    pub fn opening(&mut self, record: &Record, private: &Private, field: Field) -> Result<Option<Value>> {
        let name = field.as_str();
        let labels = Labels::of(private);
        let by_request = labels.get(Label::REQUEST).and_then(|request| self.by_request.get(request));
        let named = self.by_id.get(&record.id).into_iter().chain(by_request).flatten();
        let mut candidates = named.filter_map(|supplied| supplied.get(field)).peekable();
        // Without the nonce, an erased payload cannot be proved even by someone who still has it.
        let is_erased = record.own_type().is_some() && !private.0.contains(name);
        let kept = || private.is_kept(name).then(|| private.0[name].clone());
        if candidates.peek().is_none() || is_erased {
            return Ok(kept());
        }
        let request = labels.get(Label::REQUEST).filter(|_| !self.by_id.contains_key(&record.id)).map(String::from);
        let committed = payloads::commitment(record, field).and_then(Value::as_digest);
        for payload in candidates {
            // Other implementations commit to a payload without a nonce.
            let opening = private.reopen(name, payload)?.map_or_else(|| payload.clone(), Value::from);
            if opening.digest().is_ok_and(|digest| Some(digest) == committed) {
                self.tried.extend(request.map(|request| ((request, field), None)));
                return Ok(Some(opening));
            }
        }
        let request = request.ok_or(Refused::PayloadDiffers { record: record.id, field })?;
        self.tried.entry((request, field)).or_insert(Some(record.id));
        Ok(kept())
    }

    /// Fails if a request's payloads matched none of its records.
    pub fn finish(self) -> Result<()> {
        match self.tried.into_iter().find_map(|((_, field), differing)| Some((field, differing?))) {
            Some((field, record)) => Err(Refused::PayloadDiffers { record, field }.into()),
            None => Ok(()),
        }
    }
}
