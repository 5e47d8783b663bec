//! Records, HALO events and deals, as a page shows them.

use std::cmp::Reverse;

use hindlog_evidence_request::personal::StepKind;
use hindlog_halo_analysis::{Channel, EventId};
use hindlog_page::view::{DealView, EventView, Newest, RecordRow, RecordView};
use hindlog_store::Reader;

use super::{Depth, PAGE, Views};
use crate::{ActionStatus, DealSummary, IdPrefix, ListRequest, Listed, Result, deals, halo};

/// The most verdicts that are opened for one block.
const MOST_CITED: usize = 100;
/// The most steps that are shown of one deal.
const MOST_STEPS: usize = 8;

impl Views<'_> {
    /// One page of the records that the request selects. Its limit is not used.
    pub fn records(self, request: ListRequest) -> Result<Newest<RecordRow>> {
        let page = self.node.list_page(ListRequest { limit: Some(PAGE), after: None, ..request })?;
        Ok(Newest { items: page.records.iter().rev().map(row).collect(), more_before: page.more_before })
    }

    /// The record or the verdict with this id.
    pub fn record(self, id: &IdPrefix) -> Result<RecordView> {
        let shown = self.node.show(id)?;
        let seq = shown.summary.seq;
        self.node.read(|log| {
            let verdict = if shown.verdict.is_some() { self.verdict_at(log, seq, Depth::Payloads)? } else { None };
            let choice = shown.opening.as_ref().map(|_| self.choice_at(log, seq, MOST_CITED, Depth::Payloads));
            let event = halo::event_at(log, seq)?;
            // The views of a verdict and of an event have these two texts already.
            let is_repeated = |name| (name == "note" && verdict.is_some()) || (name == "summary" && event.is_some());
            let texts = shown.texts().filter(|(name, _)| !is_repeated(*name)).map(|(name, text)| (name, text.clone()));
            Ok(RecordView {
                row: row(&shown.summary),
                fields: shown.fields(),
                texts: texts.collect(),
                payloads: shown.payloads(),
                covered_by: shown.covered_by,
                verdict,
                choice: choice.transpose()?,
                event,
                judged_in: self.verdicts_on(log, seq)?,
                sealed: shown.record.clone(),
            })
        })
    }

    /// The record of a HALO event.
    pub fn record_of_event(self, id: EventId) -> Result<RecordView> {
        self.record(&self.node.read(|log| halo::record_of(log, id))?.into())
    }

    /// One page of the links on one of an agent's channels, among its events with ids below `before`.
    pub fn links(self, agent: &str, channel: Channel, before: Option<u64>) -> Result<Newest<[EventView; 2]>> {
        self.node.channel_links(agent, channel, before, PAGE)
    }

    /// One page of the deals that were opened before the position `before`.
    pub fn deals(self, before: Option<u64>) -> Result<Newest<DealView>> {
        let Newest { items, more_before } = self.node.deals().newest(before, PAGE)?;
        let items = self.node.read(|log| items.into_iter().map(|summary| deal(log, summary)).collect())?;
        Ok(Newest { items, more_before })
    }
}

fn deal(log: &Reader<'_>, summary: DealSummary) -> Result<DealView> {
    let DealSummary { deal, record, opened_at, party, note, steps } = summary;
    let positions: Vec<u64> = deals::steps(log, &deal).collect::<Result<_, _>>()?;
    let mut shown = Vec::from_iter(positions.into_iter().zip(steps.iter().copied()));
    shown.sort_by_key(|(seq, kind)| Reverse((*kind == StepKind::Failed, *seq)));
    shown.truncate(MOST_STEPS);
    shown.sort_by_key(|(seq, _)| *seq);
    let mut shown_steps = Vec::new();
    for (seq, kind) in shown {
        let leaf = log.leaf(seq)?;
        shown_steps.push((kind, leaf.time, leaf.id));
    }
    Ok(DealView { reference: deal, record, opened_at, party, note, steps, shown_steps })
}

fn row(record: &Listed) -> RecordRow {
    let facets = &record.facets;
    RecordRow {
        id: record.id,
        position: record.seq,
        time: record.time,
        kind: record.kind().into(),
        action: facets.action.clone(),
        peer: facets.peer.clone(),
        agent: facets.agent.clone(),
        status: facets.status.map(ActionStatus::as_str),
        labels: facets.labels.iter().map(|(key, value)| format!("{key}={value}")).collect(),
    }
}
