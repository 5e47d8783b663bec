//! The views. Each reads its parameters, asks the node for typed views, and has `hindlog-page` draw them.

use std::str::FromStr;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Redirect};
use hindlog::halo_analysis::Channel;
use hindlog::wire::json::Value;
use hindlog::{HaloAgent, HaloSource, ListRequest, Name, Node, Scope, Views};
use hindlog_page::console::{self, Frame, Home, address};
use hindlog_page::view::{ChartRange, Excerpt};

use super::HTML;
use super::session::Reader;
use crate::api::failure::{Failure, Reply};
use crate::api::query::{Parameters, known};
use crate::api::{Api, Shared};
use crate::guard::large;

const RECENT_CHOICES: usize = 6;
const RECENT_CHECKPOINTS: usize = 1;
const CHOICES_OF_A_PEER: usize = 10;
const CHOICES_PER_PAGE: usize = 50;

type View = fn(&Visit<'_>) -> Reply;

pub(super) const ALL: [(&str, View); 11] = [
    ("/", home),
    ("/peers", peers),
    ("/peer", peer),
    ("/verdicts", verdicts),
    ("/blocks", blocks),
    ("/records", records),
    ("/record", record),
    ("/agents", agents),
    ("/agent", agent),
    ("/channel", channel),
    ("/deals", deals),
];

/// One request for a view.
pub(super) struct Visit<'a> {
    api: &'a Api,
    node: &'a Node,
    views: Views<'a>,
    parameters: &'a Parameters,
    frame: Frame<'a>,
}

pub(super) async fn draw(view: View, State(api): Shared, reader: Reader, parameters: Parameters) -> Reply {
    let parameters = parameters.without_blanks();
    let workers = api.viewing.clone();
    let work = move |node: &Node| {
        let frame = Frame {
            owner: node.views().owner(),
            now: node.now(),
            token_name: &reader.token.name,
            may_operate: reader.token.scopes.contains(&Scope::Operate),
            form_token: &reader.form_token,
            parameters: &parameters.0,
        };
        view(&Visit { api: &api, node, views: node.views(), parameters: &parameters, frame })
    };
    workers.reply(work).await
}

fn page(html: String) -> Reply {
    Ok(large([(CONTENT_TYPE, HTML)], html.into_bytes()))
}

fn unreadable(name: &str) -> Failure {
    Failure::bad_request(format!("the parameter {name:?} has a value that it cannot have"))
}

impl Visit<'_> {
    fn parsed<T: FromStr>(&self, name: &str) -> Reply<Option<T>> {
        self.parameters.first(name).map(|value| value.trim().parse().map_err(|_| unreadable(name))).transpose()
    }

    fn name(&self, parameter: &str) -> Reply<Name> {
        Ok(Name::captured(self.parameters.required(parameter)?)?)
    }

    fn range(&self) -> Reply<ChartRange> {
        let Some(given) = self.parameters.first("range") else { return Ok(self.views.chart_range()?) };
        ChartRange::ALL.into_iter().find(|range| range.as_str() == given).ok_or_else(|| unreadable("range"))
    }

    fn agent(&self, parameter: &str) -> Reply<HaloAgent> {
        let source = HaloSource::from(self.node.clone());
        let name = source.agent(Some(self.parameters.required(parameter)?))?;
        source.agents()?.into_iter().find(|agent| agent.name == name).ok_or_else(|| unreadable(parameter))
    }
}

fn home(Visit { api, node, views, parameters, frame }: &Visit<'_>) -> Reply {
    let (blocked, blocks) = views.blocks(parameters.first("after"))?;
    // The rule may fire again and again for a peer that is blocked already, and that is no news.
    let recent = views.choices(None, None, CHOICES_PER_PAGE)?.items.into_iter();
    let home = Home {
        // The upkeep reads the status every few seconds. Reading it here could wait for a slow host.
        problems: api.upkeep.health.latest_problems().into_iter().map(|problem| problem.detail).collect(),
        blocked,
        blocks,
        recent: recent.filter(|choice| choice.change.is_some()).take(RECENT_CHOICES).collect(),
        routing: views.routing()?,
        log: views.log(RECENT_CHECKPOINTS)?,
        // A state folder that cannot be read is among the problems, and must not hide them.
        verified: node.last_verified().unwrap_or_default(),
    };
    page(console::home(frame, &home))
}

