//! Turns LiteLLM's standard logging object, which its `generic_api` callback posts, into an action.

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp};

use super::attributes::{model_operation, server_of_url, text};
use super::call::{self, CUSTOMER, TRACE};
use super::json::take;
use crate::input::is_empty;
use crate::{Action, ActionStatus, Label, Name, Result, Settings};

/// Whether `value` is a standard logging object.
pub(crate) fn is_request(value: &Value) -> bool {
    value.get("action").is_none() && ["call_type", "startTime", "status"].iter().all(|name| value.get(name).is_some())
}

/// Returns when the request began. LiteLLM writes `startTime` as Unix seconds with a fraction.
pub(super) fn began(request: &Value) -> Option<Timestamp> {
    let seconds: f64 = request["startTime"].to_typed().ok()?;
    Timestamp::from_unix(seconds as i64).ok()
}

pub(crate) fn action(mut request: Value, settings: &Settings) -> Result<Action> {
    let [input, output] = ["messages", "response"].map(|name| Some(take(&mut request, name)).filter(|v| !is_empty(v)));
    let member = |name: &str| text(&request[name]);
    let operation = member("call_type").unwrap_or_else(|| "request".into());
    let deployment = member("model_id").or_else(|| server_of_url(&member("api_base")?, None));
    // A client can choose its call's id, so that alone does not tell two requests apart.
    let identity = ["id", "litellm_call_id", "trace_id", "model_id", "startTime", "endTime", "status"];
    let identity = Digest::of(Value::from_iter(identity.map(|name| request[name].clone())).to_string());
    Ok(Action {
        input,
        output,
        // No peer served an answer that came from the cache.
        peer: call::name(deployment.filter(|_| request["cache_hit"].as_bool() != Some(true)))?,
        model: call::name_from_client(member("model")),
        status: Some(if request["status"] == "success" { ActionStatus::Ok } else { ActionStatus::Failed }),
        session: call::name_from_client(member("session_id")),
        labels: call::labels([
            (TRACE, member("trace_id")),
            (Label::REQUEST, member("litellm_call_id").or_else(|| member("id"))),
            (CUSTOMER, member("end_user")),
        ])?,
        keep: settings.telemetry_payloads.0,
        once: Some(format!("litellm {identity}").parse()?),
        ..Action::new(Name::captured(model_operation(&operation).unwrap_or(&operation))?)
    })
}
