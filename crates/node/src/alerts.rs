//! What an operator is told: each block and undo in the log, and each problem when it begins and when it ends.

use std::collections::VecDeque;
use std::time::Duration;

use hindlog_history::Change;
use hindlog_store::{Key, Space};
use hindlog_wire::{Digest, Timestamp};
use serde::{Deserialize, Serialize};

use crate::judging::{PastChoice, choices_after};
use crate::transport::{HttpRequest, Unanswered, Url};
use crate::{Author, Name, Node, Problem, Result};

/// Maps a feed's name to its [`Cursor`].
const CURSORS: Space = Space::state("alerts");
/// How many routing choices one call reads, so that a long backlog is taken in parts.
const CHOICES_PER_READ: usize = 256;
/// While a receiver is down, the oldest alerts about problems are dropped beyond this number.
const MOST_QUEUED: usize = 1000;
const WEBHOOK_TIME: Duration = Duration::from_secs(10);
const WEBHOOK_REPLY_BYTES: u64 = 1 << 20;

/// One message to the operator. It holds nothing that can be erased, such as the reason for a block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Alert {
    /// What happened.
    #[serde(flatten)]
    pub happening: Happening,
    /// When the block or undo was sealed, or when the problem was found to have begun or ended.
    pub time: Timestamp,
    /// The node's name.
    pub node: Name,
    /// The alert in a sentence.
    pub text: String,
}

/// What an [`Alert`] is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants' documentation covers their fields")]
pub enum Happening {
    /// `peer` was blocked, on that many `verdicts`. An alert that is sent again has the same `record`.
    Block { peer: Option<String>, by: Author, until: Option<Timestamp>, verdicts: usize, record: Digest },
    /// The block of `peer` was undone.
    Unblock { peer: Option<String>, by: Author, record: Digest },
    /// A problem has begun, or was there when the feed started.
    Problem(Problem),
    /// A problem has ended.
    Resolved(Problem),
}

impl Node {
    /// Posts an alert as JSON, once. Only a status of 2xx counts as delivery.
    pub fn post_alert(&self, url: &Url, alert: &Alert) -> Result<(), Unanswered> {
        // Slack and its like show `text`, and would take a peer called `<!channel>` for a command.
        let text = alert.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let body = serde_json::json!(Alert { text, ..alert.clone() }).to_string();
        let body = Some(("application/json", body.as_bytes()));
        let request = HttpRequest { url, headers: &[], body, time: WEBHOOK_TIME, reply_bytes: WEBHOOK_REPLY_BYTES };
        match self.transport.send(&request)?.status {
            200..300 => Ok(()),
            status => Err(Unanswered { cause: format!("it answered with status {status}"), may_have_arrived: true }),
        }
    }
}

/// How far a feed has come in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Cursor {
    /// The position of the last routing choice that was dealt with.
    through: u64,
    /// The log's size when the feed first ran. Of the choices up to there, only blocks in force are sent.
    began: u64,
}

/// Delivers every alert to one receiver, in order and at least once. Its place in the log is kept in the store, so it
/// also sends what was sealed while it was not running. Processes that share a log share that place.
pub struct AlertFeed {
    node: Node,
    row: Key,
    /// The place is also held here, because a store that is stuck cannot keep it.
    cursor: Option<Cursor>,
    problems: Vec<Problem>,
    queued: VecDeque<Alert>,
}

impl AlertFeed {
    /// Returns the feed of this name.
    pub fn new(node: &Node, name: &str) -> Self {
        let row = CURSORS.key().text(name);
        Self { node: node.clone(), row, cursor: None, problems: Vec::new(), queued: VecDeque::new() }
    }

    /// Queues an alert for each problem that has begun or ended since the last call.
    pub fn observe(&mut self, problems: &[Problem]) {
        let lacks = |list: &[Problem], problem: &Problem| {
            !list.iter().any(|listed| listed.kind == problem.kind && listed.subject == problem.subject)
        };
        let earlier = std::mem::replace(&mut self.problems, problems.to_vec());
        for ended in earlier.iter().filter(|problem| lacks(problems, problem)) {
            self.queue(Happening::Resolved(ended.clone()), format!("resolved: {}", ended.detail));
        }
        for begun in problems.iter().filter(|problem| lacks(&earlier, problem)) {
            self.queue(Happening::Problem(begun.clone()), begun.detail.clone());
        }
    }

    fn queue(&mut self, happening: Happening, text: String) {
        if self.queued.len() == MOST_QUEUED {
            self.queued.pop_front();
        }
        let alert = self.alert(happening, self.node.now().floor_second(), &text);
        self.queued.push_back(alert);
    }

    fn alert(&self, happening: Happening, time: Timestamp, text: &str) -> Alert {
        let node = self.node.settings.name.clone();
        Alert { happening, time, text: format!("{node}: {text}"), node }
    }

    /// Passes the alerts that are waiting to `send`, until it returns false. The next call starts with that alert.
    pub fn deliver(&mut self, mut send: impl FnMut(&Alert) -> bool) -> Result<()> {
        // These need no store, so they go out even if it cannot be read.
        while let Some(alert) = self.queued.front() {
            if !send(alert) {
                return Ok(());
            }
            self.queued.pop_front();
        }
        let (stored, mut cursor, choices) = self.node.read(|log| {
            let stored: Option<Cursor> = log.get_json(&self.row)?;
            let cursor = stored.max(self.cursor).unwrap_or(Cursor { through: 0, began: log.leaves()? });
            let choices = choices_after(log, cursor.through).take(CHOICES_PER_READ).collect::<Result<Vec<_>>>()?;
            Ok((stored, cursor, choices))
        })?;
        let has_old = choices.first().is_some_and(|choice| choice.seq <= cursor.began);
        let in_force = if has_old { self.node.blocks()? } else { Default::default() };
        for choice in choices {
            let is_news = choice.seq > cursor.began || in_force.values().any(|block| block.seq == choice.seq);
            if is_news && self.alert_of(&choice).is_some_and(|alert| !send(&alert)) {
                break;
            }
            cursor.through = choice.seq;
        }
        self.cursor = Some(cursor);
        if stored == self.cursor || self.node.check_writes().is_err() {
            return Ok(());
        }
        self.node.write(|log| Ok(log.put_json(&self.row, &cursor)?))
    }

    /// Returns `None` for a choice that changed no routing.
    fn alert_of(&self, past: &PastChoice) -> Option<Alert> {
        let PastChoice { record, by, time, .. } = *past;
        let peer = past.opening.as_ref().map(|opening| opening.peer.clone());
        let name = peer.clone().unwrap_or_else(|| "a peer whose name is lost".into());
        let (happening, text) = match past.choice.change? {
            Change::Block => {
                let until = past.choice.until;
                let verdicts = past.opening.as_ref().map_or(0, |opening| opening.verdicts.len());
                let end = until.map_or("undone".into(), |until| until.to_string());
                let text = format!("the {by} blocked {name} until {end}");
                (Happening::Block { peer, by, until, verdicts, record }, text)
            }
            Change::Unblock => (Happening::Unblock { peer, by, record }, format!("the {by} unblocked {name}")),
        };
        Some(self.alert(happening, time, &text))
    }
}
