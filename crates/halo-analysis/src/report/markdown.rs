//! The Markdown report, with HALO's headings, labels and row order.

use std::fmt;

use crate::text::joined;
use crate::{Cell, Channel, Hint, Level, Note, Report, Sighting, Step, escape_markdown, format_ts};

pub(super) const CAVEAT: &str =
    "The agent reported these events itself. Only the links between them are checked, not whether they are true.";
pub(super) const CHANNEL_LEGEND: &str = "S is sensing (`observe`, `outcome`), M is memory (`remember`, `recall`) and A \
    is action (`act`). M→A means that an act used a memory. S→A is marked (basic) because any agent that answers a request \
    has it, even one with no loop.";
const EVIDENCE_LEGEND: &str = "- e1→e2 means that e2 drew on e1. On a channel the link is direct; elsewhere it may pass \
    through other events.\n- e1⇠e2→e3 means that e2 is the outcome of the act e1, and that e3 drew on e2.";

impl Report {
    /// Renders the report as Markdown that ends in a line feed. User text is escaped, so the result is safe both to
    /// render and to print in a terminal.
    pub fn markdown(&self) -> String {
        let agent = escape_markdown(&self.agent);
        let Some(level) = self.level else {
            let scope = self.scope.describe().map(|scope| format!(" ({scope})")).unwrap_or_default();
            let notes: String = self.notes.iter().map(|note| format!(" {note}")).collect();
            return format!("There are no events of {agent}{scope}.{notes} `halo_guide` says what to log.\n");
        };
        let mut parts = vec![format!("# HALO report: {agent}"), self.extent(), self.verdict(level)];
        if !self.notes.is_empty() {
            parts.push(joined(self.notes.iter().map(|note| format!("- {note}")), "\n"));
        }
        parts.extend([
            "## Channels".into(),
            self.table(["Channel", "In this trace"], &Channel::ALL.map(Cell::from)),
            "## Evidence for self-evolution".into(),
            self.table(["Step", "In this trace"], &Step::ALL.map(Cell::from)),
            self.chain_line(),
            "## Levels".into(),
            self.table(["Level", "Condition in this trace"], &Level::ALL.map(Cell::from)),
        ]);
        if let Some(step) = &self.next_step {
            parts.extend([
                "## Next step".into(),
                format!("{} needs {}. {}", step.level, self.need(step.level), step.advice()),
                format!("    {}", step.command()),
                "The tool `halo_log` and Python's `log.event` take the same members. Log only what really happened."
                    .into(),
            ]);
        }
        parts.extend(["## Legend".into(), format!("- {CHANNEL_LEGEND}\n{EVIDENCE_LEGEND}"), CAVEAT.into()]);
        parts.join("\n\n") + "\n"
    }

    /// Summarises one condition in a few words: how often and when it was last observed, or what is missing.
    pub fn summary_of(&self, cell: Cell) -> String {
        let finding = self.finding(cell);
        match (finding.last, self.evidence(cell)) {
            (Some(last), _) => format!("observed {}, last at {last}", counted(finding.count, "time")),
            (None, missing) if missing.is_empty() || finding.observed => observation(finding.observed).into(),
            (None, missing) => format!("{}; {missing}", observation(false)),
        }
    }

    fn extent(&self) -> String {
        let span = self.from.zip(self.to).map(|(from, to)| format!(", {} to {} UTC", minute(from), minute(to)));
        let scope = self.scope.describe().map(|scope| format!(" Scope: {scope}."));
        let events = counted(self.events, "event");
        let sessions = counted(self.sessions, "session");
        format!("{events} in {sessions}{}.{}", span.unwrap_or_default(), scope.unwrap_or_default())
    }

    fn verdict(&self, level: Level) -> String {
        let mut verdict = format!(
            "**The trace supports {level} ({}).** That is a lower bound: what was not logged is not seen.",
            level.name()
        );
        let above =
            joined(Level::ALL.into_iter().filter(|above| *above > level && self.finding(*above).observed), ", ");
        if !above.is_empty() {
            verdict += &format!(" Also observed, above a missing level: {above}.");
        }
        verdict
    }

