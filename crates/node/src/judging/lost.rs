//! Indexes a concealed record whose opening is lost, so that the loss revives no key and no earlier rule.

use hindlog_history::{Entry, Exclusion, Fact, Source};
use hindlog_store::{Record, Writer};

use super::facts::fact_at;
use super::rows::{ENTRIES, JUDGED, RULE};
use super::tallies;
use crate::lookup::link_targets;
use crate::private::Private;
use crate::{Result, concealed, peers};

pub(crate) fn index_lost(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    if !concealed::is_lost(record, private) {
        return Ok(());
    }
    concealed::warn_if_lost(record, private);
    match record.own_type() {
        _ if concealed::is_lost_withdrawal(record, private, "trusted") => peers::index_removal_of_all(log),
        // Neither this rule without its exemptions nor the rule that it replaced is what the operator set.
        Some("stop_routing_rule") => Ok(log.delete(&RULE.key())?),
        Some(name) if name.ends_with("_issued") => index_verdict(log, record, Source::Issued),
        Some(name) if name.ends_with("_received") => index_verdict(log, record, Source::Received),
        _ => Ok(()),
    }
}

/// Lists a verdict as unverified under the peers of its ask. The verdict's id is lost too, so its record's id stands in.
fn index_verdict(log: &Writer<'_>, record: &Record, source: Source) -> Result<()> {
    let Some(ask) = link_targets(record).next() else { return Ok(()) };
    let Some(seq) = log.position(ask)? else { return Ok(()) };
    let (_, Some(Fact::Ask(sealed))) = fact_at(log, seq)? else { return Ok(()) };
    let entry = Entry {
        position: record.seq,
        verdict_id: record.id,
        referee: sealed.ask.referee().into(),
        referee_key: sealed.ask.referee_key(),
        model: sealed.ask.model().map(String::from),
        time: Some(record.time.floor_minute()),
        source,
        outcome: Err(Exclusion::Unverified),
    };
    for peer in sealed.ask.subjects().peers() {
        log.put_json(&JUDGED.key().text(peer), &peer)?;
        log.put_json(&ENTRIES.key().text(peer).number(record.seq), &entry)?;
        tallies::add(log, peer, &entry)?;
    }
    Ok(())
}
