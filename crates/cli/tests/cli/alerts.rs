//! What `serve` does by itself, and what it tells the operator.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::servers::{eventually, reply, stand_in};
use crate::support::Sandbox;

/// A receiver of alerts that can be taken down.
struct Webhook {
    url: String,
    is_down: Arc<AtomicBool>,
    taken: Arc<Mutex<Vec<Value>>>,
}

impl Webhook {
    fn start() -> Self {
        let (is_down, taken) = (Arc::<AtomicBool>::default(), Arc::<Mutex<Vec<Value>>>::default());
        let (down, alerts) = (is_down.clone(), taken.clone());
        let url = stand_in(move |body, stream| {
            if down.load(Ordering::SeqCst) {
                return reply(stream, 500, b"");
            }
            alerts.lock().unwrap().push(serde_json::from_slice(&body).unwrap());
            reply(stream, 204, b"");
        });
        Self { url: format!("{url}/secret-path"), is_down, taken }
    }

    /// Each alert in two words, with repeats left out.
    fn briefs(&self) -> Vec<String> {
        let mut briefs = Vec::from_iter(self.taken.lock().unwrap().iter().map(brief));
        briefs.dedup();
        briefs
    }
}

fn brief(alert: &Value) -> String {
    format!("{} {}", alert["event"].as_str().unwrap(), alert["peer"].as_str().or(alert["problem"].as_str()).unwrap())
}

fn logged(node: &Sandbox) -> Vec<String> {
    node.read("serve.log")
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .map(|alert| brief(&alert))
        .collect()
}

fn contradict(node: &Sandbox, peer: &str) {
    let id = node.record(&["--peer", peer]);
    node.run(&["verdict", "record", "--about", &format!("{peer}={id}"), "--ruling", "contradicted"]).expect(0);
}

#[test]
fn blocks_and_undos_reach_the_webhook_across_its_outage_and_a_crash() {
    let node = Sandbox::with_store("gateway");
    for command in [["block", "long-ago"], ["block", "in-force"], ["unblock", "long-ago"]] {
        node.run(&command).expect(0);
    }
    let webhook = Webhook::start();
    let service = node.service(&["--webhook", &webhook.url]);
    eventually(|| webhook.briefs() == ["block in-force"]);

    webhook.is_down.store(true, Ordering::SeqCst);
    service.post("/v1/blocks", json!({"peer": "<!channel>", "reason": "an erasable reason"})).json(200);
    eventually(|| !service.get("/metrics").text().contains("hindlog_webhook_failures_total 0"));
    eventually(|| logged(&node).len() == 2);
    drop(service);
    node.run(&["unblock", "<!channel>"]).expect(0);
    webhook.is_down.store(false, Ordering::SeqCst);

    let _service = node.service(&["--webhook", &webhook.url]);
    let expected = ["block in-force", "block <!channel>", "unblock <!channel>"];
    eventually(|| webhook.briefs() == expected && logged(&node).last().unwrap() == expected[2]);
    let last = webhook.taken.lock().unwrap().last().cloned().unwrap();
    assert_eq!(last["text"], "gateway: the operator unblocked &lt;!channel&gt;");
    assert!(!node.read("serve.log").contains("secret-path") && !node.read("serve.log").contains("erasable"));
}

#[test]
fn a_stuck_signer_fails_health_and_is_reported_when_it_begins_and_ends() {
    let node = Sandbox::with_store("gateway");
    node.record(&[]);
    let webhook = Webhook::start();
    let service = node.service(&["--webhook", &webhook.url]);
    assert_eq!(service.get("/health").json(200), json!({"status": "ok"}));
    node.sh("for head in state/heads/*.cose; do cp $head kept; echo damage > new; mv new $head; done");
    node.run(&["status"]).expect(1);
    eventually(|| service.get("/health").status == 503 && webhook.briefs() == ["problem signer_stuck"]);
    assert!(service.get("/metrics").text().contains("hindlog_problems{problem=\"signer_stuck\"} 1"));
    node.sh("mv kept state/heads/*.cose");
    eventually(|| service.get("/health").status == 200 && webhook.briefs().len() == 2);
    eventually(|| logged(&node) == ["problem signer_stuck", "resolved signer_stuck"]);
    node.sh("echo x >> store/settings.json");
    eventually(|| service.get("/health").status == 503);
    assert_eq!(service.post("/v1/traces", "{}").status, 503);
}

#[test]
fn serve_runs_the_rule_reports_that_it_held_back_and_follows_the_host() {
    let node = Sandbox::with_store("gateway");
    node.run(&["host", "set", "file:blocks.json"]).expect(0);
    contradict(&node, "a");
    contradict(&node, "b");
    node.run(&["pool", "set", "chat", "a", "b"]).expect(0);
    node.run(&["--now", "2m", "block", "lapsed", "--for", "1m"]).expect(0);
    assert!(node.read("blocks.json").contains("lapsed"));
    let service = node.service(&[]);
    node.run(&["rule", "set", "--after", "1"]).expect(0);
    eventually(|| {
        logged(&node).contains(&"problem rule_held_back".into()) && logged(&node).contains(&"block a".into())
    });
    assert!(!node.read("blocks.json").contains("lapsed"));
    assert_eq!(service.get("/health").status, 503);
    let metrics = service.get("/metrics").text();
    for line in ["hindlog_rule_held_back{pool=\"chat\"} 1", "hindlog_blocks 1", "hindlog_blocked{peer=\"a\"} 1"] {
        assert!(metrics.contains(line), "{metrics}");
    }

    node.run(&["rule", "off"]).expect(0);
    node.sh(r#"echo '{"blocks": {}}' > new && mv new blocks.json"#);
    eventually(|| service.get("/v1/route?peer=a").json(200) == json!({"peers": ["a"]}));
    eventually(|| logged(&node).contains(&"unblock a".into()));
    service.signal(Signal::INT);
    assert_eq!(service.exit_status(), Some(0));
}
