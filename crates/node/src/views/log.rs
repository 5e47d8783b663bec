//! The log's size and its newest checkpoints, as a page shows them.

use hindlog_local_log::{Form, StampVerdict};
use hindlog_page::view::{CheckpointView, Excerpt, LogView, WitnessView};

use super::Views;
use crate::Result;
use crate::duplicates::records_within;
use crate::witness::Witness;

impl Views<'_> {
    /// The log's size, with its last `most` checkpoints.
    pub fn log(self, most: usize) -> Result<LogView> {
        self.node.read(|log| {
            let on_file = Witness::all(log)?;
            let total = log.last_anchor()?.map_or(0, |last| last.number + 1);
            let mut items = Vec::new();
            for number in (0..total).rev().take(most) {
                let Some(anchor) = log.anchor_by_number(number)? else { continue };
                let mut witnesses = Vec::new();
                for witness in &on_file {
                    for (_, stamp) in witness.receipts(log, anchor.leaves, anchor.leaves)? {
                        let signed = log.checkpoint(&anchor, Form::Legacy)?.record_body();
                        if let StampVerdict::Witnessed(receipt) = stamp.verify(&signed, Some(&witness.key_id)) {
                            let continuity = receipt.vouches_for_continuity(&signed);
                            witnesses.push(WitnessView { url: witness.url.to_string(), continuity });
                        }
                    }
                }
                items.push(CheckpointView {
                    number: number + 1,
                    anchor: anchor.digest(),
                    records: records_within(log, anchor.leaves)?,
                    issued_at: anchor.time,
                    witnesses,
                });
            }
            let records = records_within(log, log.leaves()?)?;
            let uncovered = records.saturating_sub(records_within(log, log.covered()?.min(log.leaves()?))?);
            let checkpoints = Excerpt { left_out: total as usize - items.len(), items };
            Ok(LogView { records, uncovered, checkpoints })
        })
    }
}
