//! Verdicts, as a page shows them.

use hindlog_history::Heading;
use hindlog_page::view::{JudgedView, Newest, Payloads, VerdictView};
use hindlog_store::Reader;

use crate::judging::decided::verdicts_about;
use crate::judging::explained::{withdrawal, work};
use crate::judging::rows::entry_at;
use crate::judging::tallies::Tallies;
use crate::judging::{Judged, OpenedVerdict};
use crate::private::Private;
use crate::views::{Depth, PAGE};
use crate::{Name, Result, Views};

impl Views<'_> {
    /// One page of the verdicts that one of a peer's counts stands for.
    pub fn verdicts(self, peer: &Name, heading: Heading, before: Option<u64>) -> Result<Newest<VerdictView>> {
        self.node.read(|log| {
            let peer = self.known_peer(log, peer)?;
            let positions = Tallies::of(log, &peer)?.positions(heading, before, PAGE + 1)?;
            Newest::read(positions.into_iter().map(Ok), PAGE, |seq| self.verdict_about(log, &peer, seq))
        })
    }

    /// The counted verdicts on the record at `judged`.
    pub(crate) fn verdicts_on(self, log: &Reader<'_>, judged: u64) -> Result<Vec<VerdictView>> {
        let mut views = Vec::new();
        for seq in verdicts_about(log, judged) {
            views.extend(self.verdict_at(log, seq?, Depth::Verdicts)?.filter(|view| view.not_counted.is_none()));
        }
        Ok(views)
    }

    /// Of a verdict whose salt is lost, only the index entry is left to show.
    pub(super) fn verdict_about(self, log: &Reader<'_>, peer: &str, seq: u64) -> Result<VerdictView> {
        if let Some(view) = self.verdict_at(log, seq, Depth::Verdicts)? {
            return Ok(view);
        }
        let entry = entry_at(log, peer, seq)?;
        Ok(VerdictView {
            id: entry.verdict_id,
            ruling: String::new(),
            referee: entry.referee,
            grader: None,
            note: None,
            time: entry.time,
            judged: Vec::new(),
            not_counted: entry.outcome.err(),
            retracted_because: None,
        })
    }

    /// Returns the verdict that the record at `seq` holds, checked again under today's keys.
    pub(crate) fn verdict_at(self, log: &Reader<'_>, seq: u64, depth: Depth) -> Result<Option<VerdictView>> {
        let opened = self.node.open_verdict(log, &log.record(seq)?, &Private::load(log, seq)?)?;
        let Some(OpenedVerdict {
            verdict_capsule_id: id,
            ruling,
            referee,
            time,
            judged,
            grader,
            note,
            not_counted,
            ..
        }) = opened
        else {
            return Ok(None);
        };
        let mut sides = Vec::new();
        for side in judged {
            let mut payloads = Payloads::default();
            if depth == Depth::Payloads {
                let kept = work(log, &side)?;
                payloads = Payloads { input: kept.input, output: kept.output };
            }
            let Judged { peer, record, seq: position, bucket } = side;
            sides.push(JudgedView { peer, bucket, record, position, payloads });
        }
        let retracted_because = withdrawal(log, seq)?.and_then(|retraction| retraction.reason);
        let ruling = ruling.to_string();
        Ok(Some(VerdictView { id, ruling, referee, grader, note, time, judged: sides, not_counted, retracted_because }))
    }
}
