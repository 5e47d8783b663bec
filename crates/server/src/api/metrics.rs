//! `/metrics`, in Prometheus's text format. No client can make the number of series grow without bound.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use hindlog::history::{Bucket, Tally};
use hindlog::{Node, ProblemKind, Status};
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::failure::{Failure, Reply};
use super::{Api, Shared, ingest, otlp};

/// How many peers, and how many pools, have series of their own. The rest are summed under [`OTHERS`].
const MOST_NAMED: usize = 200;
const OTHERS: &str = "(others)";
const INGEST_PATHS: [&str; 4] = [ingest::RECORDS, ingest::EVENTS, ingest::VERDICTS, otlp::PATH];

type Labels = Vec<(&'static str, String)>;

/// The counters of this process. Everything else is read from the store at each scrape.
#[derive(Default)]
pub(super) struct Metrics {
    items: Family<Labels, Counter>,
    ingest_errors: Family<Labels, Counter>,
    failures: Family<Labels, Counter>,
    ignored_spans: Counter,
}

fn of_route(path: &str) -> Labels {
    vec![("route", path.into())]
}

impl Metrics {
    pub fn new() -> Self {
        let metrics = Self::default();
        // Prometheus sees a counter's first step only if it has seen the counter at zero.
        for path in INGEST_PATHS {
            metrics.count_items(path, 0, 0);
        }
        metrics
    }

    pub fn count_items(&self, path: &str, sealed: u64, failed: u64) {
        self.items.get_or_create(&of_route(path)).inc_by(sealed);
        self.ingest_errors.get_or_create(&of_route(path)).inc_by(failed);
    }

    pub fn count_ignored_spans(&self, spans: u64) {
        self.ignored_spans.inc_by(spans);
    }

    pub fn count_failure(&self, method: &str, path: &str, status: StatusCode) {
        self.failures.get_or_create(&vec![("route", path.into()), ("code", status.as_str().into())]).inc();
        // A stranger must not be able to raise the alarm that records are being lost.
        if status != StatusCode::UNAUTHORIZED && method == "post" && INGEST_PATHS.contains(&path) {
            self.count_items(path, 0, 1);
        }
    }
}

pub(super) async fn scrape(State(api): Shared) -> Reply {
    let text = api.clone().reading.reply(move |node| render(&api, node)).await?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

/// A scrape succeeds even if the store cannot be read, because that is when the operator needs it most.
fn render(api: &Api, node: &Node) -> Reply<String> {
    let Metrics { items, ingest_errors, failures, ignored_spans } = &api.metrics;
    let mut page = Page(Registry::with_prefix("hindlog"));
    page.0.register("ingested", "Items and calls that were acknowledged, repeats included", items.clone());
    page.0.register("ingest_errors", "Items, spans and whole requests that were not sealed", ingest_errors.clone());
    page.0.register("ignored_spans", "Spans that were no model call and no tool call", ignored_spans.clone());
    page.0.register("failed_requests", "Requests that were answered with a failure", failures.clone());
    let webhook_failures: Counter = Counter::default();
    webhook_failures.inc_by(api.upkeep.webhook_failures.load(Ordering::Relaxed));
    page.0.register("webhook_failures", "Tries to post an alert that failed", webhook_failures);

    let reading = api.upkeep.health.current(node);
    let of_kind = |kind: &ProblemKind| {
        let count = reading.problems.iter().filter(|problem| problem.kind == *kind).count();
        (vec![("problem", kind.to_string())], count as u64)
    };
    page.family("problems", "What needs the operator's attention", ProblemKind::ALL.iter().map(of_kind));
    if let Some(status) = &reading.status {
        page.status(status, node);
    }
    if let Ok(peers) = node.tallies() {
        page.verdicts(&peers);
    }
    if let Ok(blocks) = node.blocks() {
        page.gauge("blocks", "Blocks in force", blocks.len() as u64);
        page.named("blocked", "1 for each peer that is blocked", "peer", blocks.keys().map(|peer| (peer, 1)));
    }
    let mut text = String::new();
    prometheus_text::encode(&mut text, &page.0).map_err(Failure::internal)?;
    Ok(text)
}

struct Page(Registry);

impl Page {
    fn gauge(&mut self, name: &str, help: &str, value: u64) {
        self.0.register(name, help, ConstGauge::new(value.cast_signed()));
    }

    /// Adds a gauge with one series for each set of labels. Values with equal labels are summed.
    fn family(&mut self, name: &str, help: &str, values: impl Iterator<Item = (Labels, u64)>) {
        let family = Family::<Labels, Gauge>::default();
        for (labels, value) in values {
            family.get_or_create(&labels).inc_by(value.cast_signed());
        }
        self.0.register(name, help, family);
    }

    fn named<'a>(
        &mut self,
        name: &str,
        help: &str,
        label: &'static str,
        values: impl Iterator<Item = (&'a String, u64)>,
    ) {
        self.family(name, help, bounded(values).map(|(name, value)| (vec![(label, name)], value)));
    }

    fn verdicts(&mut self, peers: &BTreeMap<String, Tally>) {
        let series = |(peer, tally): (String, &Tally)| {
            let labels = move |bucket: &Bucket| vec![("peer", peer.clone()), ("ruling", bucket.to_string())];
            Vec::from_iter(Bucket::ALL.iter().map(|bucket| (labels(bucket), tally[(*bucket).into()])))
        };
        self.family("verdicts", "Counted verdicts. A retraction lowers this", bounded(peers.iter()).flat_map(series));
    }

    fn status(&mut self, status: &Status, node: &Node) {
        let age = |time: hindlog::wire::Timestamp| u64::try_from(node.now().unix() - time.unix()).unwrap_or(0);
        self.gauge("records", "Records in the log, pruned ones included", status.records);
        self.gauge("uncovered_records", "Records that no checkpoint covers", status.uncovered);
        self.gauge("uncovered_age_seconds", "The age of the oldest of those", status.oldest_uncovered.map_or(0, age));
        if let Some(checkpoint) = &status.last_checkpoint {
            self.gauge("checkpoint_age_seconds", "The age of the newest checkpoint", age(checkpoint.issued_at));
        }
        if let Some(bytes) = status.bytes_on_disk {
            self.gauge("disk_bytes", "The size of the database", bytes);
        }
        let backlogs = status.witnesses.iter().map(|to| (vec![("witness", to.witness.url.to_string())], to.backlog));
        self.family("witness_backlog", "Checkpoints that a witness has not taken yet", backlogs);
        let pools = status.pools.iter().map(|state| (&state.pool.name, u64::from(state.held_back.is_some())));
        self.named("rule_held_back", "1 if the rule fires for the pool's last open member", "pool", pools);
    }
}

/// Puts [`OTHERS`] in place of every name after the first [`MOST_NAMED`].
fn bounded<'a, T>(values: impl Iterator<Item = (&'a String, T)>) -> impl Iterator<Item = (String, T)> {
    let label = |place, name: &String| if place < MOST_NAMED { name.clone() } else { OTHERS.into() };
    values.enumerate().map(move |(place, (name, value))| (label(place, name), value))
}
