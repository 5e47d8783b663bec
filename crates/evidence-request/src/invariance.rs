//! Caller invariance (§5): under one anchor, a responder must give every requester the same answer to the same
//! question.

use std::collections::HashMap;
use std::hash::Hash;

use hindlog_wire::Digest;

use crate::Envelope;

hindlog_wire::tokens! {
    /// The result of comparing several answers.
    Invariance {
        /// At least one question was answered more than once, and all answers to the same question were equal.
        Holds = "holds",
        /// One question got two different artifacts.
        Violated = "violated",
        /// No question was answered twice under one anchor.
        NotComparable = "not_comparable",
    }
}

impl Invariance {
    /// Compares artifact digests among the answers to equal questions.
    pub fn of<Question: Eq + Hash>(answers: impl IntoIterator<Item = (Question, Digest)>) -> Self {
        let mut seen = HashMap::new();
        let mut result = Self::NotComparable;
        for (question, artifact) in answers {
            match seen.insert(question, artifact) {
                Some(earlier) if earlier != artifact => return Self::Violated,
                Some(_) => result = Self::Holds,
                None => {}
            }
        }
        result
    }

    /// Compares the artifacts of envelopes that have the same responder, subject, derivation and anchor. Two such
    /// envelopes with different artifacts prove a violation.
    pub fn of_envelopes<'a>(envelopes: impl IntoIterator<Item = &'a Envelope>) -> Self {
        Self::of(envelopes.into_iter().map(|envelope| {
            let question = (envelope.responder(), envelope.subject(), envelope.derivation(), envelope.served_under());
            (question, envelope.artifact_digest())
        }))
    }
}
