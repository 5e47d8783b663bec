//! Seals the items of one request, each of which succeeds or fails alone.

use schemars::JsonSchema;
use serde::Serialize;

use super::lines::Lines;
use super::{Answer, Intake, Stream};
use crate::input::{Documents, Remarks, Source};
use crate::{Error, Invalid, Result};

/// The most items in one request. With the limit on its bytes, this bounds the reply.
pub const MAX_BATCH_ITEMS: usize = 10_000;

/// The reply to a request that seals items.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "{R}Batch")]
pub struct Batch<R> {
    /// One result for each item, in the order of the items.
    pub results: Vec<Answered<R>>,
    /// Remarks on input that the caller may not have meant, such as an unknown member.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// What became of one item.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "{R}Result")]
pub enum Answered<R> {
    /// The item is durable.
    Sealed(R),
    /// The item is not sealed.
    Failed {
        /// Why not.
        error: String,
        /// Whether the store failed and not the item, so that the item should be sent again.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        retry: bool,
    },
}

impl<R> Batch<R> {
    /// The number of items that are not sealed.
    pub fn failures(&self) -> usize {
        self.results.iter().filter(|result| matches!(result, Answered::Failed { .. })).count()
    }
}

/// Seals an object, an array or JSON Lines. The call fails only if it has sealed nothing: when the input is too long, is a
/// broken array or holds no JSON at all, or when the store fails at the first commit.
pub fn seal_batch<I: Intake>(intake: &mut I, source: Source) -> Result<Batch<I::Reply>> {
    let remarks = Remarks::collecting();
    let mut lines =
        Vec::from_iter(Lines::of_stream::<I>(source, &remarks, Documents::of_body)?.take(MAX_BATCH_ITEMS + 1));
    // After a fault between the items of an array, nobody can tell which items are missing.
    lines.pop_if(|last| last.as_ref().is_err_and(is_unreadable)).transpose()?;
    let mut lines = lines.into_iter();
    let total = lines.len();
    if total > MAX_BATCH_ITEMS {
        return Err(Invalid::BatchTooLong(MAX_BATCH_ITEMS).into());
    }
    let mut results = Vec::with_capacity(total);
    let answer = |answer| match answer {
        Answer::Sealed(replies) => results.extend(Vec::into_iter(replies).map(Ok)),
        Answer::Refused(error) => results.push(Err(error)),
    };
    let mut stream = Stream::new(intake, answer, remarks.clone());
    let mut outcome = Ok(());
    while lines.len() > 0 && outcome.is_ok() {
        let part = Vec::from_iter(lines.by_ref().take(stream.pace.lines()));
        outcome = stream.take(part);
    }
    let failure = match outcome {
        Err(error) if !results.iter().any(Result::is_ok) => return Err(error),
        outcome => outcome.err(),
    };
    if results.iter().all(|result| result.as_ref().is_err_and(is_unreadable))
        && let Some(Err(first)) = results.drain(..).next()
    {
        return Err(first);
    }
    let answered = |result: Result<I::Reply>| {
        result.map_or_else(|error| Answered::Failed { error: error.to_string(), retry: false }, Answered::Sealed)
    };
    let mut results = Vec::from_iter(results.into_iter().map(answered));
    if let Some(error) = failure {
        error.warn("a request was sealed only in part");
        results.resize_with(total, || Answered::Failed { error: "the store failed".into(), retry: true });
    }
    Ok(Batch { results, warnings: remarks.collected() })
}

fn is_unreadable(error: &Error) -> bool {
    matches!(error.without_place(), Error::Invalid(Invalid::Input(_)))
}
