//! Whether a log carries on from a state that was verified earlier (§6).

use crate::{Checkpoint, CheckpointLine, RecordBody, Relation};

/// A signed state of a log, from either kind of statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// What was signed.
    pub state: RecordBody,
    /// The COSE statement, if there is one. It signs every peak, so it can show more conflicts than a root can.
    pub cose: Option<Checkpoint>,
}

/// How a log stands to an earlier [`Head`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Continuity {
    /// It is at that state, or is proved to have passed through it.
    Extends,
    /// One key signed two histories. This statement contradicts the earlier one: keep both, as they are the proof.
    Fork(Box<Head>),
    /// It is shorter than it was.
    Rollback,
    /// It is another log, or is under another key.
    OtherLog,
    /// Nothing links them and nothing conflicts. This is no pass.
    Undetermined,
}

impl Continuity {
    /// A stable word for it.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Extends => "extends",
            Self::Fork(_) => "fork",
            Self::Rollback => "rollback",
            Self::OtherLog => "other_log",
            Self::Undetermined => "undetermined",
        }
    }
}

impl Head {
    /// Holds `later` against this head. The last of them must be proved to extend all the others.
    pub fn continuity(&self, later: &[Self]) -> Continuity {
        let old = &self.state;
        let Some(Self { state: newest, .. }) = later.last() else { return Continuity::Undetermined };
        if (&newest.log_id, newest.key) != (&old.log_id, old.key) {
            Continuity::OtherLog
        } else if let Some(head) = later.iter().find(|head| self.diverges_from(head)) {
            Continuity::Fork(Box::new(head.clone()))
        } else if newest.size < old.size {
            Continuity::Rollback
        } else if later.iter().any(|head| [head.state.size, head.state.prev_size].contains(&old.size)) {
            Continuity::Extends
        } else {
            Continuity::Undetermined
        }
    }

    fn diverges_from(&self, other: &Self) -> bool {
        let (one, two) = (&self.state, &other.state);
        let stated = |body: &RecordBody| [(body.size, Some(body.root)), (body.prev_size, body.prev_root)];
        let two_roots = stated(one).iter().any(|a| stated(two).iter().any(|b| a.0 == b.0 && a.1 != b.1));
        // Each checkpoint names the one before it, so in one chain none has a size strictly inside another's step.
        let steps_over = |step: &RecordBody, over: &RecordBody| step.prev_size < over.size && over.size < step.size;
        let statements = self.cose.as_ref().zip(other.cose.as_ref());
        two_roots
            || steps_over(one, two)
            || steps_over(two, one)
            || statements.is_some_and(|(a, b)| a.compare(b) == Relation::Equivocation)
    }
}

impl From<Checkpoint> for Head {
    fn from(checkpoint: Checkpoint) -> Self {
        Self { state: checkpoint.record_body(), cose: Some(checkpoint) }
    }
}

impl From<CheckpointLine> for Head {
    fn from(line: CheckpointLine) -> Self {
        Self { state: line.record().body().clone(), cose: line.cose().cloned() }
    }
}
