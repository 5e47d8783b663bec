//! The operator's reason for a block, an undo or a retraction: private text that can be erased.

use hindlog_history::{Draft, Occasion};
use hindlog_store::Record;

use super::notes::checked_text;
use crate::Result;
use crate::private::Private;
use crate::sealing::Sealer;

/// The private value that holds the reason.
const REASON: &str = "reason";

/// Returns the reason to seal, unless it is blank.
pub(super) fn checked_reason(reason: Option<&str>) -> Result<Option<&str>> {
    checked_text("a reason", reason)
}

/// Returns the reason, unless none was given or it is erased.
pub(super) fn kept_reason(private: &Private) -> Option<String> {
    private.kept(REASON).parsed()
}

impl Sealer<'_, '_> {
    /// Like [`Sealer::seal_draft`], and keeps `reason`. The commitment to the reason stands beside the record's
    /// section, because a routing choice's section has only Mesh-LLM's members.
    pub(super) fn seal_with_reason(
        &mut self,
        draft: impl FnOnce(&Occasion<'_>) -> Draft,
        mut private: Private,
        reason: Option<&str>,
    ) -> Result<Record> {
        let Some(reason) = reason else { return self.seal_draft(draft, &private) };
        let digest = private.commit(REASON, reason.into(), true)?;
        let commit = |Draft { capsule, about }| Draft { capsule: capsule.attest("reason_digest", digest), about };
        self.seal_draft(|occasion| commit(draft(occasion)), &private)
    }
}
