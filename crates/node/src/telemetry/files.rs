//! Imports telemetry from a file: one request's body, or JSON Lines of them as the Collector's file exporter writes.

use hindlog_wire::json;

use super::json::RESOURCE_SPANS;
use super::{Export, SpanCounts, litellm};
use crate::backfill::ImportRun;
use crate::input::{Documents, MAX_FILE_BYTES, Source};
use crate::spool::{self, Spool};
use crate::{Imported, Node, Result};

/// A file's exports are sealed together until they have this many bytes.
const BYTES_PER_PART: usize = 4 << 20;

/// Whether the source holds the binary encoding. That starts with the tag of `resource_spans`, which is also a line
/// feed. But it soon has a tag of field 2, such as an attribute's value, and JSON cannot hold that byte.
pub(crate) fn is_protobuf(source: &mut Source) -> Result<bool> {
    const FIELD_1: u8 = 0x0a;
    const FIELD_2: u8 = 0x12;
    Ok(source.peek(1)? == [FIELD_1] && source.peek(512)?.contains(&FIELD_2))
}

/// Whether the first document is an export in JSON, or one of LiteLLM's objects.
pub(crate) fn is_json(documents: &mut Documents) -> bool {
    let first = documents.peek(0).and_then(|first| first.as_ref().ok()?.parse_captured().ok());
    first.is_some_and(|first| {
        first.get(RESOURCE_SPANS).is_some() || is_other_signal(&first) || litellm::is_request(&first)
    })
}

/// The Collector may write logs and metrics to the same file.
fn is_other_signal(document: &json::Value) -> bool {
    ["resourceLogs", "resourceMetrics"].iter().any(|name| document.get(name).is_some())
}

impl Node {
    pub(crate) fn import_protobuf(&self, mut source: Source) -> Result<Imported> {
        let export = Export::from_protobuf(source.bytes(MAX_FILE_BYTES)?).map_err(|error| error.at(&source.name))?;
        self.import_part(export, &ImportRun::new()?, Imported::default())
    }

    pub(crate) fn import_telemetry(&self, documents: &mut Documents) -> Result<Imported> {
        let mut spool = Spool::in_folder(self.folder())?;
        for (read, document) in (1..).zip(documents) {
            let document = document?;
            let value = document.parse_captured()?;
            if is_other_signal(&value) {
                continue;
            }
            spool.push(value.to_string().as_bytes())?;
            Export::default().add_json(value).map_err(|error| error.at(&document.place))?;
            self.progress.step("checking", read, None);
        }
        let run = ImportRun::new()?;
        let mut done = Imported::default();
        let mut part = Export::default();
        let mut part_bytes = 0;
        for line in spool.into_lines()? {
            let line = line?;
            part.add_json(json::parse(&line).map_err(|_| spool::damaged())?)?;
            part_bytes += line.len();
            if part_bytes >= BYTES_PER_PART {
                part_bytes = 0;
                done = self.import_part(std::mem::take(&mut part), &run, done)?;
                self.let_writers_pass();
            }
        }
        self.import_part(part, &run, done)
    }

    /// Seals `part`, and adds its numbers to `earlier`.
    fn import_part(&self, part: Export, run: &ImportRun, earlier: Imported) -> Result<Imported> {
        let ingested = self.seal_calls(part, Some(run))?;
        let (before, added) = (earlier.telemetry.unwrap_or_default(), ingested.counts);
        if let Some(error) = ingested.first_error.filter(|_| before.rejected == 0) {
            error.warn("a span was left out");
        }
        let counts = SpanCounts {
            sealed: before.sealed + added.sealed,
            repeated: before.repeated + added.repeated,
            ignored: before.ignored + added.ignored,
            rejected: before.rejected + added.rejected,
            events: before.events + added.events,
        };
        self.progress.step("sealing calls", counts.sealed + counts.repeated, None);
        Ok(Imported {
            imported: counts.sealed,
            skipped: counts.repeated,
            telemetry: Some(counts),
            ..Imported::default()
        })
    }
}
