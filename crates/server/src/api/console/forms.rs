//! The forms: signing in and out, blocking and unblocking. Each answers with the view to show next.

use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, SET_COOKIE};
use axum::response::{IntoResponse, Redirect};
use hindlog::history::Step;
use hindlog::{BlockRequest, Name, Node, Run, Scope, UnblockRequest};
use hindlog_page::console::{self, FORM_TOKEN, address};

use super::session::{Reader, SameOrigin};
use super::{HTML, views};
use crate::api::Shared;
use crate::api::admission::demand_scope;
use crate::api::failure::{Failure, Reply};
use crate::api::query::Parameters;

/// The fields of a form that are not blank.
pub(super) struct Form(Parameters);

impl<S: Send + Sync> FromRequest<S> for Form {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        match axum::Form::from_request(request, state).await {
            Ok(axum::Form(fields)) => Ok(Self(Parameters(fields).without_blanks())),
            Err(cause) => Err(Failure::new(cause.status(), cause.body_text())),
        }
    }
}

/// Answers a GET of a form's address, which stays in the address bar after a failure and may be opened from there.
pub(super) async fn go_home() -> Redirect {
    Redirect::to("./")
}

pub(super) async fn sign_in(State(api): Shared, _: SameOrigin, Form(fields): Form) -> Reply {
    // Only an address of the console itself is followed.
    let is_own = |next: &&str| is_a_view(next) && next.bytes().all(|byte| byte.is_ascii_graphic());
    let next = fields.first("next").filter(is_own).unwrap_or("./");
    let token = fields.first("token").unwrap_or_default().trim();
    match api.check_token(token.into(), Scope::Read).await {
        Ok(_) => Ok(([(SET_COOKIE, api.console.cookie.header(Some(token)))], Redirect::to(next)).into_response()),
        Err(Failure { status: status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), error, .. }) => {
            Ok((status, [(CONTENT_TYPE, HTML)], console::sign_in(next, Some(&error))).into_response())
        }
        Err(failure) => Err(failure),
    }
}

fn is_a_view(next: &str) -> bool {
    let path = next.split('?').next().and_then(|path| path.strip_prefix('.'));
    views::ALL.iter().any(|(view, _)| Some(*view) == path)
}

pub(super) async fn sign_out(State(api): Shared, _: SameOrigin, reader: Reader, Form(fields): Form) -> Reply {
    reader.check_form_token(fields.first(FORM_TOKEN))?;
    Ok(([(SET_COOKIE, api.console.cookie.header(None))], Redirect::to("./")).into_response())
}

pub(super) async fn block(api: Shared, _: SameOrigin, reader: Reader, Form(fields): Form) -> Reply {
    let block = |node: &Node, peer, reason, fields: &Parameters| {
        node.block_with(&BlockRequest { peer, reason, length: fields.first("for").map(str::parse).transpose()? })
    };
    act(api, &reader, fields, block).await
}

pub(super) async fn unblock(api: Shared, _: SameOrigin, reader: Reader, Form(fields): Form) -> Reply {
    act(api, &reader, fields, |node, peer, reason, _| node.unblock_with(&UnblockRequest { peer, reason })).await
}

async fn act(
    State(api): Shared,
    reader: &Reader,
    fields: Parameters,
    change: impl FnOnce(&Node, Name, Option<String>, &Parameters) -> hindlog::Result<Run> + Send + 'static,
) -> Reply {
    reader.check_form_token(fields.first(FORM_TOKEN))?;
    demand_scope(&reader.token, Scope::Operate)?;
    let peer = Name::captured(fields.required("peer")?)?;
    let reason = fields.first("reason").ok_or_else(|| Failure::bad_request("give a reason"))?.to_owned();
    let next = address("peer", &[("name", &peer)]);
    let run = api.acting.reply(move |node| Ok(change(node, peer, Some(reason), &fields)?)).await?;
    trouble(&run).map_or_else(|| Ok(Redirect::to(&next).into_response()), Err)
}

/// Says how the outcome differs from what was asked for. A peer that someone else has just unblocked is no trouble.
fn trouble(run: &Run) -> Option<Failure> {
    let of_host = |cause: String| Failure::new(StatusCode::BAD_GATEWAY, cause);
    let unsaved =
        |why| of_host(format!("the change is made, but the host did not save it, so a restart loses it: {why}"));
    let of_step = |step: &Step| match step {
        Step::Refused { reason } => Some(of_host(format!("nothing was changed, as {reason}"))),
        Step::NoHostHook => Some(of_host("nothing was changed, as the host cannot block peers".into())),
        Step::Unanswered { reason } => {
            Some(of_host(format!("nothing is sealed yet, as {reason}; the server will settle it")))
        }
        Step::AlreadyBlocked { .. } => {
            Some(Failure::new(StatusCode::CONFLICT, "nothing was changed, as the peer is blocked already"))
        }
        Step::Blocked { applied, .. } => applied.not_saved.clone().map(unsaved),
        Step::Unblocked { not_saved, .. } => not_saved.clone().map(unsaved),
        _ => None,
    };
    let unlisted = |cause| of_host(format!("the host gave no list of its blocks: {cause}"));
    run.outcomes.iter().find_map(|acted| of_step(&acted.outcome.step)).or_else(|| run.host_error.as_ref().map(unlisted))
}
