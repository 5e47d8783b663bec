//! Whether the witnesses that the user pinned have seen a log's last checkpoint.

use hindlog_local_log::{CheckpointLine, StampVerdict};
use hindlog_wire::PublicKey;

use super::{Options, Status, VerifyReport};
use crate::transport::Url;

pub(crate) const WITNESS: &str = "witness";

impl VerifyReport {
    /// One check for each pinned witness. `seen` gives the most leaves for which its receipt verifies.
    pub(super) fn check_witnesses(
        &mut self,
        options: &Options,
        leaves: u64,
        seen: impl Fn(&Url, &PublicKey) -> Result<Option<u64>, String>,
    ) {
        let mut witnessed = Vec::new();
        for (url, key) in &options.witnesses {
            let (status, detail) = match seen(url, key) {
                Ok(Some(seen)) if seen == leaves => {
                    witnessed.push(url);
                    (Status::Passed, format!("{url} signed a receipt for the last checkpoint"))
                }
                Ok(Some(seen)) => (Status::Incomplete, format!("{url} has seen {seen} of the {leaves} leaves so far")),
                Ok(None) => (Status::Incomplete, format!("there is no receipt from {url}")),
                Err(cause) => (Status::Failed, format!("{url}: {cause}")),
            };
            self.check(WITNESS, status, detail);
        }
        self.fact("witnessed_by", witnessed);
    }

    /// The same, from the receipts on checkpoint lines that are known to be one chain, oldest first.
    pub(super) fn check_stamped(&mut self, options: &Options, lines: &[CheckpointLine]) {
        let Some(last) = lines.last().filter(|_| !options.witnesses.is_empty()) else { return };
        self.check_witnesses(options, last.record().body().size.leaves(), |url, key| {
            for record in lines.iter().rev().map(CheckpointLine::record) {
                let named = |ts_url: &str| ts_url.trim_end_matches('/') == &*url.base();
                for stamp in record.stamps.iter().filter(|stamp| !stamp.is_stub && named(&stamp.ts_url)) {
                    match stamp.verify(record.body(), Some(key)) {
                        StampVerdict::Witnessed(_) => return Ok(Some(record.body().size.leaves())),
                        StampVerdict::Invalid(error) => return Err(error.to_string()),
                        StampVerdict::Unverified => {}
                    }
                }
            }
            Ok(None)
        });
    }
}
