//! The work that a running node does by itself: checkpoints, witness delivery, the rule, retention and alerts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use hindlog::transport::Url;
use hindlog::{Alert, AlertFeed, Delivery, HostSetting, Node, RetentionSchedule};

use crate::cached::pause_after;
use crate::health::Health;

/// The target of the log lines that are alerts. Each is one JSON object, which a logger should print as it is.
pub const ALERT_TARGET: &str = "hindlog::alert";

const TICK: Duration = Duration::from_millis(500);
/// The least pause between two runs of a chore that asks the host.
const HOST_TICK: Duration = Duration::from_secs(2);
/// How long the rule rests after the host did not make a change, because each run would ask for that change again.
const REFUSED_PAUSE: Duration = Duration::from_secs(30);
/// The pause after a webhook has failed doubles from [`TICK`] up to this.
const MOST_WEBHOOK_PAUSE: Duration = Duration::from_secs(30);

/// A node's upkeep, which runs on threads that last as long as the process. Each chore is safe to stop at any point, and
/// to run in several processes at once.
#[derive(Clone)]
pub struct Upkeep {
    pub(crate) health: Arc<Health>,
    pub(crate) webhook_failures: Arc<AtomicU64>,
}

impl Upkeep {
    /// Starts the upkeep. Alerts go to the log, and are posted to `webhook` too.
    pub fn start(node: &Node, webhook: Option<Url>) -> Self {
        let upkeep = Self { health: Arc::new(Health::new()), webhook_failures: Arc::default() };
        if node.check_writes().is_ok() {
            node.checkpoint_or_warn();
        }
        repeat_writing("no checkpoint was cut", node, Node::checkpoint_if_due);
        repeat_writing("a request was left without an outcome", node, |node| node.settle_requests().map(drop));
        repeat_writing("witness delivery failed", node, |node| node.witnesses().deliver(Delivery::WhenDue));
        let mut retention = RetentionSchedule::new(node);
        repeat_writing("old records were not dropped", node, move |_| retention.run_if_due().map(drop));
        upkeep.watch(node);
        upkeep.alert(node, "log", |alert| {
            log::warn!(target: ALERT_TARGET, "{}", serde_json::json!(alert));
            true
        });
        if let Some(url) = webhook {
            let mut webhook =
                Webhook { node: node.clone(), url, pause: TICK, failures: upkeep.webhook_failures.clone() };
            upkeep.alert(node, "webhook", move |alert| webhook.post(alert));
        }
        upkeep
    }

    /// Runs the rule, which also lifts lapsed blocks and compares the host with the log, and then reads the status.
    fn watch(&self, node: &Node) {
        let health = Arc::clone(&self.health);
        let mut last_troubles = Vec::new();
        let mut next_run = Instant::now();
        let mut run_rule = move |node: &Node| {
            if Instant::now() < next_run {
                return Ok(());
            }
            // Only the embedding program can reach its host.
            if node.check_writes().is_err() || matches!(node.host()?, HostSetting::Embedded(_)) {
                return Ok(());
            }
            let mut troubles = node.run_rule()?.outcomes;
            troubles.retain(|acted| acted.trouble().is_some());
            for acted in troubles.iter().filter(|acted| !last_troubles.contains(*acted)) {
                log::warn!("the host did not make a change: {}", serde_json::json!(acted));
            }
            if !troubles.is_empty() {
                next_run = Instant::now() + REFUSED_PAUSE;
            }
            last_troubles = troubles;
            Ok(())
        };
        repeat("the rule did not run", HOST_TICK, node, move |node| {
            let start = Instant::now();
            let ran = run_rule(node);
            health.current(node);
            thread::sleep(pause_after(start));
            ran
        });
    }

    fn alert(&self, node: &Node, feed: &str, mut send: impl FnMut(&Alert) -> bool + Send + 'static) {
        let health = Arc::clone(&self.health);
        let mut feed = AlertFeed::new(node, feed);
        // This notes where the feed starts, so that it misses nothing that is sealed once the server is ready.
        if let Err(error) = feed.deliver(|_| false) {
            error.warn("alerts were not delivered");
        }
        repeat("alerts were not delivered", TICK, node, move |_| {
            feed.observe(&health.latest_problems());
            feed.deliver(&mut send)
        });
    }
}

struct Webhook {
    node: Node,
    url: Url,
    pause: Duration,
    failures: Arc<AtomicU64>,
}

impl Webhook {
    /// Returns whether the receiver took the alert. After a failure it waits before it returns.
    fn post(&mut self, alert: &Alert) -> bool {
        let Err(cause) = self.node.post_alert(&self.url, alert) else {
            self.pause = TICK;
            return true;
        };
        if self.pause == TICK {
            log::warn!("the webhook did not take an alert, which will be sent again: {cause}");
        }
        self.failures.fetch_add(1, Ordering::Relaxed);
        thread::sleep(self.pause);
        self.pause = MOST_WEBHOOK_PAUSE.min(self.pause * 2);
        false
    }
}

/// Like [`repeat`], but skips the chore while the store takes no writes.
fn repeat_writing(
    context: &'static str,
    node: &Node,
    mut chore: impl FnMut(&Node) -> hindlog::Result<()> + Send + 'static,
) {
    repeat(context, TICK, node, move |node| if node.check_writes().is_ok() { chore(node) } else { Ok(()) });
}

/// Runs `chore` on a thread of its own. A failure is logged after `context`, once for as long as it stays the same.
fn repeat(
    context: &'static str,
    pause: Duration,
    node: &Node,
    mut chore: impl FnMut(&Node) -> hindlog::Result<()> + Send + 'static,
) {
    let node = node.clone();
    let mut last_message = None;
    thread::spawn(move || {
        loop {
            let failure = chore(&node).err();
            let message = failure.as_ref().map(ToString::to_string);
            if let Some(error) = failure
                && message != last_message
            {
                error.warn(context);
            }
            last_message = message;
            thread::sleep(pause);
        }
    });
}
