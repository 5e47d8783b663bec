//! A clock that was ahead for a while.

use hindlog::wire::Timestamp;
use hindlog::{Action, system_time};
use serde_json::Value;

use crate::support::Sandbox;

fn next_year() -> Timestamp {
    system_time().saturating_add_seconds(365 * 86_400)
}

fn is_dated_ahead(checkpoint: &Value) -> bool {
    checkpoint["issued_at"].as_str().unwrap().parse::<Timestamp>().unwrap() > system_time()
}

#[test]
fn a_future_now_dates_no_checkpoint_and_puts_off_none() {
    let sandbox = Sandbox::with_store("node");
    let ahead = next_year().to_string();
    sandbox.record(&[]);
    assert!(!is_dated_ahead(&sandbox.json(&["--now", &ahead, "checkpoint"], 0)));

    sandbox.record(&["--now", &ahead]);
    sandbox.record(&[]);
    let status = sandbox.json(&["status"], 0);
    assert_eq!((&status["checkpoints"], &status["uncovered"]), (&2.into(), &0.into()));
    assert!(!is_dated_ahead(&status["last_checkpoint"]) && status["dated_ahead"].is_string());
}

#[test]
fn after_a_real_jump_status_says_so_and_later_checkpoints_have_the_right_time() {
    let sandbox = Sandbox::with_store("node");
    let jumped = sandbox.node().with_clock(next_year);
    jumped.record(Action::new("chat".parse().unwrap())).unwrap();
    jumped.checkpoint().unwrap();
    assert!(sandbox.says("status", 1).contains("the newest checkpoint is dated in the future"));

    sandbox.record(&[]);
    assert!(!is_dated_ahead(&sandbox.json(&["status"], 0)["last_checkpoint"]));
    assert!(sandbox.says("status", 0).contains("some records or checkpoints are dated in the future"));
    sandbox.sh("$0 export audit && $0 verify audit --key $($0 key)");
}

#[test]
fn a_past_now_dates_no_checkpoint_before_the_last() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&[]);
    let first = sandbox.json(&["checkpoint"], 0);
    sandbox.record(&[]);
    assert_eq!(sandbox.json(&["--now", "2020-01-01T00:00:00Z", "checkpoint"], 0)["issued_at"], first["issued_at"]);
}

#[test]
fn status_says_that_a_jump_has_lifted_a_block_from_the_host() {
    let sandbox = Sandbox::with_store("node");
    sandbox.sh("$0 host set file:blocks.json && $0 block provider-a --days 1");
    sandbox.says(&format!("--now {} rule run", next_year()), 0);
    assert!(sandbox.says("status", 1).contains("lacks 1 block"));
    sandbox.sh("$0 rule run && $0 status && grep provider-a blocks.json");
}