    fn chain_line(&self) -> String {
        if self.chain.is_empty() {
            return "No connected chain leads from an act, through its outcome and a revision, to a later act.".into();
        }
        format!("Connected chain: {}", joined(&self.chain, " → "))
    }

    fn table(&self, [subject, status]: [&str; 2], cells: &[Cell]) -> String {
        let row = |&cell: &Cell| {
            let finding = self.finding(cell);
            let count = if finding.observed { finding.count.to_string() } else { String::new() };
            let last = finding.last.map(|last| last.to_string()).unwrap_or_default();
            vec![label(cell), observation(finding.observed).into(), self.evidence(cell), count, last]
        };
        table([subject, status, "Evidence", "Count", "Last seen"].map(String::from).to_vec(), cells.iter().map(row))
    }

    fn evidence(&self, cell: Cell) -> String {
        let finding = self.finding(cell);
        match (cell, finding.hint) {
            _ if finding.observed => joined(finding.evidence.iter().take(3), ", "),
            (Cell::Level(level), _) => format!("needs {}", self.need(level)),
            (_, Some(Hint::OutcomeNotKept)) => "outcomes were logged, but no memory uses one".into(),
            (_, Some(Hint::OutcomeNotUsed)) => "no outcome of an act in this scope leads to an act or revision".into(),
            (_, Some(Hint::NotByAgent)) => "revisions were logged, but none as the agent's own".into(),
            (_, None) => String::new(),
        }
    }

    fn need(&self, level: Level) -> &'static str {
        match level {
            Level::L0 => "an event",
            Level::L1 => "a memory that is used under another session label",
            Level::L2 => "an act, observation or outcome that draws on a memory from another session",
            Level::L3 => "an act that the agent chose itself (trigger `self`)",
            Level::L4 if self.finding(Step::Attribution).observed => "a link on A→S or A→M; attribution is observed",
            Level::L4 => "an act's outcome that leads to an act or revision, and a link on A→S or A→M",
            Level::L5 => "an approved or bounded revision by the agent that a later act draws on",
        }
    }
}

pub(super) fn label(cell: Cell) -> String {
    match cell {
        Cell::Channel(Channel::SensingToAction) => format!("{cell} (basic)"),
        Cell::Level(level) => format!("{level} {}", level.name()),
        _ => cell.to_string(),
    }
}

pub(super) fn observation(observed: bool) -> &'static str {
    if observed { "observed" } else { "not observed" }
}

pub(super) fn table(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rule = "|---".repeat(header.len()) + "|";
    joined([line(header), rule].into_iter().chain(rows.map(line)), "\n")
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn minute(time: i64) -> String {
    format_ts(time).chars().take(16).collect()
}

/// Displays as `e9, 2026-11-01T07:15`.
impl fmt::Display for Sighting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)?;
        if let Some(time) = self.time {
            write!(f, ", {}", minute(time))?;
        }
        Ok(())
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NoLabels => f.write_str(
                "No event has a session label, so L1 cannot appear. Pass one label per conversation or wake-up.",
            ),
            Self::UnlabelledCostLevel { would_be } => write!(
                f,
                "Missing session labels cost a level: if the unlabelled events were a session of their own, \
                 the trace would support {would_be}."
            ),
            Self::OneSession => {
                f.write_str("L1 cannot appear within one session. Keep earlier events as context to look for it.")
            }
            Self::DroppedLinks { links } => {
                write!(f, "The analysis leaves out {} to events outside the scope.", counted(links, "link"))
            }
            Self::L5WithoutChain => f.write_str(
                "The condition of L5 holds without a connected chain: no revision that guided an act draws on an \
                 act's outcome.",
            ),
            Self::FromTelemetry { events } => write!(
                f,
                "{} came from telemetry, which shows calls and the ids that link them, and never an act that the agent \
                 chose itself or a revision.",
                counted(events, "event")
            ),
            Self::Retracted { events } => write!(f, "The analysis leaves out {}.", counted(events, "retracted event")),
        }
    }
}
