//! Reads HALO's SQLite ledger without changing it, and without leaving a file beside it.

use std::fmt::Display;
use std::fs;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use hindlog_halo_analysis::{About, Event, EventId};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, Row};
use tempfile::TempDir;

use crate::input::{Source, gzip};
use crate::{Error, Invalid, Result};

/// The ledger is only appended to, so it is read a page at a time, and a running HALO never waits long for its lock.
const PAGE: &str = r#"SELECT seq, ts, agent, session, kind, summary, uses, "trigger", form, about, target, made_by,
    governance, client FROM events WHERE seq > ? ORDER BY seq LIMIT 4096"#;
/// Where SQLite's header says how the file is written, and the value for a write-ahead log.
const WRITE_VERSION: (usize, u8) = (18, 2);

type NumberedEvent = (i64, Result<Event, Invalid>);

pub(crate) struct Ledger {
    path: PathBuf,
    connection: Connection,
    /// Holds a copy of a ledger that cannot be opened without creating files beside it.
    _scratch: Option<TempDir>,
}

impl Ledger {
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") || !path.is_file() {
            return Err(Invalid::LedgerInPipe.into());
        }
        // SQLite reads the bytes as they lie on disk, so these are not unpacked either.
        let header =
            Source::new(path.display().to_string(), File::open(path).map_err(Error::file(path))?).read_up_to(32)?;
        if header.starts_with(&gzip::MAGIC) {
            return Err(Error::file(path)(Invalid::CompressedLedger));
        }
        let in_wal_mode = header.get(WRITE_VERSION.0) == Some(&WRITE_VERSION.1);
        let (connection, scratch) = connect(path, in_wal_mode).map_err(Error::file(path))?;
        Ok(Self { path: path.into(), connection, _scratch: scratch })
    }

    pub fn for_each(&self, mut take: impl FnMut(Event, &dyn Display) -> Result<()>) -> Result<()> {
        let mut last = 0;
        loop {
            let page = self.page(last).map_err(Error::file(&self.path))?;
            if page.is_empty() {
                return Ok(());
            }
            for (seq, event) in page {
                let place = format_args!("{}, row {seq}", self.path.display());
                let taken = event.map_err(Error::invalid).and_then(|event| take(event, &place));
                taken.map_err(|error| error.at(place))?;
                last = seq;
            }
        }
    }

    fn page(&self, after: i64) -> Result<Vec<NumberedEvent>, Invalid> {
        let mut statement = self.connection.prepare_cached(PAGE).map_err(|error| match error.to_string() {
            text if text.starts_with("no such") => {
                Invalid::NotAHaloLedger(text.split_once(" in SELECT").map_or(&*text, |(cause, _)| cause).into())
            }
            _ => Invalid::Sqlite(error),
        })?;
        Ok(statement.query_map([after], |row| Ok((row.get(0)?, event(row))))?.collect::<Result<_, _>>()?)
    }
}

fn connect(path: &Path, in_wal_mode: bool) -> Result<(Connection, Option<TempDir>), Invalid> {
    let beside = |path: &Path, suffix| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        PathBuf::from(name)
    };
    let mut path = fs::canonicalize(path)?;
    let mut scratch = None;
    let mut options = "mode=ro";
    // Even a reader makes the two side files of a write-ahead log. If either is missing, nobody has the ledger open.
    match (in_wal_mode, beside(&path, "-wal").exists(), beside(&path, "-shm").exists()) {
        (true, false, _) => options = "immutable=1",
        (true, true, false) => {
            let copy = scratch.insert(tempfile::tempdir()?).path().join("ledger.sqlite");
            fs::copy(beside(&path, "-wal"), beside(&copy, "-wal"))?;
            fs::copy(&path, &copy)?;
            path = copy;
        }
        _ => {}
    }
    let uri = format!("file:{}?{options}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    let connection = Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    connection.execute_batch("PRAGMA trusted_schema = OFF")?;
    Ok((connection, scratch))
}

fn event(row: &Row<'_>) -> Result<Event, Invalid> {
    let id = u64::try_from(row.get::<_, i64>(0)?)
        .ok()
        .and_then(EventId::new)
        .ok_or_else(|| bad_column("seq", "not an event's number"))?;
    let uses = serde_json::from_str(&row.get::<_, String>(6)?).map_err(|error| bad_column("uses", error))?;
    Ok(Event {
        ts: row.get(1)?,
        agent: row.get(2)?,
        session: row.get(3)?,
        summary: row.get(5)?,
        uses,
        trigger: word(row, 7)?,
        form: word(row, 8)?,
        about: row.get::<_, Option<String>>(9)?.map(About::try_from).transpose()?,
        target: row.get(10)?,
        made_by: word(row, 11)?,
        governance: word(row, 12)?,
        client: row.get(13)?,
        ..Event::new(id, word(row, 4)?.ok_or_else(|| bad_column("kind", "empty"))?)
    })
}

fn bad_column(name: &str, cause: impl ToString) -> Invalid {
    Invalid::BadMember { path: name.into(), cause: cause.to_string() }
}

fn word<T: FromStr<Err: Into<Invalid>>>(row: &Row<'_>, column: usize) -> Result<Option<T>, Invalid> {
    let text = row.get_ref(column)?.as_str_or_null().map_err(rusqlite::Error::from)?.filter(|text| !text.is_empty());
    text.map(str::parse).transpose().map_err(Into::into)
}
