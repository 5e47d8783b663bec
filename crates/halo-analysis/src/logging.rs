//! The checks that an event passes before it is stored.

use std::collections::{BTreeSet, HashSet};

use crate::text::{collapse_spaces, joined};
use crate::{About, Channel, Event, EventId, Form, Governance, Kind, MadeBy, Trigger, format_ts, trim};

/// An event as a caller submits it, before validation.
///
/// ```
/// use hindlog_halo_analysis::{Kind, Submission};
///
/// let submission = Submission { uses: vec!["e1".into()], ..Submission::new(Kind::Remember, "likes tea") };
/// let accepted = submission.check("e2".parse()?, 1_800_000_000, "assistant", |_| Some(Kind::Observe))?;
/// assert_eq!(accepted.note(), "Logged e2 (Memory, remember). Channels: S→M.");
///
/// // The same submission is refused if the agent has no event e1.
/// assert!(submission.check("e2".parse()?, 1_800_000_000, "assistant", |_| None).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    /// Which step of the loop the event records.
    pub kind: Kind,
    /// What happened, in the agent's words. It must not be blank.
    pub summary: String,
    /// The ids of the earlier events that this event drew on, as the caller spelled them.
    pub uses: Vec<String>,
    /// The session label; may be blank.
    pub session: String,
    /// The agent; may be blank. See [`agent_name`].
    pub agent: String,
    /// Why an act happened. Required for an act.
    pub trigger: Option<Trigger>,
    /// What sort of act it was. An act without a form gets `communication`.
    pub form: Option<Form>,
    /// The id of the act that an outcome resulted from. Required for an outcome.
    pub about: Option<String>,
    /// What a revision changed. Required for a revision.
    pub target: Option<String>,
    /// Who made a revision. Required for a revision.
    pub made_by: Option<MadeBy>,
    /// What oversight a revision had. Required for a revision.
    pub governance: Option<Governance>,
    /// The names of any other members that were given.
    pub unknown: Vec<String>,
}

/// Why an event is not stored. The checks run in this order.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr, thiserror::Error)]
pub enum Refusal {
    /// A member that the kind requires is absent, or is a blank `target`.
    #[error("an event of kind {kind} needs {member}")]
    #[strum(serialize = "missing_member")]
    Missing {
        /// The event's kind.
        kind: Kind,
        /// The member's name.
        member: &'static str,
    },
    /// The summary is only white space.
    #[error("the summary is empty")]
    #[strum(serialize = "empty_summary")]
    EmptySummary,
    /// These items of `uses`, in order, are not ids of this agent's events.
    #[error("uses names no event of this agent: {0:?}")]
    #[strum(serialize = "unknown_id")]
    UnknownIds(Vec<String>),
    /// `about` is not the id of one of this agent's acts.
    #[error("about must be the id of an act of this agent, and {0:?} is not")]
    #[strum(serialize = "about_not_an_act")]
    AboutNotAnAct(String),
}

impl Refusal {
    /// Returns a stable, machine-readable code for the reason.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

/// An event that passed the checks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accepted {
    /// The normalised event, ready to be stored.
    pub event: Event,
    /// The distinct channels of the event's links, in alphabetical order.
    pub channels: Vec<Channel>,
    /// Members that were given and are not stored: unknown ones, and those of another kind.
    pub ignored: Vec<String>,
}

/// Returns the first candidate that is not blank, trimmed, or `agent` if all are blank. HALO tries the name in the
/// call, then the server's default, then the client's name.
pub fn agent_name<'a>(candidates: impl IntoIterator<Item = &'a str>) -> &'a str {
    candidates.into_iter().map(trim).find(|name| !name.is_empty()).unwrap_or("agent")
}

impl Submission {
    /// Creates a submission with no links, labels or optional members.
    pub fn new(kind: Kind, summary: impl Into<String>) -> Self {
        Self {
            kind,
            summary: summary.into(),
            uses: Vec::new(),
            session: String::new(),
            agent: String::new(),
            trigger: None,
            form: None,
            about: None,
            target: None,
            made_by: None,
            governance: None,
            unknown: Vec::new(),
        }
    }

    /// Returns the ids that [`Submission::check`] may pass to `kind_of`, so that a store can fetch those events in one
    /// query.
    pub fn cited(&self) -> BTreeSet<EventId> {
        self.uses.iter().chain(&self.about).filter_map(|id| id.parse().ok()).collect()
    }

