//! The checks that an event passes before it is stored.

use std::collections::{BTreeSet, HashSet};

use crate::text::{collapse_spaces, joined};
use crate::{About, Channel, Event, EventId, Form, Governance, Kind, MadeBy, Trigger, format_ts, trim};

/// An event as a caller offers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    /// Which step it is.
    pub kind: Kind,
    /// What happened.
    pub summary: String,
    /// Ids, as the caller spelled them.
    pub uses: Vec<String>,
    /// The session label; may be blank.
    pub session: String,
    /// The agent; may be blank. See [`agent_name`].
    pub agent: String,
    /// Required on an act.
    pub trigger: Option<Trigger>,
    /// On an act; `communication` if absent.
    pub form: Option<Form>,
    /// Required on an outcome.
    pub about: Option<String>,
    /// Required on a revision.
    pub target: Option<String>,
    /// Required on a revision.
    pub made_by: Option<MadeBy>,
    /// Required on a revision.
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
    /// A stable word for the reason.
    pub fn code(&self) -> &'static str {
        self.into()
    }
}

/// An event that passed the checks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accepted {
    /// What to store.
    pub event: Event,
    /// The channels of its links, each once, in alphabetical order.
    pub channels: Vec<Channel>,
    /// Members that were given and are not stored: unknown ones, and those of another kind.
    pub ignored: Vec<String>,
}

/// The first name that is not blank, trimmed, or else `agent`. HALO's order is the call's, the server's, the client's.
pub fn agent_name<'a>(candidates: impl IntoIterator<Item = &'a str>) -> &'a str {
    candidates.into_iter().map(trim).find(|name| !name.is_empty()).unwrap_or("agent")
}

impl Submission {
    /// With no links, labels or further members.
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

    /// The only events that [`Submission::check`] asks about, so that a store can look them up in one query.
    pub fn cited(&self) -> BTreeSet<EventId> {
        self.uses.iter().chain(&self.about).filter_map(|id| id.parse().ok()).collect()
    }

    /// Makes the event that `agent` would log as `id`. `kind_of` gives the kind of one of that agent's stored events,
    /// and `None` for any other id.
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
        let (mut seen, mut unknown, mut channels) = (HashSet::new(), Vec::new(), Vec::new());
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
        let (agent, session) = (trim(agent).into(), trim(&self.session).into());
        let event = Event { ts: format_ts(unix_seconds), agent, session, ..event };
        Ok(Accepted { event, channels, ignored: self.ignored() })
    }

    /// An event with the members that belong to its kind, but for `about`.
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
    /// The `note` of HALO's logging reply: `Logged e5 (Action, act). Channels: M→A, S→A.`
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

    /// What the caller may not have meant, one sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let unlabelled = "No session label was given, so this event cannot show memory carried between sessions.";
        let ignored =
            self.ignored.iter().map(|name| format!("{name:?} was ignored: this kind of event has no such member."));
        ignored.chain(self.event.session.is_empty().then(|| unlabelled.into())).collect()
    }
}
