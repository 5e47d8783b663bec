//! Verifying a node's own store.

use hindlog_verify::{CheckName, VerifyReport, ledger};

use crate::verify::Options;
use crate::{Error, Node, Result, witness};

impl Node {
    /// Checks the whole store: every record and checkpoint, the tree and the indexes, and that it is not an old copy.
    /// With no keys given, the store's own key is trusted, and its checkpoints vouch for what was imported.
    pub fn verify(&self, options: &Options) -> Result<VerifyReport> {
        let demands = options.demands()?;
        let signable = self.store.check_signable().map_err(Error::from);
        self.read(|log| {
            let mut checkpoints = Vec::new();
            let mut damage = None;
            for anchor in log.anchors_covering(0) {
                match anchor.and_then(|anchor| witness::stamped_line(log, &anchor)) {
                    Ok(line) => checkpoints.push(line),
                    Err(error) => damage = damage.or(Some(error)),
                }
            }
            // The lines are read as they are, damaged or not, so that each fault is named by the check that it breaks.
            let total = log.leaves()?;
            let lines = (1..).zip(log.unchecked_lines()).map(|(done, line)| {
                demands.progress.step("checking", done, Some(total));
                line
            });
            let (mut report, signers) = ledger::verify_store(checkpoints, lines, &demands)?;

            let storage = match damage {
                Some(error) => Err(error.into()),
                None => log.audit_rows().map_err(Error::from).and_then(|()| self.audit_indexes(log)),
            };
            let intact = "every row is as it was written, and the tree and indexes follow from the records";
            report.check_result(CheckName::Storage, storage.map(|()| intact));
            let current = "the log extends the last head that this machine remembers";
            report.check_result(CheckName::Head, signable.map(|()| current));

            let own = [self.identity().key];
            if demands.keys.is_empty() {
                report.check_signers(&own, &own);
            } else {
                report.check_signers(if signers.is_empty() { &own } else { &signers }, &demands.keys);
            }
            demands.all_applied(&report).map_err(Error::invalid)?;
            Ok(report)
        })
    }
}
