//! What to share.

use std::collections::BTreeSet;
use std::str::FromStr;

use hindlog_capsule::disclosure::Field;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SuppliedPayloads;
use crate::{Error, IdPrefix, Invalid, Selection};

/// The request that [`Node::share`](crate::Node::share) answers. It must give ids, a selection, or both.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ShareRequest {
    /// Records to share, of any type. A block brings the records of its verdicts, and the records that those judged.
    #[schemars(with = "Vec<String>")]
    pub ids: Vec<IdPrefix>,
    /// Further records to share, by `peer`, `action`, `model`, `status`, `agent`, `session`, `labels`, `since` and
    /// `until`. A selection never takes a private record, such as a verdict or a grant.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub selection: Selection,
    /// The committed values to reveal. By default, none is revealed.
    pub reveal: BTreeSet<Reveal>,
    /// Payloads that the store did not keep. Each is checked against its record's commitment.
    pub payloads: Vec<SuppliedPayloads>,
    /// The form of the file.
    pub format: ShareFormat,
}

impl ShareRequest {
    /// The most records in one bundle. Each takes about 3 kB with its proof, and a verifier reads a bundle whole.
    pub const MAX_RECORDS: usize = 10_000;

    pub(super) fn reveals(&self, field: Field) -> bool {
        self.reveal.contains(match field {
            Field::AgentInput => &Reveal::Input,
            Field::AgentOutput => &Reveal::Output,
        })
    }
}

/// A value that records hold only as a salted commitment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reveal {
    /// What went in.
    Input,
    /// What came out.
    Output,
    /// Who served an action. For a block, this also reveals the signed verdicts, which name their referees and peers.
    Peer,
}

impl FromStr for Reveal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().to_ascii_lowercase().as_str() {
            "input" => Ok(Self::Input),
            "output" => Ok(Self::Output),
            "peer" => Ok(Self::Peer),
            _ => Err(Invalid::NotRevealable(text.into()).into()),
        }
    }
}

/// The form in which evidence is handed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ShareFormat {
    /// The evidence itself.
    #[default]
    Json,
    /// A web page that holds the evidence, and checks it in the reader's browser.
    Html,
}

impl ShareFormat {
    /// Returns the format that a file's name asks for: a page if the name ends in `.html` or `.htm`.
    pub fn of_file(path: &std::path::Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "html" || extension == "htm" { Self::Html } else { Self::Json }
    }

    /// Returns the file that holds JSON evidence in this format.
    pub fn wrap(self, evidence: String) -> String {
        match self {
            Self::Json => evidence,
            Self::Html => hindlog_page::checking::with_evidence(&evidence),
        }
    }
}
