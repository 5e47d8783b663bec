//! The routes that seal actions, events and verdicts.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use hindlog::intake::{Actions, Events, Intake, Judgments, seal_batch};
use serde::Serialize;

use super::body::Posted;
use super::failure::Reply;
use super::{Api, Shared};

pub(super) const RECORDS: &str = "/v1/records";
pub(super) const EVENTS: &str = "/v1/events";
pub(super) const VERDICTS: &str = "/v1/verdicts";

pub(super) async fn records(State(api): Shared, posted: Posted) -> Reply {
    api.clone().sealing.reply(move |node| seal(&api, RECORDS, Actions { node, keep: false }, posted)).await
}

pub(super) async fn events(State(api): Shared, posted: Posted) -> Reply {
    api.clone().sealing.reply(move |node| seal(&api, EVENTS, Events::new(node, "", ""), posted)).await
}

pub(super) async fn verdicts(State(api): Shared, posted: Posted) -> Reply {
    api.clone().acting.reply(move |node| seal(&api, VERDICTS, Judgments { node, grader: None }, posted)).await
}

fn seal(api: &Api, path: &'static str, mut intake: impl Intake<Reply: Serialize>, mut posted: Posted) -> Reply {
    let batch = seal_batch(&mut intake, posted.take_source()?)?;
    let failures = batch.failures();
    api.metrics.count_items(path, (batch.results.len() - failures) as u64, failures as u64);
    Ok((if failures == 0 { StatusCode::OK } else { StatusCode::MULTI_STATUS }, Json(batch)).into_response())
}