fn peers(visit: &Visit<'_>) -> Reply {
    let range = visit.range()?;
    let search = visit.parameters.first("search").unwrap_or_default();
    page(console::peers(&visit.frame, &visit.views.peers(search, visit.parameters.first("after"), range)?, range))
}

fn peer(visit: &Visit<'_>) -> Reply {
    let name = visit.name("name")?;
    let peer = visit.views.peer(&name, visit.range()?)?;
    let past = visit.views.choices(Some(&name), visit.parsed("before")?, CHOICES_OF_A_PEER)?;
    page(console::peer(&visit.frame, &peer, &visit.views.blocks_of(&name)?, &past))
}

fn verdicts(visit: &Visit<'_>) -> Reply {
    let peer = visit.name("peer")?;
    let heading = visit.parsed("under")?.ok_or_else(|| unreadable("under"))?;
    page(console::verdicts(
        &visit.frame,
        &peer,
        heading,
        &visit.views.verdicts(&peer, heading, visit.parsed("before")?)?,
    ))
}

fn blocks(visit: &Visit<'_>) -> Reply {
    page(console::blocks(&visit.frame, &visit.views.choices(None, visit.parsed("before")?, CHOICES_PER_PAGE)?))
}

fn records(visit: &Visit<'_>) -> Reply {
    let find = || -> Reply {
        if let Some(id) = visit.parameters.first("id").map(str::trim) {
            visit.node.show(&id.parse()?)?;
            return Ok(Redirect::to(&address("record", &[("id", &id)])).into_response());
        }
        let members = Parameters(visit.parameters.0.clone()).into_members()?;
        let found = visit.views.records(known(ListRequest::from_json(&Value::from(members)))?)?;
        page(console::records(&visit.frame, Ok(&found)))
    };
    match find() {
        // The search stays on the page, so that the mistake can be mended there.
        Err(Failure { status: status @ (StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND), error, .. }) => {
            Ok((status, page(console::records(&visit.frame, Err(&error)))?).into_response())
        }
        reply => reply,
    }
}

fn record(visit: &Visit<'_>) -> Reply {
    let record = match visit.parsed("event")? {
        Some(event) => visit.views.record_of_event(event)?,
        None => visit.views.record(&visit.parameters.required("id")?.parse()?)?,
    };
    page(console::record(&visit.frame, &record))
}

fn agents(visit: &Visit<'_>) -> Reply {
    let Excerpt { items, left_out } = visit.views.agents(visit.parameters.first("after"))?;
    let items = visit.api.console.reports.rows(visit.node, items);
    page(console::agents(&visit.frame, &Excerpt { items, left_out }))
}

fn agent(visit: &Visit<'_>) -> Reply {
    let row = visit.api.console.reports.rows(visit.node, vec![visit.agent("name")?]).pop();
    page(console::agent(&visit.frame, &row.ok_or_else(|| unreadable("name"))?))
}

fn channel(visit: &Visit<'_>) -> Reply {
    let agent = visit.agent("agent")?.name;
    let given = visit.parameters.required("channel")?;
    let channel =
        Channel::ALL.into_iter().find(|channel| channel.to_string() == given).ok_or_else(|| unreadable("channel"))?;
    page(console::channel(&visit.frame, &agent, channel, &visit.views.links(&agent, channel, visit.parsed("before")?)?))
}

fn deals(visit: &Visit<'_>) -> Reply {
    page(console::deals(&visit.frame, &visit.views.deals(visit.parsed("before")?)?))
}
