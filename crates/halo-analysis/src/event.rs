//! Events, in HALO's JSON shape.

use serde::{Deserialize, Deserializer, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::text::joined;
use crate::{BadId, EventId, Outline, TraceError, escape_terminal};

/// The error from parsing text that is not one of an enum's words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found:?} is not one of: {}", expected.join(", "))]
pub struct UnknownWord {
    found: String,
    expected: &'static [&'static str],
}

impl UnknownWord {
    fn new<T: VariantNames>(found: &str) -> Self {
        Self { found: found.into(), expected: T::VARIANTS }
    }
}

/// Defines an enum whose variants are written as fixed words, in `Display`, `FromStr` and serde.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[derive(Display, EnumString, IntoStaticStr, VariantNames)]
        #[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::new::<Self>)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] #[strum(serialize = $word)] $variant,)*
        }

        impl $name {
            /// The word of every variant, in the order in which HALO lists them.
            pub const WORDS: &[&str] = Self::VARIANTS;

            /// Returns the word by which this variant is written.
            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }
    };
}

words! {
    /// Which step of its loop an agent took.
    Kind {
        /// The agent took in information.
        Observe = "observe",
        /// The agent stored something in its memory.
        Remember = "remember",
        /// The agent looked something up in its memory.
        Recall = "recall",
        /// The agent did something, or chose not to.
        Act = "act",
        /// The agent saw the result of an act.
        Outcome = "outcome",
        /// The way in which the agent works was changed.
        Revise = "revise",
    }
}

words! {
    /// Why an act happened.
    Trigger {
        /// The user requested or scheduled the act.
        Request = "request",
        /// The agent chose whether to act.
        SelfInitiated = "self",
    }
}

words! {
    /// What sort of act the agent took.
    Form {
        /// A choice to do nothing.
        Silence = "silence",
        /// A message.
        Communication = "communication",
        /// Work done before it is needed.
        Preparation = "preparation",
        /// A change in the world.
        Execution = "execution",
    }
}

words! {
    /// Who made a revision.
    MadeBy {
        /// The agent itself.
        Agent = "agent",
        /// The agent's user.
        User = "user",
    }
}

words! {
    /// What oversight a revision had.
    Governance {
        /// The user approved the revision.
        Approved = "approved",
        /// The revision stayed within limits that the user set.
        Bounded = "bounded",
        /// The revision was neither approved nor bounded.
        Ungoverned = "none",
    }
}

/// An outcome's `about`: an id, or the empty text that HALO's own ledgers may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct About(pub Option<EventId>);

impl TryFrom<String> for About {
    type Error = BadId;

    fn try_from(text: String) -> Result<Self, BadId> {
        if text.is_empty() { Ok(Self(None)) } else { Ok(Self(Some(text.parse()?))) }
    }
}

impl From<About> for String {
    fn from(about: About) -> Self {
        about.0.map(|id| id.to_string()).unwrap_or_default()
    }
}

/// One logged step of an agent's loop. Only `id` and `kind` must be present in JSON, and unknown members are ignored.
///
/// ```
/// use hindlog_halo_analysis::{Event, serde_json};
///
/// let json = r#"{"id": "e2", "session": "monday", "kind": "remember", "summary": "likes tea", "uses": ["e1"]}"#;
/// let event: Event = serde_json::from_str(json)?;
/// assert_eq!(event.trace_line(), "e2 [monday] remember: likes tea (uses e1)");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The event's id. All agents of a ledger share one sequence, so one agent's ids can have gaps.
    pub id: EventId,
    /// When the event was logged, as the ledger spells it. See [`format_ts`].
    #[serde(default, deserialize_with = "or_empty")]
    pub ts: String,
    /// The name of the agent that took the step.
    #[serde(default, deserialize_with = "or_empty")]
    pub agent: String,
    /// A free label for one conversation or wake-up; may be empty.
    #[serde(default, deserialize_with = "or_empty")]
    pub session: String,
    /// Which step of the loop the event records.
    pub kind: Kind,
    /// What happened, in the agent's words.
    #[serde(default, deserialize_with = "or_empty")]
    pub summary: String,
    /// The earlier events that this event drew on.
    #[serde(default, deserialize_with = "or_empty")]
    pub uses: Vec<EventId>,
    /// For an act, why it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
    /// For an act, what sort of act it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<Form>,
    /// For an outcome, the act that it resulted from. The analysis does not treat this as a link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<About>,
    /// For a revision, what was changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// For a revision, who made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_by: Option<MadeBy>,
    /// For a revision, what oversight it had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub governance: Option<Governance>,
    /// The program that logged the event. HALO stores this, but leaves it out of its own JSON.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "String::is_empty")]
    pub client: String,
    /// Whether the event was withdrawn, so that no analysis counts it. HALO has no such member.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retracted: bool,
}

