//! Standard output and standard error. Whatever is printed here is escaped, so no name can drive the terminal.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Stdout, Write};

use console::{Alignment, Style};
use serde::Serialize;

use crate::failure;
use hindlog_verify::text::visible;

/// How a line should strike the reader. It shows as colour, on a terminal only.
#[derive(Clone, Copy, Debug)]
pub enum Tone {
    Good,
    Bad,
    Caution,
    Quiet,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Good => Style::new().green(),
            Self::Bad => Style::new().red().bold(),
            Self::Caution => Style::new().yellow(),
            Self::Quiet => Style::new().dim(),
        }
    }
}

/// A command's results. A failed write is held until [`Output::finish`], so that the work and its status stand.
pub struct Output {
    /// Whether the user asked for JSON.
    pub json: bool,
    /// Whether standard output is a terminal.
    pub is_terminal: bool,
    stdout: BufWriter<Stdout>,
    failed: Option<io::Error>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let stdout = BufWriter::with_capacity(1 << 16, io::stdout());
        Self { json, is_terminal: stdout.get_ref().is_terminal(), stdout, failed: None }
    }

    /// Prints `result` as one line of JSON if that was asked for, and otherwise lets `describe` print it.
    pub fn result<T: Serialize>(&mut self, result: &T, describe: impl FnOnce(&mut Self, &T)) {
        if self.json { self.json_line(result) } else { describe(self, result) }
    }

    /// Prints one line of JSON, whether or not the user asked for JSON.
    pub fn json_line(&mut self, value: &impl Serialize) {
        match serde_json::to_string(value) {
            Ok(text) => self.line(text),
            Err(error) => self.failed = Some(error.into()),
        }
    }

    /// Prints one line. Line breaks inside it are escaped too.
    pub fn line(&mut self, text: impl Display) {
        self.raw(visible(&text.to_string()).as_bytes());
        self.raw(b"\n");
    }

    /// Prints text of several lines.
    pub fn lines(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(line));
    }

    /// Prints one line that starts with a coloured label.
    pub fn labelled(&mut self, tone: Tone, label: &str, text: impl Display) {
        self.raw(tone.style().apply_to(visible(label)).to_string().as_bytes());
        self.line(text);
    }

    /// Prints rows in aligned columns, under headings unless those are all empty.
    pub fn table<const N: usize>(&mut self, headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let headings = headings.iter().any(|heading| !heading.is_empty()).then(|| headings.map(String::from));
        let styled = usize::from(headings.is_some());
        let rows: Vec<_> = headings.into_iter().chain(rows).map(|row| row.map(|c| visible(&c).into_owned())).collect();
        let width = |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max();
        // The last column needs no padding, and one of its cells may be very long.
        let widths: [usize; N] = std::array::from_fn(|column| width(column).filter(|_| column + 1 < N).unwrap_or(0));
        for (index, row) in rows.iter().enumerate() {
            let cells =
                row.iter().zip(widths).map(|(cell, width)| console::pad_str(cell, width, Alignment::Left, None));
            let line = cells.collect::<Vec<_>>().join("  ");
            if index < styled { self.labelled(Tone::Quiet, line.trim_end(), "") } else { self.line(line.trim_end()) }
        }
    }

    /// Prints names and their values, aligned.
    pub fn fields<'a>(&mut self, fields: impl IntoIterator<Item = (&'a str, String)>) {
        self.table([""; 2], fields.into_iter().map(|(name, value)| [name.into(), value]));
    }

    /// Like [`Output::fields`], but leaves out the names that have no value.
    pub fn present_fields<'a>(&mut self, fields: impl IntoIterator<Item = (&'a str, Option<String>)>) {
        self.fields(fields.into_iter().filter_map(|(name, value)| Some((name, value?))));
    }

    /// Prints a line whose exact bytes matter, such as a record. The line is escaped only on a terminal.
    pub fn document(&mut self, line: &[u8]) {
        if self.is_terminal {
            return self.line(String::from_utf8_lossy(line));
        }
        self.raw(line);
        self.raw(b"\n");
    }

    /// Prints a protocol message with no line end after it. On a terminal it is escaped, and ends the line.
    pub fn message_bytes(&mut self, message: &[u8]) {
        if self.is_terminal { self.document(message) } else { self.raw(message) }
    }

    /// Prints bytes exactly as given.
    pub fn raw(&mut self, bytes: &[u8]) {
        if self.failed.is_none() {
            self.failed = self.stdout.write_all(bytes).err();
        }
    }

    /// Sends what has been printed so far.
    pub fn flush(&mut self) {
        if self.failed.is_none() {
            self.failed = self.stdout.flush().err();
        }
    }

    /// Whether a write has failed. A command that only prints may then stop.
    pub fn is_closed(&self) -> bool {
        self.failed.is_some()
    }

    /// Flushes, and returns any failed write. A reader that has seen enough and closed the pipe is not an error.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        match self.failed {
            Some(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }
}

/// Joins names with commas.
pub fn joined(names: &BTreeSet<String>) -> String {
    Vec::from_iter(names.iter().map(String::as_str)).join(", ")
}

/// Prints one line on standard error.
pub fn message(text: impl Display) {
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "hindlog: {}", visible(&text.to_string()));
}

/// Sends the library's warnings to standard error, with this command's advice. An alert stays a line of JSON.
pub struct Warnings;

impl log::Log for Warnings {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("hindlog")
    }

    fn log(&self, record: &log::Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        if record.target() == hindlog_server::ALERT_TARGET {
            let _ = writeln!(io::stderr(), "{}", visible(&record.args().to_string()));
            return;
        }
        let attached = record.key_values().get("error".into());
        let error = attached.as_ref().and_then(|value| value.to_borrowed_error()?.downcast_ref());
        message(format_args!("{}{}", record.args(), error.map(failure::advice).unwrap_or_default()));
    }

    fn flush(&self) {}
}
