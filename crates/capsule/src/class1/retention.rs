//! The values of `retention` objects, which §5.5.6 has a verifier report as they are carried.

use std::fmt;

use hindlog_wire::json::Value;
use serde::Serialize;

/// How much of each value `Display` shows.
const MOST_SHOWN_CHARS: usize = 200;

/// What a reference declares about how long its target is kept. Nothing verifies a declaration, and its times are the
/// capsule's own text. A member is `None` if it is absent or is not a string.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DeclaredRetention {
    /// The reference's index in `references`.
    pub reference: usize,
    /// The digest of the cited artifact.
    pub digest: Option<String>,
    /// The party that makes the declaration.
    pub declarant: Option<String>,
    /// The artifact is said to be kept at least until this time.
    pub retained_until: Option<String>,
    /// The artifact is said not to be kept after this time.
    pub not_retained_after: Option<String>,
}

impl DeclaredRetention {
    /// The code under which other crates list a declaration among their findings. Class 1 itself reports none.
    pub const CODE: &str = "retention_declared";

    /// Returns the declarations in a capsule's `references`, in order.
    pub fn all_in(capsule: &Value) -> Vec<Self> {
        let references = capsule["references"].as_array().unwrap_or_default().iter().enumerate();
        let declared = |(index, reference): (usize, &Value)| {
            let retention = reference["retention"].as_object()?;
            Some(Self {
                reference: index,
                digest: reference["digest"].parsed(),
                declarant: retention["declarant"].parsed(),
                retained_until: retention["retained_until"].parsed(),
                not_retained_after: retention["not_retained_after"].parsed(),
            })
        };
        references.filter_map(declared).collect()
    }
}

/// Writes the declaration as a sentence. Text from the capsule is shortened and escaped.
impl fmt::Display for DeclaredRetention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`references[{}]` declares, and nothing verifies:", self.reference)?;
        let members = [
            ("declarant", &self.declarant),
            ("retained_until", &self.retained_until),
            ("not_retained_after", &self.not_retained_after),
        ];
        for (name, text) in members {
            if let Some(text) = text {
                write!(f, " {name} {:?}", format!("{text:.MOST_SHOWN_CHARS$}"))?;
            }
        }
        Ok(())
    }
}
