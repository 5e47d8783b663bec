//! `manifest.json`, which lists the segments of a ledger folder.

use std::collections::HashSet;

use serde::Deserialize;

/// A ledger folder's segments, in log order. The last is the one that is being written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    segments: Vec<Segment>,
}

/// One JSON Lines file of a ledger.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Segment {
    /// A plain file name, inside [`Manifest::SEGMENT_FOLDER`].
    pub name: String,
    /// Whether the file is in the folder. If it has been moved away, the ledger cannot be verified completely.
    #[serde(default = "mounted_unless_stated")]
    pub mounted: bool,
}

/// Why bytes are not a manifest.
#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    /// The bytes are not JSON with a manifest's members.
    #[error("not a ledger manifest: {0}")]
    Shape(#[from] serde_json::Error),
    /// A segment's name could refer to a file outside the segment folder.
    #[error("the segment name {0:?} is not a plain file name")]
    Name(String),
    /// A segment is listed twice, so its lines would be read twice.
    #[error("the segment {0:?} is listed twice")]
    Repeated(String),
    /// The list does not end with the segment that is being written.
    #[error("`active_segment` is not the last segment listed")]
    Active,
}

#[derive(Deserialize)]
struct File {
    active_segment: String,
    segments: Vec<Segment>,
}

fn mounted_unless_stated() -> bool {
    true
}

impl Manifest {
    /// The manifest's name in a ledger folder.
    pub const FILE: &str = "manifest.json";
    /// The name of the folder, next to the manifest, that holds the segments.
    pub const SEGMENT_FOLDER: &str = "segments";

    /// Parses a manifest. A manifest is unsigned, so only a checkpoint can show that no segment was left out.
    pub fn parse(bytes: &[u8]) -> Result<Self, ManifestError> {
        let File { active_segment, segments } = serde_json::from_slice(bytes)?;
        let mut seen = HashSet::new();
        for Segment { name, .. } in &segments {
            let leaves_folder = |c: char| matches!(c, '/' | '\\' | ':') || c.is_control();
            if matches!(name.as_str(), "" | "." | "..") || name.contains(leaves_folder) {
                return Err(ManifestError::Name(name.clone()));
            }
            if !seen.insert(name) {
                return Err(ManifestError::Repeated(name.clone()));
            }
        }
        let ends_with_active = segments.last().is_some_and(|last| last.name == active_segment);
        if ends_with_active { Ok(Self { segments }) } else { Err(ManifestError::Active) }
    }

    /// Returns the segments in log order. There is always at least one.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }
}
