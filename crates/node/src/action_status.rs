//! How an action ended, in the capsule's own vocabulary (§5.3, §5.5), so that any reader of capsules can tell.

use std::fmt;
use std::str::FromStr;

use hindlog_capsule::{Builder, Decision, DisposedBy, Disposition, Effect, EffectAttestation, VerdictClass};
use hindlog_wire::json::Value;

use crate::{Error, Invalid};

/// How an action ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionStatus {
    /// It was carried out.
    Ok,
    /// It was attempted, and ended in an error.
    Failed,
    /// It was refused, and never attempted.
    Denied,
}

impl ActionStatus {
    const ALL: [Self; 3] = [Self::Ok, Self::Failed, Self::Denied];

    /// The word that flags and JSON use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Failed => "failed",
            Self::Denied => "denied",
        }
    }

    fn class(self) -> VerdictClass {
        match self {
            Self::Ok => VerdictClass::EXECUTED,
            Self::Failed => VerdictClass::ERRORED,
            Self::Denied => VerdictClass::DENIED,
        }
    }

    pub(crate) fn state_in(self, capsule: Builder) -> Builder {
        let accepted = Disposition::accepted(self.class());
        match self {
            Self::Ok => capsule.disposition(accepted),
            Self::Failed => {
                capsule.disposition(accepted).effect(Effect::failed(EffectAttestation::RUNTIME_CLAIMED, None, None))
            }
            Self::Denied => {
                let rejected = Disposition::new(Decision::REJECT, DisposedBy::Policy);
                capsule.disposition(Disposition { verdict_class: Some(self.class()), ..rejected })
            }
        }
    }

    pub(crate) fn stated_in(capsule: &Value) -> Option<Self> {
        Self::ALL.into_iter().find(|status| capsule["disposition"]["verdict_class"] == status.class())
    }
}

impl FromStr for ActionStatus {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|status| status.as_str().eq_ignore_ascii_case(text.trim()));
        Ok(found.ok_or_else(|| Invalid::NotAStatus(text.into()))?)
    }
}

impl fmt::Display for ActionStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

hindlog_wire::serde_as_text!(ActionStatus, ActionStatus::ALL);