    /// Validates the submission, and builds the event that `agent` logs as `id`. `kind_of` must return the kind of each
    /// stored event of that agent, and `None` for any other id.
    pub fn check(
        &self,
        id: EventId,
        unix_seconds: i64,
        agent: &str,
        kind_of: impl Fn(EventId) -> Option<Kind>,
    ) -> Result<Accepted, Refusal> {
        let mut event = self.kind_members(id)?;
        event.summary = collapse_spaces(&self.summary);
        if event.summary.is_empty() {
            return Err(Refusal::EmptySummary);
        }

        let find = |text: &str| text.parse().ok().and_then(|id| Some((id, kind_of(id)?)));
        let mut seen = HashSet::new();
        let mut unknown = Vec::new();
        let mut channels = Vec::new();
        for text in self.uses.iter().filter(|text| seen.insert(*text)) {
            match find(text) {
                Some((used, kind)) => {
                    event.uses.push(used);
                    channels.extend(Channel::between(kind, self.kind));
                }
                None => unknown.push(text.clone()),
            }
        }
        if !unknown.is_empty() {
            return Err(Refusal::UnknownIds(unknown));
        }
        channels.sort_unstable_by_key(|channel| channel.ends());
        channels.dedup();

        if self.kind == Kind::Outcome
            && let Some(about) = &self.about
        {
            let Some((act, Kind::Act)) = find(about) else { return Err(Refusal::AboutNotAnAct(about.clone())) };
            event.about = Some(About(Some(act)));
        }
        let agent = trim(agent).into();
        let session = trim(&self.session).into();
        let event = Event { ts: format_ts(unix_seconds), agent, session, ..event };
        Ok(Accepted { event, channels, ignored: self.ignored() })
    }

    /// Starts the event with the members that its kind requires. `check` adds `about` later, after looking it up.
    fn kind_members(&self, id: EventId) -> Result<Event, Refusal> {
        let missing = |member| Refusal::Missing { kind: self.kind, member };
        let mut event = Event::new(id, self.kind);
        match self.kind {
            Kind::Act => {
                event.trigger = Some(self.trigger.ok_or(missing("trigger"))?);
                event.form = self.form.or(Some(Form::Communication));
            }
            Kind::Outcome if self.about.is_none() => return Err(missing("about")),
            Kind::Revise => {
                event.target =
                    Some(self.target.clone().filter(|text| !trim(text).is_empty()).ok_or(missing("target"))?);
                event.made_by = Some(self.made_by.ok_or(missing("made_by"))?);
                event.governance = Some(self.governance.ok_or(missing("governance"))?);
            }
            _ => {}
        }
        Ok(event)
    }

    fn ignored(&self) -> Vec<String> {
        let members = [
            ("trigger", Kind::Act, self.trigger.is_some()),
            ("form", Kind::Act, self.form.is_some()),
            ("about", Kind::Outcome, self.about.is_some()),
            ("target", Kind::Revise, self.target.is_some()),
            ("made_by", Kind::Revise, self.made_by.is_some()),
            ("governance", Kind::Revise, self.governance.is_some()),
        ];
        let misplaced = members.into_iter().filter(|&(_, kind, given)| given && kind != self.kind);
        misplaced.map(|(name, ..)| name.into()).chain(self.unknown.iter().cloned()).collect()
    }
}

impl Accepted {
    /// Returns the `note` of HALO's logging reply, such as `Logged e5 (Action, act). Channels: M→A, S→A.`
    pub fn note(&self) -> String {
        let Event { id, kind, .. } = self.event;
        let module = match kind {
            Kind::Observe | Kind::Outcome => "Sensing",
            Kind::Remember | Kind::Recall => "Memory",
            Kind::Act => "Action",
            Kind::Revise => "mechanism",
        };
        let logged = format!("Logged {id} ({module}, {kind}).");
        if self.channels.is_empty() { logged } else { format!("{logged} Channels: {}.", joined(&self.channels, ", ")) }
    }

    /// Returns one sentence for each likely mistake: an ignored member, or a missing session label.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for name in &self.ignored {
            warnings.push(format!("{name:?} was ignored: this kind of event has no such member."));
        }
        if self.event.session.is_empty() {
            warnings
                .push("No session label was given, so this event cannot show memory carried between sessions.".into());
        }
        warnings
    }
}
