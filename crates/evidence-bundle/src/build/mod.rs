//! Builds a bundle, with the same bytes as the existing implementations.

mod error;
mod log;
mod proofs;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hindlog_capsule::disclosure::Field;
use hindlog_local_log::{Checkpoint, Stamp};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, object};

pub use self::error::BuildError;
pub use self::log::{Entry, Log, MemoryLog};
use crate::members::{self, CERTIFICATE, KIND, PRODUCER_KEY, SELECTED, VERSION, citations, committed_payloads};
use crate::verify::check_claims;
use crate::{PayloadsMode, Policy};

/// What a bundle is to hold.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The record that the bundle is about.
    pub root: Digest,
    /// The number of steps for which citations are followed from the root. The bundle carries every record reached.
    pub closure_depth: u64,
    /// Further records to carry. Their citations are not followed.
    pub include: Vec<Digest>,
    /// The position from which every record under the checkpoint is carried. With `None`, the bundle holds only the
    /// records that the other members select.
    pub interval_from: Option<u64>,
    /// Whether the interval may hold padding. Some released verifiers reject such a bundle.
    pub carry_padding: bool,
    /// The values to reveal, by record.
    pub disclosures: BTreeMap<Digest, BTreeMap<Field, Value>>,
    /// The payloads that are withheld from every record on purpose.
    pub suppressed_fields: BTreeSet<Field>,
    /// The `payloads_mode` to state. With `None`, the mode is derived from the disclosures.
    pub payloads_mode: Option<PayloadsMode>,
    /// The key that the producer declares as its own.
    pub producer_key: Option<PublicKey>,
    /// Further blocks, by kind. A private kind starts with `x-`.
    pub extensions: Object,
    /// What the producer says that it checked.
    pub verification: Option<Object>,
}

impl Plan {
    /// The depth that a bundle has unless it states another.
    pub const DEFAULT_DEPTH: u64 = 2;

    /// Plans a bundle of one record with what it cites, and no payload.
    pub fn about(root: Digest) -> Self {
        Self {
            root,
            closure_depth: Self::DEFAULT_DEPTH,
            include: Vec::new(),
            interval_from: None,
            carry_padding: false,
            disclosures: BTreeMap::new(),
            suppressed_fields: BTreeSet::new(),
            payloads_mode: None,
            producer_key: None,
            extensions: Object::new(),
            verification: None,
        }
    }

    /// Returns the text of the bundle under `checkpoint`, which must be in the legacy form. `stamps` are witnesses'
    /// receipts for that checkpoint. The bundle is verified before it is returned.
    pub fn build(self, log: &impl Log, checkpoint: &Checkpoint, stamps: &[Stamp]) -> Result<String, BuildError> {
        let mut records = BTreeMap::new();
        let mut carry = |id: Digest| {
            let Some(seq) = log.position(id)? else { return Ok(None) };
            let Entry::Record(record) = log.entry(seq)? else { return Ok(None) };
            if seq > checkpoint.size().leaves() {
                return Err(BuildError::NotCovered(id));
            }
            let cited = citations(&record);
            records.insert(seq, record);
            Ok(Some(cited))
        };
        let missing = self.carry_closure(&mut carry)?;
        for &id in &self.include {
            carry(id)?.ok_or(BuildError::NotHeld(id))?;
        }
        let interval = match self.interval_from {
            Some(first) => proofs::interval(log, checkpoint, first, self.carry_padding, &mut records)?,
            None => Object::new(),
        };
        let certificate =
            Object::from_iter(interval.into_iter().chain(proofs::memberships(log, checkpoint, &records)?));
        let selection = self.interval_from.is_none().then_some(SELECTED);
        let mut bundle = self.assemble(records.into_values().collect(), missing, selection)?;
        bundle.insert("checkpoint", proofs::checkpoint(checkpoint, stamps));
        bundle.insert(CERTIFICATE, certificate);
        finish(bundle)
    }

    /// Returns the text of a bundle that carries all of `records`, and proves nothing about any log.
    pub fn build_without_log(self, records: Vec<Value>) -> Result<String, BuildError> {
        let held = by_id(&records);
        let missing = self.carry_closure(|id| Ok(held.get(&id).copied().map(citations)))?;
        finish(self.assemble(records, missing, None)?)
    }

