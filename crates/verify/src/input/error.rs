//! Why an input could not be read or checked at all.

use std::fmt::Display;
use std::io;

use hindlog_evidence_bundle::fragment::FragmentError;
use hindlog_evidence_request::CommitmentError;
use hindlog_evidence_request::personal::FileError;
use hindlog_wire::json::ParseError;

use crate::demands::Demand;
use crate::kind::Kind;

/// A fault in an input, with the file and line where it was found.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {fault}")]
pub struct InputError {
    /// The input's name, and the line if there is one.
    pub place: String,
    /// What is wrong there.
    #[source]
    pub fault: InputFault,
}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum InputFault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] ParseError),
    #[error("longer than the limit of {0} bytes")]
    TooLong(usize),
    #[error("longer than the limit of {0} bytes, and with no end in sight, so nothing after it is read")]
    Endless(usize),
    #[error("the file is empty")]
    Empty,
    #[error("the file ends before its array does")]
    UnclosedArray,
    #[error("not JSON: expected `,` or `]`")]
    MissingComma,
    #[error("more follows the array")]
    AfterArray,
    #[error("not a ledger, capsule, checkpoint or anything else that can be verified")]
    NotEvidence,
    #[error("it fits two kinds of evidence, {} and {}, so a pass as one could be read as a pass of the other", .0.name(), .1.name())]
    Ambiguous(Kind, Kind),
    #[error("the page holds no evidence; only a page from `share`, `deal share` or `halo prove` does")]
    PageWithoutEvidence,
    #[error("the page holds two files of evidence, so a pass of one could be read as a pass of the other")]
    PageWithTwoFiles,
    #[error("the page ends before its evidence does")]
    PageCutShort,
    #[error(transparent)]
    Fragment(#[from] FragmentError),
    #[error("the link only says where its bundle is; fetch that file, and check it")]
    LinkOnlyPoints,
    #[error("not a ledger, a HALO ledger or trace, or an OpenTelemetry export")]
    NotImportable,
    #[error("a database cannot be checked alone")]
    Database,
    #[error("the database is damaged: the row of this line is missing")]
    RowMissing,
    #[error("not a saved request with its reply")]
    NotAnExchange,
    #[error("the exchange holds no verified answer with a retention commitment")]
    NoCommitment,
    #[error(transparent)]
    Commitment(#[from] CommitmentError),
    #[error(transparent)]
    History(#[from] FileError),
    #[error(transparent)]
    Inapplicable(Demand),
}

impl InputFault {
    /// Adds the place where the fault was found.
    pub fn at(self, place: impl Display) -> InputError {
        InputError { place: place.to_string(), fault: self }
    }
}
