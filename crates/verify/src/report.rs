//! What a verification found. Its verdict is computed from its checks, so none can be left out of it.

use hindlog_capsule::class1::{self, Severity};
use hindlog_evidence_request::personal::Verification;
use hindlog_local_log::{Continuity, Head};
use hindlog_wire::PublicKey;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

/// How one check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It holds.
    Passed,
    /// It does not hold.
    Failed,
    /// It could not be made, and without it the answer is not whole.
    Incomplete,
    /// It was not made, and need not be.
    NotChecked,
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
            Self::NotChecked => "not checked",
        })
    }
}

/// One thing that was, or was not, checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    /// A stable word for it.
    pub name: &'static str,
    /// How it ended.
    pub status: Status,
    /// What was found, for people.
    pub detail: String,
}

/// Something noticed at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct VerifyFinding {
    /// Only an error fails the verification.
    pub severity: Severity,
    /// A stable word for it.
    pub code: &'static str,
    /// The number of the capsule draft's check, if it is one of those.
    pub check: Option<u8>,
    /// The position in the log, from 1.
    pub position: Option<u64>,
    /// The file.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u64>,
    /// What is wrong, for people.
    pub detail: String,
}

impl From<&class1::Class1Finding> for VerifyFinding {
    fn from(finding: &class1::Class1Finding) -> Self {
        let class1::Class1Finding { severity, check, code, detail } = finding;
        let (severity, check, code, detail) = (*severity, *check, code.as_str(), detail.to_string());
        Self { severity, code, check, position: None, file: None, line: None, detail }
    }
}

/// The result of verifying anything.
#[derive(Clone, Debug)]
pub struct VerifyReport {
    /// What kind of thing it is, such as `ledger`.
    pub subject: &'static str,
    /// What was checked and what was not, in order.
    pub checks: Vec<Check>,
    /// What was noticed, by place.
    pub findings: Vec<VerifyFinding>,
    /// What it says, by name, such as `records`. Believe them only if the report is ok.
    pub facts: Map<String, Value>,
    /// What passing does not show.
    pub does_not_show: &'static str,
    /// What a personal History says. Its profile fixes the words and their order, which `Display` gives.
    pub personal: Option<Verification>,
    /// The last signed state that it holds, which a later one can be made to extend.
    pub(crate) head: Option<Head>,
}

impl VerifyReport {
    pub(crate) fn new(subject: &'static str, does_not_show: &'static str) -> Self {
        Self {
            subject,
            checks: Vec::new(),
            findings: Vec::new(),
            facts: Map::new(),
            does_not_show,
            personal: None,
            head: None,
        }
    }

    /// Nothing failed.
    pub fn ok(&self) -> bool {
        !self.has(Status::Failed) && self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }

    /// Nothing failed, and nothing that the answer needs is missing, such as a trusted key.
    pub fn complete(&self) -> bool {
        self.ok() && !self.has(Status::Incomplete)
    }

    pub(crate) fn check(&mut self, name: &'static str, status: Status, detail: impl Into<String>) {
        self.checks.push(Check { name, status, detail: detail.into() });
    }

    /// A check that passed or failed, with what to say either way.
    pub(crate) fn outcome(&mut self, name: &'static str, result: Result<impl Into<String>, impl ToString>) {
        match result {
            Ok(detail) => self.check(name, Status::Passed, detail),
            Err(cause) => self.check(name, Status::Failed, cause.to_string()),
        }
    }

    /// Holds whoever signed against the keys that the user trusts.
    pub(crate) fn check_signers(&mut self, signers: &[PublicKey], trusted: &[PublicKey]) {
        let list = |keys: &[PublicKey]| keys.iter().map(PublicKey::to_string).collect::<Vec<_>>().join(", ");
        let others: Vec<_> = signers.iter().copied().filter(|signer| !trusted.contains(signer)).collect();
        let (status, detail) = match (signers, trusted, &*others) {
            ([], ..) => (Status::Incomplete, "nothing here has a valid signature, so anyone could have made it".into()),
            (_, [], _) => (
                Status::Incomplete,
                format!(
                    "no key is trusted, so anyone could have made this; it is signed by {}: pass --key with the key you expect",
                    list(signers)
                ),
            ),
            (.., []) => (Status::Passed, format!("signed by {}, which you trust", list(signers))),
            _ => (Status::Failed, format!("signed by {}, which is not among the keys given", list(&others))),
        };
        self.fact("signers", signers);
        self.check("signer", status, detail);
    }

    /// How the log stands to a checkpoint that was verified earlier.
    pub(crate) fn check_continuity(&mut self, name: &'static str, continuity: &Continuity) {
        let (status, detail) = match continuity {
            Continuity::Extends => (Status::Passed, "it extends the earlier checkpoint"),
            Continuity::Fork(_) => {
                (Status::Failed, "a fork: the key signed two different histories. Keep both as proof")
            }
            Continuity::Rollback => (Status::Failed, "a rollback: the log is shorter than it was"),
            Continuity::OtherLog => (Status::Failed, "the earlier checkpoint is of another log or key"),
            Continuity::Undetermined => (
                Status::Incomplete,
                "nothing here links it to the earlier checkpoint; `hindlog ask --since FILE` asks for the proof",
            ),
        };
        // A log can be held against two checkpoints, and a later pass must not hide a conflict with the first.
        if self
            .facts
            .get("continuity")
            .is_none_or(|said| said == Continuity::Extends.code() || status == Status::Failed)
        {
            self.fact("continuity", continuity.code());
        }
        self.check(name, status, detail);
    }

    pub(crate) fn fact(&mut self, name: &str, value: impl Serialize) {
        self.facts.insert(name.into(), serde_json::to_value(value).unwrap_or_default());
    }

    fn has(&self, status: Status) -> bool {
        self.checks.iter().any(|check| check.status == status)
    }
}

impl Serialize for VerifyReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shape<'a> {
            subject: &'a str,
            ok: bool,
            complete: bool,
            #[serde(flatten)]
            facts: &'a Map<String, Value>,
            checks: &'a [Check],
            findings: &'a [VerifyFinding],
            does_not_show: &'a str,
        }
        let Self { subject, checks, findings, facts, does_not_show, .. } = self;
        Shape { subject, ok: self.ok(), complete: self.complete(), facts, checks, findings, does_not_show }
            .serialize(serializer)
    }
}
