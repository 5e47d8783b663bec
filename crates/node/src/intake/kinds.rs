//! The kinds of line that can be sealed.

use hindlog_history::Verdict;
use hindlog_wire::json::Value;

use super::Intake;
use crate::input::{self, Document, Typed};
use crate::telemetry::litellm;
use crate::{Action, HaloDraft, Judgment, LocalIds, Logged, Name, Node, ReadyJudgment, Recorded, Result, TakenVerdict};

/// Lines that [`Action::from_json`] reads, or the objects that LiteLLM's `generic_api` callback posts.
pub struct Actions<'a> {
    /// The node that seals them.
    pub node: &'a Node,
    /// Whether to keep the payloads of every line, whatever the line says.
    pub keep: bool,
}

impl Intake for Actions<'_> {
    type Item = Action;
    type Reply = Recorded;
    const LINES_PER_COMMIT: usize = 2048;

    fn node(&self) -> &Node {
        self.node
    }

    fn read(&self, line: &Document) -> Result<Typed<Action>> {
        let read = |line| match litellm::is_request(&line) {
            true => litellm::action(line, &*self.node.current_settings()?).map(Typed::from),
            false => Action::from_json(line),
        };
        let mut action = captured(line, read)?;
        action.value.keep |= self.keep;
        Ok(action)
    }

    fn seal(&mut self, actions: Vec<Action>) -> Result<Vec<Recorded>> {
        self.node.record_all(actions)
    }
}

/// Lines that [`HaloDraft::from_json`] reads. Their unknown members are named in the warnings of their replies.
pub struct Events<'a> {
    node: &'a Node,
    agent: &'a str,
    session: &'a str,
    ids: LocalIds,
}

impl<'a> Events<'a> {
    /// `agent` and `session` apply to the lines that name none.
    pub fn new(node: &'a Node, agent: &'a str, session: &'a str) -> Self {
        Self { node, agent, session, ids: LocalIds::default() }
    }
}

impl Intake for Events<'_> {
    type Item = HaloDraft;
    type Reply = Logged;
    const LINES_PER_COMMIT: usize = 1024;

    fn node(&self) -> &Node {
        self.node
    }

    fn read(&self, line: &Document) -> Result<Typed<HaloDraft>> {
        let mut draft = captured(line, HaloDraft::from_json)?.with_defaults(self.agent, self.session);
        draft.place = Some(line.place.to_string());
        Ok(draft.into())
    }

    fn seal(&mut self, drafts: Vec<HaloDraft>) -> Result<Vec<Logged>> {
        self.node.halo().log(&drafts, &mut self.ids)
    }

    fn check(&self, drafts: impl Iterator<Item = Result<HaloDraft>>) -> Result<()> {
        self.node.halo().rehearse(drafts)
    }

    fn skip(&mut self, line: &Document) {
        if let Ok(event) = line.parse_captured()
            && let Some(name) = event["id"].as_str()
        {
            self.ids.mark_refused(name);
        }
    }
}

/// Lines or CSV rows that [`Judgment::from_json`] reads, or the results of promptfoo or Inspect. This node seals them
/// as its own verdicts.
pub struct Judgments<'a> {
    /// The node that seals them.
    pub node: &'a Node,
    /// The grader of every line, whatever the line says.
    pub grader: Option<Name>,
}

impl Intake for Judgments<'_> {
    type Item = ReadyJudgment;
    type Reply = TakenVerdict;
    const LINES_PER_COMMIT: usize = 256;
    const COLUMNS: &'static [&'static str] = &["record", "request", "ruling", "peer", "record_b", "request_b"];
    const TAKES_RESULTS: bool = true;

    fn node(&self) -> &Node {
        self.node
    }

    fn read(&self, line: &Document) -> Result<Typed<ReadyJudgment>> {
        let check = |judgment: Judgment| {
            self.node.check_judgment(&Judgment { grader: self.grader.clone().or(judgment.grader), ..judgment })
        };
        captured(line, |line| Judgment::from_json(line)?.try_map(check))
    }

    fn seal(&mut self, judgments: Vec<ReadyJudgment>) -> Result<Vec<TakenVerdict>> {
        self.node.record_verdicts(&judgments)
    }

    fn check(&self, judgments: impl Iterator<Item = Result<ReadyJudgment>>) -> Result<()> {
        self.node.check_whole_file(judgments)
    }
}

/// Referees' deliveries to this node. They are signed, so they are read strictly.
pub struct Deliveries<'a>(pub &'a Node);

impl Intake for Deliveries<'_> {
    type Item = Verdict;
    type Reply = TakenVerdict;
    const LINES_PER_COMMIT: usize = Judgments::LINES_PER_COMMIT;

    fn node(&self) -> &Node {
        self.0
    }

    fn read(&self, line: &Document) -> Result<Typed<Verdict>> {
        input::line(line, |delivery| self.0.check_delivery(delivery)).map(Typed::from)
    }

    fn seal(&mut self, verdicts: Vec<Verdict>) -> Result<Vec<TakenVerdict>> {
        self.0.receive_verdicts(&verdicts)
    }
}

/// Like [`input::line`], for what an agent or a person wrote.
fn captured<T>(line: &Document, read: impl FnOnce(Value) -> Result<T>) -> Result<T> {
    read(line.parse_captured()?).map_err(|error| error.at(&line.place))
}