impl Event {
    /// Creates an event with no text, links or optional members.
    pub fn new(id: EventId, kind: Kind) -> Self {
        Self {
            id,
            ts: String::new(),
            agent: String::new(),
            session: String::new(),
            kind,
            summary: String::new(),
            uses: Vec::new(),
            trigger: None,
            form: None,
            about: None,
            target: None,
            made_by: None,
            governance: None,
            client: String::new(),
            retracted: false,
        }
    }

    /// Returns the members that the analysis reads. Fails if `ts` is neither empty nor a time with a zone.
    pub fn outline(&self) -> Result<Outline<'_>, TraceError> {
        let time = if self.ts.is_empty() { None } else { Some(parse_ts(&self.ts).ok_or(TraceError::Time(self.id))?) };
        Ok(Outline {
            id: self.id,
            time,
            session: &self.session,
            kind: self.kind,
            uses: &self.uses,
            trigger: self.trigger,
            about: self.about.and_then(|about| about.0),
            made_by: self.made_by,
            governance: self.governance,
            retracted: self.retracted,
        })
    }

    /// Formats the event as the `halo_trace` tool lists it:
    /// `e3 [day1] act: summary (uses e2, e1) {trigger=self, form=communication}`.
    pub fn trace_line(&self) -> String {
        let members = [
            self.trigger.map(|trigger| format!("trigger={trigger}")),
            self.form.map(|form| format!("form={form}")),
            self.about.map(|about| format!("about={}", String::from(about))),
            self.target.as_ref().map(|target| format!("target={target}")),
            self.made_by.map(|made_by| format!("made_by={made_by}")),
            self.governance.map(|governance| format!("governance={governance}")),
            self.retracted.then(|| "retracted".into()),
        ];
        let uses = wrapped(" (uses ", joined(&self.uses, ", "), ")");
        let members = wrapped(" {", joined(members.iter().flatten(), ", "), "}");
        escape_terminal(&format!("{} [{}] {}: {}{uses}{members}", self.id, self.label(), self.kind, self.summary))
    }

    /// Returns the columns that HALO's `trace list` command prints: the id, the session, the kind, and the summary with
    /// the links. Joined by spaces they read `e3 day1 act summary uses e2, e1`. Without links, the last column ends in
    /// a space.
    pub fn list_columns(&self) -> [String; 4] {
        let uses = wrapped("uses ", joined(&self.uses, ", "), "");
        let mark = if self.retracted { " (retracted)" } else { "" };
        [self.id.to_string(), self.label().into(), format!("{}{mark}", self.kind), format!("{} {uses}", self.summary)]
            .map(|column| escape_terminal(&column))
    }

    fn label(&self) -> &str {
        if self.session.is_empty() { "-" } else { &self.session }
    }
}

/// Reads null as an empty value, because exports from database tables write null for empty columns.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(member: D) -> Result<T, D::Error> {
    Option::deserialize(member).map(Option::unwrap_or_default)
}

fn wrapped(before: &str, text: String, after: &str) -> String {
    if text.is_empty() { text } else { [before, &text, after].concat() }
}

/// Parses a `ts` into Unix seconds. Returns `None` unless the text is a time with a zone.
pub fn parse_ts(ts: &str) -> Option<i64> {
    ts.parse().ok().map(jiff::Timestamp::as_second)
}

/// Formats Unix seconds as HALO writes `ts`: `2026-11-01T07:15:02+00:00`. Times beyond the years ±9999 are clamped.
pub fn format_ts(unix_seconds: i64) -> String {
    let end = if unix_seconds < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
    format!(
        "{:.0}",
        jiff::Timestamp::from_second(unix_seconds).unwrap_or(end).display_with_offset(jiff::tz::Offset::UTC)
    )
}
