//! The text report of a verification, in the order that §6.3 requires. Text from the file is quoted and escaped.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use hindlog_wire::Timestamp;

use super::{Acceptance, Deal, Mode, NAME, Verification};
use crate::{MessageType, Property, Status};

/// The caveats that a verifier must show before any count.
pub const CAVEATS: [&str; 2] = [
    "Outcomes: not established. No sale, payment, delivery, receipt or return is shown, and none is shown to have failed.",
    "Coverage: holder_selected, completeness not asserted. The holder chose these deals and may have left out others.",
];

/// The other things that the Basic level does not establish or does not hide.
pub const LIMITS: [&str; 8] = [
    "Not established: that anything happened at either time. No witness confirms them.",
    "Not established: who holds the key, or that this key sealed the records.",
    "Nothing proves that these records are in the log or are all of their deal's, or that the anchor is real or recent.",
    "An earlier anchor hides a later failure.",
    "Each label is the holder's own, and nobody else confirms it.",
    "References and record ids are the same for every recipient, so two recipients can match deals.",
    "Gaps between positions show how much else the holder's log holds.",
    "Naming a recipient does not keep the file secret: the recipient can forward it.",
];

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let verdict = match self.acceptance {
            Acceptance::Accepted(_) => "accepted",
            Acceptance::NoKeyTrusted => "self-consistent, but no key is trusted, so the counts are withheld",
            Acceptance::NotAccepted => "not accepted",
        };
        writeln!(f, "Personal History ({NAME}): {verdict}")?;
        match &self.recipient {
            Some(recipient) => writeln!(f, "Recipient: {recipient:?}")?,
            None => writeln!(f, "Recipient: none named")?,
        }
        for key in &self.holder_keys {
            writeln!(f, "Holder key: {key}")?;
        }
        writeln!(f, "\n{}\n", CAVEATS.join("\n"))?;
        if let (Acceptance::Accepted(deals), Some(counts)) = (&self.acceptance, self.counts()) {
            writeln!(f, "Selected deals: {}", deals.len())?;
            for (state, count) in counts {
                writeln!(f, "  {state}: {count}")?;
            }
            for deal in deals {
                write_deal(f, deal)?;
            }
            writeln!(f, "\nWords")?;
            for (word, meaning) in self.glossary() {
                writeln!(f, "  {word}: {meaning}")?;
            }
            writeln!(f)?;
        }
        self.write_checks(f)?;
        write!(f, "\nLimits\n  {}", LIMITS.join("\n  "))
    }
}

fn write_deal(f: &mut Formatter<'_>, deal: &Deal) -> fmt::Result {
    let time = |time: Option<Timestamp>| time.map_or_else(|| "not given".into(), |time| time.to_string());
    writeln!(f, "\nDeal {:?}, {}; records: {}", deal.reference, deal.state, deal.steps.len())?;
    writeln!(f, "  {:>8}  {:14}  {:20}  {:20}  holder's label", "position", "kind", "committed", "claimed")?;
    for step in &deal.steps {
        let committed = time(step.committed_at);
        let claimed = time(step.event_time_claim);
        let label = step.epistemic_type.map_or("not given", |label| label.as_str());
        writeln!(f, "  {:>8}  {:14}  {committed:20}  {claimed:20}  {label}", step.leaf_index, step.record_type)?;
    }
    Ok(())
}

impl Verification {
    /// Returns the part of the summary that lists each check with its result.
    pub fn checks(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.write_checks(f))
    }

    /// Explains the words with which the steps of an accepted History are shown.
    pub fn glossary(&self) -> Vec<(&'static str, &'static str)> {
        let Acceptance::Accepted(deals) = &self.acceptance else { return Vec::new() };
        let steps = deals.iter().flat_map(|deal| &deal.steps);
        let labels: BTreeSet<_> = steps.filter_map(|step| step.epistemic_type).collect();
        let terms = [
            ("committed", "when the step was recorded, by the holder's clock"),
            ("claimed", "when the holder's agent says that the step happened"),
            ("anchor", "the checkpoint of the holder's log that the answers name"),
        ];
        terms.into_iter().chain(labels.into_iter().map(|label| (label.as_str(), label.meaning()))).collect()
    }

    /// Says in plain words why the History is not accepted, beginning with the exchanges.
    pub fn faults(&self) -> impl Iterator<Item = String> {
        let failed = self.history_properties.iter().filter(|(_, status)| *status != Status::Pass);
        let of_whole = failed.map(|(property, _)| format!("it is not true that {}", property.meaning()));
        self.exchange_faults().chain(of_whole)
    }

    fn exchange_faults(&self) -> impl Iterator<Item = String> {
        (1..).zip(&self.exchanges).filter(|(_, exchange)| !exchange.accepted).map(|(number, exchange)| {
            let fault = match (exchange.message_type, exchange.properties.first_fault()) {
                (MessageType::Envelope, Some((property, status))) => property.fault(status),
                (MessageType::Envelope, None) => "the answer is not one of this level".into(),
                (other, _) => format!("the reply is no answer ({other})"),
            };
            format!("in exchange {number}, {fault}")
        })
    }

    fn write_checks(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mode = match self.mode {
            Mode::Asked => "asked: each answer is bound to the recipient's own request",
            Mode::HandedOver => "handed over: nothing shows that the recipient asked",
        };
        writeln!(f, "Checks ({mode})")?;
        for &property in Property::ALL {
            self.write_property(f, property)?;
        }
        for (property, status) in self.history_properties.iter() {
            writeln!(f, "  {status:11}  {property}: whether {}", property.meaning())?;
        }
        for (stream, status) in &self.tick_paths {
            writeln!(f, "  {status:11}  tick path of {stream:?}")?;
        }
        writeln!(f, "  {:11}  that the anchor is witnessed, and commits to each deal's log", Status::NotChecked)?;
        self.exchange_faults().try_for_each(|fault| writeln!(f, "  Not accepted: {fault}"))
    }

    /// Writes one line for each status that `property` has. If the exchanges differ, each line says how many have that
    /// status.
    fn write_property(&self, f: &mut Formatter<'_>, property: Property) -> fmt::Result {
        let check = format!("{property}: whether {}", property.meaning());
        for &status in Status::ALL {
            let all = self.exchanges.iter().flat_map(|exchange| exchange.properties.iter());
            match all.filter(|entry| *entry == (property, status)).count() {
                0 => {}
                count if count == self.exchanges.len() => writeln!(f, "  {status:11}  {check}")?,
                count => writeln!(f, "  {status:11}  {check} ({count} of {} exchanges)", self.exchanges.len())?,
            }
        }
        Ok(())
    }
}
