//! `page` and `verify --html`. How they look is checked in a browser, by `tests/page.py`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Every text in a JSON value.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(members) => members.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn the_page_opens_a_block_down_to_its_record_and_holds_no_secret() {
    let sandbox = Sandbox::with_store("node");
    sandbox.run(&["rule", "set", "--after", "1"]).expect(0);
    let id = sandbox.record(&["--peer", "provider-a", "--input", "\"a secret prompt\"", "--keep"]);
    sandbox.run(&["verdict", "record", "--about", &format!("provider-a={id}"), "--ruling", "contradicted"]).expect(0);
    sandbox.run(&["halo", "log", "--agent", "a", "--kind", "observe", "--summary", "a secret summary"]).expect(0);
    sandbox.write("page.html", "an earlier file, which anyone may read");
    sandbox.run(&["page", "-o", "page.html"]).expect(0);

    let page = sandbox.read("page.html");
    assert!(page.contains("1 verdict behind it") && page.contains(&format!("On record <code>{id:.12}")));
    assert_eq!(sandbox.path("page.html").metadata().unwrap().permissions().mode() & 0o077, 0);
    let block = sandbox.json(&["blocks"], 0)["blocks"]["provider-a"]["record"].clone();
    let mut secrets = texts(&sandbox.json(&["show", &id], 0)["private"]);
    secrets.extend(texts(&sandbox.json(&["show", block.as_str().unwrap()], 0)["opening"]["salt"]));
    secrets.extend([sandbox.read("store/key.pem").lines().nth(1).unwrap().into(), "a secret summary".into()]);
    secrets.retain(|secret| secret != "provider-a");
    assert!(secrets.len() >= 5, "{secrets:?}");
    assert_eq!(secrets.iter().find(|secret| page.contains(*secret)), None);
}

#[test]
fn a_long_history_is_cut_and_says_what_it_left_out() {
    let sandbox = Sandbox::with_store("node");
    let node = sandbox.node();
    for peer in 0..210 {
        node.block(&format!("{peer:03}{}", "\"".repeat(500)).parse().unwrap(), None).unwrap();
    }
    let event = |agent| format!("{}\n", json!({ "agent": format!("a{agent}"), "kind": "observe", "summary": "s" }));
    sandbox.pipe(&["halo", "log", "-"], (0..12).map(event).collect::<String>()).expect(0);
    sandbox.run(&["page", "-o", "page.html"]).expect(0);

    let page = sandbox.read("page.html");
    for left_out in ["10 peers", "160 earlier records", "2 agents"] {
        assert!(page.contains(&format!("Left out: {left_out}.")), "{left_out}");
    }
    assert!(page.len() < 400_000, "{}", page.len());
}

#[test]
fn what_fails_its_check_is_shown_as_failed_and_says_nothing_more() {
    let sandbox = Sandbox::with_store("node");
    sandbox.run(&["block", "provider-a"]).expect(0);
    sandbox.run(&["export", "ledger"]).expect(0);
    let stranger = Sandbox::with_store("stranger").key();
    sandbox.run(&["verify", "ledger", "--key", &stranger, "--html", "ledger.html"]).expect(1);
    let page = sandbox.read("ledger.html");
    assert!(page.contains(">Failed<") && !page.contains("What it says"));

    let database = rusqlite::Connection::open(sandbox.path("store/log.sqlite")).unwrap();
    assert_eq!(database.execute("DELETE FROM leaves WHERE key = 2", []).unwrap(), 1);
    sandbox.run(&["page", "-o", "page.html"]).expect(1);
    let page = sandbox.read("page.html");
    assert!(page.contains(">Failed<") && !page.contains("provider-a"));
}
