//! The result of a verification. The overall result is computed from the checks, so no check can be left out of it.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use hindlog_capsule::class1::Severity;
use hindlog_local_log::{Continuity, Head};
use hindlog_wire::{PublicKey, tokens};
use serde::{Serialize, Serializer};

use crate::facts::Facts;
pub(crate) use crate::finding::VerifyFinding;
pub(crate) use crate::kind::Kind;

/// The result of verifying any kind of evidence.
///
/// ```
/// use hindlog_verify::capsule::{ActionType, Builder, Producer};
/// use hindlog_verify::wire::SigningKey;
/// use hindlog_verify::Demands;
///
/// let key = SigningKey::from_seed([7; 32]);
/// let producer = Producer { operator: "example-org".into(), developer: "agent@1".into() };
/// let line = Builder::new(&producer, "a/1", ActionType::Fyi, "2027-01-04T12:00:00Z".parse()?).sign(&key)?.line().to_owned();
///
/// // Nothing fails without a trusted key, but anyone could have made the record.
/// let report = hindlog_verify::bytes("record", line.clone(), &Demands::default())?;
/// assert!(report.ok() && !report.complete());
/// assert!(hindlog_verify::bytes("record", line, &Demands::trusting([key.public()]))?.complete());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifyReport {
    /// The kind of evidence.
    pub kind: Kind,
    /// What was checked and what was not, in order.
    pub checks: Vec<Check>,
    /// Faults and remarks about single records, in the order of the log.
    pub findings: Vec<VerifyFinding>,
    /// What the evidence says. Believe it only if the report is [ok](Self::ok).
    pub facts: Facts,
    /// The last checkpoint in the evidence. Pass it as [`Demands::earlier`](crate::Demands::earlier) to check that
    /// later evidence extends this evidence.
    pub head: Option<Head>,
}

/// One thing that was, or was not, checked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Which check this is.
    pub name: CheckName,
    /// How the check ended.
    pub status: Status,
    /// What the check found, as a phrase for people.
    pub detail: String,
    /// What the reader could supply so that the check can be made.
    #[serde(skip)]
    pub missing: Option<Missing>,
    /// The error that failed the check, where the caller of the verifier supplied one.
    #[serde(skip)]
    pub cause: Option<Arc<dyn Error + Send + Sync>>,
}

tokens! {
    /// The name of a check. Scripts read these names, and a requester seals the name of the check that failed.
    CheckName {
        Artifact = "artifact",
        Asks = "asks",
        Capsule = "capsule",
        Checkpoint = "checkpoint",
        Checkpoints = "checkpoints",
        Citations = "citations",
        Commitment = "commitment",
        Consistency = "consistency",
        Coverage = "coverage",
        Disclosed = "disclosed",
        Events = "events",
        Halves = "halves",
        Head = "head",
        History = "history",
        Imported = "imported",
        Inclusion = "inclusion",
        Input = "input",
        LastSeen = "last seen",
        Level = "level",
        Opening = "opening",
        Outcome = "outcome",
        Recipient = "recipient",
        Records = "records",
        Referees = "referees",
        Refusal = "refusal",
        Reply = "reply",
        Request = "request",
        Retention = "retention",
        Scope = "scope",
        Selection = "selection",
        Signature = "signature",
        Signer = "signer",
        Since = "since",
        Storage = "storage",
        Successor = "successor",
        Telemetry = "telemetry",
        Verdicts = "verdicts",
        Witness = "witness",
    }
}

/// How one check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The evidence passed the check.
    Passed,
    /// The evidence failed the check.
    Failed,
    /// The check could not be made, and the report is incomplete without it.
    Incomplete,
    /// The check was not made, and the report is complete without it.
    NotChecked,
}

/// An input that a check lacked. Each interface tells its own users how to supply it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// A trusted key.
    Key,
    /// The request that the reply answers.
    Request,
    /// The key of a witness whose receipt the evidence carries.
    WitnessKey,
    /// A consistency proof from the earlier checkpoint.
    ConsistencyProof,
    /// The reader's own name, to compare with the recipient that a personal History names.
    Recipient,
    /// A page that displays the evidence inside a shared page, and that the sender did not write.
    OwnDisplay,
    /// The key of a Mesh-LLM node's referee.
    RefereeKey,
}

impl VerifyReport {
    /// Starts a report with no checks.
    pub fn new(kind: Kind) -> Self {
        Self { kind, checks: Vec::new(), findings: Vec::new(), facts: Facts::default(), head: None }
    }

