//! A trace restricted to one scope, and three graph searches over its links. Each search takes linear time, and none
//! recurses.

use std::collections::VecDeque;

use crate::trace::{Node, Position, UNLABELLED};
use crate::{Kind, Scope, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Dropped,
    /// The event is outside the scope. A path may start at it or pass through it, but may not end at it.
    Context,
    InScope,
}

#[derive(Clone, Debug)]
pub(super) struct View<'a> {
    pub trace: &'a Trace,
    roles: Vec<Role>,
    /// The number of retracted events that would otherwise be in the scope.
    pub retracted: u64,
}

/// An event at which a path starts. The fields are in comparison order, and a smaller origin is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    pub links: u32,
    pub position: Position,
    label: u32,
}

/// Which origin to prefer when several reach an event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prefer {
    Earliest,
    /// The one that is the fewest links away, and the earliest of those.
    Nearest,
}

/// The best origin that reaches an event, and the best one whose session label differs from that origin's. Two are
/// enough: whatever label a later event has, the best origin from another session is one of them.
#[derive(Clone, Copy)]
pub(super) struct Origins([Origin; 2]);

impl Origins {
    const ABSENT: Origin = Origin { links: u32::MAX, position: Position::MAX, label: u32::MAX };
    const NONE: Self = Self([Self::ABSENT; 2]);

    fn iter(self) -> impl Iterator<Item = Origin> {
        self.0.into_iter().filter(|origin| *origin != Self::ABSENT)
    }

    pub fn best(self) -> Option<Origin> {
        self.iter().next()
    }

    pub fn best_not_under(self, label: u32) -> Option<Origin> {
        self.iter().find(|origin| origin.label != label)
    }

    fn offer(&mut self, origin: Origin) {
        let [best, other] = self.0;
        if origin.label == best.label {
            self.0 = [best.min(origin), other];
        } else if origin < best {
            self.0 = [origin, best];
        } else {
            self.0 = [best, other.min(origin)];
        }
    }
}

impl<'a> View<'a> {
    pub fn new(trace: &'a Trace, scope: &Scope) -> Self {
        let label = scope.label.as_deref().map(|label| trace.label(label));
        let mut retracted = 0;
        let role = |node: &Node| {
            let is_inside = label.is_none_or(|label| label == Some(node.label)) && scope.admits_time(node.time);
            if node.is_retracted {
                retracted += u64::from(is_inside);
                Role::Dropped
            } else if is_inside {
                Role::InScope
            } else if scope.context {
                Role::Context
            } else {
                Role::Dropped
            }
        };
        Self { trace, roles: trace.nodes().iter().map(role).collect(), retracted }
    }

    pub fn keeps(&self, position: Position) -> bool {
        self.roles[position as usize] != Role::Dropped
    }

    pub fn is_in_scope(&self, position: Position) -> bool {
        self.roles[position as usize] == Role::InScope
    }

    /// The scope's events and their context.
    pub fn kept(&self) -> impl DoubleEndedIterator<Item = (Position, &'a Node)> {
        (0..self.trace.len() as Position).zip(self.trace.nodes()).filter(|(position, _)| self.keeps(*position))
    }

    pub fn in_scope(&self) -> impl DoubleEndedIterator<Item = (Position, &'a Node)> {
        self.kept().filter(|(position, _)| self.is_in_scope(*position))
    }

    pub fn uses(&self, position: Position) -> impl Iterator<Item = Position> {
        self.trace.uses(position).iter().copied().filter(|used| self.keeps(*used))
    }

    /// The act that an outcome is about.
    pub fn about(&self, node: &Node) -> Option<Position> {
        node.about_act.filter(|act| self.keeps(*act))
    }

    /// Returns, for each position, the earliest later event that it reaches and that `is_target` accepts.
    pub fn first_reached(&self, is_target: impl Fn(Position, &Node) -> bool) -> Vec<Option<Position>> {
        let mut first = vec![None; self.trace.len()];
        for (position, node) in self.kept().rev() {
            let offer = if is_target(position, node) { Some(position) } else { first[position as usize] };
            let Some(offer) = offer else { continue };
            for used in self.uses(position) {
                let held = &mut first[used as usize];
                *held = Some(offer.min(held.unwrap_or(offer)));
            }
        }
        first
    }

    /// Calls `visit` on each event in scope, with the best of the origins that reach it.
    pub fn trace_origins(
        &self,
        prefer: Prefer,
        is_origin: impl Fn(&Node) -> bool,
        mut visit: impl FnMut(Position, &Node, Origins),
    ) {
        let step = u32::from(prefer == Prefer::Nearest);
        let mut behind = vec![Origins::NONE; self.trace.len()];
        for (position, node) in self.kept() {
            let mut origins = Origins::NONE;
            for origin in self.uses(position).flat_map(|used| behind[used as usize].iter()) {
                origins.offer(Origin { links: origin.links + step, ..origin });
            }
            if self.is_in_scope(position) {
                visit(position, node, origins);
            }
            if is_origin(node) {
                origins.offer(Origin { links: 0, position, label: node.label });
            }
            behind[position as usize] = origins;
        }
    }

    /// Returns the events on a shortest path, including both ends. `from` must reach `to`, or equal it.
    pub fn shortest_path(&self, from: Position, to: Position) -> Vec<Position> {
        let mut next = vec![None; (to - from) as usize + 1];
        let mut queue = VecDeque::from([to]);
        while next[0].is_none()
            && let Some(user) = queue.pop_front()
        {
            for used in self.uses(user).filter(|used| *used >= from) {
                let at = (used - from) as usize;
                if next[at].is_none() {
                    next[at] = Some(user);
                    queue.push_back(used);
                }
            }
        }
        std::iter::successors(Some(from), |at| next[(at - from) as usize]).collect()
    }
}

impl Node {
    /// Returns whether this is a memory with a session label, at which evidence for L1 and L2 can start.
    pub(super) fn is_labelled_memory(&self) -> bool {
        self.kind == Kind::Remember && self.label != UNLABELLED
    }

    /// Returns whether L2 counts this event as a decision that a memory can guide.
    pub(super) fn is_decision(&self) -> bool {
        matches!(self.kind, Kind::Act | Kind::Observe | Kind::Outcome)
    }

    pub(super) fn is_act(&self) -> bool {
        self.kind == Kind::Act
    }

    /// Returns whether this is an act or a revision. An outcome that reaches such an event is attributed.
    pub(super) fn is_response(&self) -> bool {
        matches!(self.kind, Kind::Act | Kind::Revise)
    }
}
