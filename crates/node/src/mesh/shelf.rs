//! Reads the log of a Mesh-LLM node from `shelf.db`, as the lines that the flat layout holds.

use std::path::Path;
use std::sync::Arc;

use hindlog_capsule::envelope;
use hindlog_verify::ledger::{Ledger, MAX_LINE_BYTES};
use hindlog_wire::hex;
use rusqlite::{Connection, OptionalExtension, Row};

use super::snapshot;
use crate::input::{Document, InputError, InputFault, Place};
use crate::{Error, Invalid, Result};

/// The entry after a position, with its record. A record that is too long is cut, and refused by its length.
const NEXT_ENTRY: &str = "
    SELECT seq, substr(CAST(capsule_bytes AS BLOB), 1, ?3), substr(CAST(producer_envelope AS BLOB), 1, ?3),
        capsule_id IS NOT NULL
    FROM cll_entries LEFT JOIN capsule_store_capsules ON namespace = 'chain' AND capsule_id = lower(hex(value))
    WHERE log_id = ?1 AND seq > ?2 ORDER BY seq LIMIT 1";

pub(super) fn open(path: &Path) -> Result<Ledger> {
    read(path).map_err(Error::file(path))
}

fn read(path: &Path) -> Result<Ledger, Invalid> {
    let connection = snapshot::connect(path)?;
    if !connection.table_exists(None, "cll_meta")? {
        return Err(Invalid::NotAShelf);
    }
    let log_ids: Vec<String> = column(&connection, "SELECT log_id FROM cll_meta", [])?;
    let log_id = match <[String; 1]>::try_from(log_ids) {
        Ok([only]) => only,
        Err(none) if none.is_empty() => return Ok(Ledger::from_rows(std::iter::empty(), Vec::new())),
        Err(several) => return Err(Invalid::ShelfWithSeveralLogs(several.len())),
    };
    let file: Arc<str> = path.display().to_string().into();
    let mut checkpoints = Vec::new();
    if connection.table_exists(None, "chain_checkpoints")? {
        let query = "SELECT checkpoint FROM chain_checkpoints WHERE log_id = ? ORDER BY size";
        for (number, bytes) in (1..).zip(column(&connection, query, [&log_id])?) {
            let place = Place { file: format!("{file}, checkpoint {number}").into(), line: 0 };
            checkpoints.push(Document { bytes, place });
        }
    }
    let lines = (1..).map_while(move |position| {
        let place = Place { file: file.clone(), line: position };
        match line_at(&connection, &log_id, position) {
            Ok(bytes) => Some(Ok(Document { bytes: bytes?, place })),
            Err(fault) => Some(Err::<_, InputError>(fault.at(place))),
        }
    });
    Ok(Ledger::from_rows(lines, checkpoints))
}

fn column<T: rusqlite::types::FromSql>(
    connection: &Connection,
    query: &str,
    parameters: impl rusqlite::Params,
) -> rusqlite::Result<Vec<T>> {
    connection.prepare(query)?.query_map(parameters, |row| row.get(0))?.collect()
}

/// Returns the line at `position`, or `None` past the end of the log.
fn line_at(connection: &Connection, log_id: &str, position: u64) -> Result<Option<Vec<u8>>, InputFault> {
    let bytes = |row: &Row<'_>, column| row.get::<_, Option<Vec<u8>>>(column).map(Option::unwrap_or_default);
    let entry = |row: &Row<'_>| Ok((row.get::<_, i64>(0)?, bytes(row, 1)?, bytes(row, 2)?, row.get::<_, bool>(3)?));
    let parameters = (log_id, position as i64 - 1, MAX_LINE_BYTES as i64 + 1);
    let found =
        connection.prepare_cached(NEXT_ENTRY).and_then(|mut query| query.query_row(parameters, entry).optional());
    match found.map_err(std::io::Error::other)? {
        None => Ok(None),
        Some((seq, _, _, has_record)) if seq != position as i64 || !has_record => Err(InputFault::RowMissing),
        Some((_, record, ..)) if record.len() > MAX_LINE_BYTES => Err(InputFault::TooLong(MAX_LINE_BYTES)),
        Some((_, record, envelope, _)) => Ok(Some(with_signature(&record, &envelope))),
    }
}

/// Puts `signature` and `key_id` back at the end of a record. Nothing is verified here: the ledger's checks report a
/// record or an envelope that is damaged.
fn with_signature(record: &[u8], envelope: &[u8]) -> Vec<u8> {
    let Some(members) = record.trim_ascii_end().strip_suffix(b"}") else { return record.into() };
    let key_id = envelope::stated_key(envelope).map(|key| key.to_string()).unwrap_or_default();
    let signature = format!(r#","signature":"{}","key_id":"{key_id}"}}"#, hex::encode(envelope));
    [members, signature.as_bytes()].concat()
}