    /// Whether nothing failed. Anyone can make evidence that is ok; demand [`VerifyReport::complete`] before you
    /// rely on it.
    pub fn ok(&self) -> bool {
        !self.has(Status::Failed) && self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }

    /// Whether nothing failed and nothing necessary, such as a trusted key, is missing.
    pub fn complete(&self) -> bool {
        self.ok() && !self.has(Status::Incomplete)
    }

    /// Adds a check, and returns it so that the caller can say what it lacked.
    pub fn check(&mut self, name: CheckName, status: Status, detail: impl Into<String>) -> &mut Check {
        self.checks.push_mut(Check { name, status, detail: detail.into(), missing: None, cause: None })
    }

    /// Adds a check that passed with the given description, or failed with the given error.
    pub fn check_result(&mut self, name: CheckName, result: Result<&str, impl Error + Send + Sync + 'static>) {
        match result {
            Ok(detail) => {
                self.check(name, Status::Passed, detail);
            }
            Err(cause) => {
                let check = self.check(name, Status::Failed, cause.to_string());
                check.cause = Some(Arc::new(cause));
            }
        }
    }

    /// Adds a failed check that quotes the first of its findings, and adds all of them to the report.
    pub(crate) fn fail_with(&mut self, name: CheckName, findings: Vec<VerifyFinding>) {
        let mut detail = match findings.first() {
            Some(VerifyFinding { position: Some(position), detail, .. }) => format!("position {position}: {detail}"),
            Some(first) => first.detail.clone(),
            None => "there is nothing to check".into(),
        };
        if findings.len() > 1 {
            detail += &format!(" (and {} more)", findings.len() - 1);
        }
        self.check(name, Status::Failed, detail);
        self.findings.extend(findings);
    }

    /// Adds the check that every signer is among the trusted keys.
    pub fn check_signers(&mut self, signers: &[PublicKey], trusted: &[PublicKey]) {
        let list = |keys: &[PublicKey]| keys.iter().map(PublicKey::to_string).collect::<Vec<_>>().join(", ");
        let untrusted: Vec<_> = signers.iter().copied().filter(|signer| !trusted.contains(signer)).collect();
        self.facts.signers = Some(signers.into());
        if signers.is_empty() {
            let detail = "nothing here has a valid signature, so anyone could have made it";
            self.check(CheckName::Signer, Status::Incomplete, detail);
        } else if trusted.is_empty() {
            let detail =
                format!("no key is trusted, so anyone could have made this; it is signed by {}", list(signers));
            self.check(CheckName::Signer, Status::Incomplete, detail).missing = Some(Missing::Key);
        } else if untrusted.is_empty() {
            self.check(CheckName::Signer, Status::Passed, format!("signed by {}, which you trust", list(signers)));
        } else {
            let detail = format!("signed by {}, which is not among the keys given", list(&untrusted));
            self.check(CheckName::Signer, Status::Failed, detail);
        }
    }

    /// Adds the check that the log extends a checkpoint that was verified earlier.
    pub fn check_continuity(&mut self, name: CheckName, continuity: Continuity) {
        let (status, detail) = match continuity {
            Continuity::Extends => (Status::Passed, "it extends the earlier checkpoint"),
            Continuity::Fork(_) => {
                (Status::Failed, "a fork: the key signed two different histories. Keep both as proof")
            }
            Continuity::Rollback => (Status::Failed, "a rollback: the log is shorter than it was"),
            Continuity::OtherLog => (Status::Failed, "the earlier checkpoint is of another log or key"),
            Continuity::Undetermined => (Status::Incomplete, "nothing here links it to the earlier checkpoint"),
        };
        let check = self.check(name, status, detail);
        if continuity == Continuity::Undetermined {
            check.missing = Some(Missing::ConsistencyProof);
        }
        // A log can be compared with two checkpoints, and a pass against the second must not hide a conflict with
        // the first.
        if status == Status::Failed || matches!(self.facts.continuity, None | Some(Continuity::Extends)) {
            self.facts.continuity = Some(continuity);
        }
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
            facts: &'a Facts,
            checks: &'a [Check],
            findings: &'a [VerifyFinding],
            does_not_show: &'a str,
        }
        let shape = Shape {
            subject: self.kind.name(),
            ok: self.ok(),
            complete: self.complete(),
            facts: &self.facts,
            checks: &self.checks,
            findings: &self.findings,
            does_not_show: self.kind.does_not_show(),
        };
        shape.serialize(serializer)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
            Self::NotChecked => "not checked",
        })
    }
}