    /// Walks the root's closure, and returns the ids that are not held. `carry` returns a held record's citations.
    fn carry_closure(
        &self,
        mut carry: impl FnMut(Digest) -> Result<Option<Vec<String>>, BuildError>,
    ) -> Result<Vec<String>, BuildError> {
        let cited = carry(self.root)?.ok_or(BuildError::NotHeld(self.root))?;
        let mut missing = Vec::new();
        members::walk_closure::<BuildError>(&self.root.to_string(), cited, self.closure_depth, |id| {
            let cited = id.parse().map_or(Ok(None), &mut carry)?;
            if cited.is_none() {
                missing.push(id.to_owned());
            }
            Ok(cited.unwrap_or_default())
        })?;
        Ok(missing)
    }

    /// Returns every member but those that concern the log.
    fn assemble(
        self,
        records: Vec<Value>,
        missing: Vec<String>,
        selection: Option<&str>,
    ) -> Result<Object, BuildError> {
        let mut completeness = object! {
            "closure_depth" => self.closure_depth,
            "payloads_mode" => self.checked_payloads_mode(&by_id(&records))?,
            "records_mode" => members::records_mode(missing.is_empty()),
            "missing" => missing,
            "suppressed_fields" => Value::from_iter(self.suppressed_fields),
        };
        completeness.insert_some("selection", selection);

        let mut extensions = self.extensions;
        if let Some(kind) = [PRODUCER_KEY, "composed/v1"].into_iter().find(|kind| extensions.contains(kind)) {
            return Err(BuildError::ReservedExtension(kind));
        }
        extensions.insert_some(PRODUCER_KEY, self.producer_key.map(|key| object! { "public_key" => key }));
        let disclosures = Object::from_iter(self.disclosures.into_iter().map(|(id, values)| {
            (id.to_string(), Object::from_iter(values.into_iter().map(|(field, value)| (field.as_str(), value))))
        }));

        let mut bundle = object! {
            "bundle_kind" => KIND,
            "bundle_version" => VERSION,
            "completeness" => completeness,
            "records" => records,
            "root" => self.root,
        };
        for (name, members) in [("disclosures", disclosures), ("extensions", extensions)] {
            bundle.insert_some(name, Some(members).filter(|members| !members.is_empty()));
        }
        bundle.insert_some("verification", self.verification);
        Ok(bundle)
    }

    /// Checks the disclosures against the carried records, and returns the `payloads_mode` to state.
    fn checked_payloads_mode(&self, carried: &HashMap<Digest, &Value>) -> Result<PayloadsMode, BuildError> {
        let withholds = |id: &Digest, record: &Value| {
            let is_disclosed =
                |field: &Field| self.disclosures.get(id).is_some_and(|values| values.contains_key(field));
            committed_payloads(record).any(|field| !self.suppressed_fields.contains(&field) && !is_disclosed(&field))
        };
        for (id, values) in &self.disclosures {
            if !carried.contains_key(id) {
                return Err(BuildError::NotCarried(*id));
            }
            if let Some(field) = values.keys().find(|field| self.suppressed_fields.contains(field)) {
                return Err(BuildError::DisclosedAndSuppressed(*field));
            }
        }
        let withholding = carried.iter().filter(|(id, record)| withholds(id, record)).map(|(id, _)| *id).min();
        match (self.payloads_mode, withholding) {
            (Some(PayloadsMode::All), Some(id)) => Err(BuildError::PayloadWithheld(id)),
            (Some(mode), _) => Ok(mode),
            (None, Some(_)) => Ok(PayloadsMode::Selected),
            (None, None) => Ok(PayloadsMode::All),
        }
    }
}

fn by_id(records: &[Value]) -> HashMap<Digest, &Value> {
    records.iter().filter_map(|record| Some((record["capsule_id"].as_digest()?, record))).collect()
}

fn finish(bundle: Object) -> Result<String, BuildError> {
    let bundle = Value::from(bundle);
    let text = bundle.canonical()?;
    let report = check_claims(&bundle, &Policy::default());
    match report.claims.values().filter(|claim| claim.failed()).find_map(|claim| claim.findings.first()) {
        Some(finding) => Err(BuildError::DoesNotVerify(finding.clone())),
        None => Ok(text),
    }
}
