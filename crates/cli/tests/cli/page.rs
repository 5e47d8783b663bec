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
    sandbox
        .pipe(
            &["verdict", "record", "-"],
            json!({ "record": id, "ruling": "fail", "note": "a secret note" }).to_string(),
        )
        .expect(0);
    sandbox.run(&["block", "provider-b", "--reason", "a secret reason"]).expect(0);
    sandbox.run(&["halo", "log", "--agent", "a", "--kind", "observe", "--summary", "a secret summary"]).expect(0);
    sandbox.write("page.html", "an earlier file, which anyone may read");
    sandbox.run(&["page", "-o", "page.html"]).expect(0);

    let page = sandbox.read("page.html");
    assert!(page.contains("1 verdict behind it") && page.contains(&format!("on record <code>{id:.12}")));
    assert!(page.contains(">Contradicted</span> <b><bdi>provider-a"));
    assert_eq!(sandbox.path("page.html").metadata().unwrap().permissions().mode() & 0o077, 0);
    let block = sandbox.json(&["blocks"], 0)["blocks"]["provider-a"]["record"].clone();
    let mut secrets = texts(&sandbox.json(&["show", &id], 0)["private"]);
    secrets.extend(texts(&sandbox.json(&["show", block.as_str().unwrap()], 0)["opening"]["salt"]));
    secrets.extend([sandbox.read("store/key.pem").lines().nth(1).unwrap().into(), "a secret summary".into()]);
    secrets.extend(["a secret note".into(), "a secret reason".into()]);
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
    assert!(page.len() < 2_000_000, "{}", page.len());
    // A block in force is never among what is left out, and its name is whole.
    assert!(page.contains(&format!("<bdi>209{}</bdi>", "&quot;".repeat(500))));
    assert_eq!(page.matches("<article").count(), 210);
}

#[test]
fn each_block_has_its_end_and_the_rule_that_made_it() {
    let sandbox = Sandbox::with_store("node");
    sandbox.says("--now 3d block lapsing --for 1h", 0);
    sandbox.says("rule set --after 1", 0);
    sandbox.judge("bad", "fail", &[]);
    sandbox.says("rule set --after 5 --of-last 50 --never-block own-gpu", 0);
    sandbox.judge("bad-once", "fail", &[]);
    sandbox.says("host set file:blocked.json", 0);
    sandbox.says("deal open --with cycles", 0);
    sandbox.says("page -o page.html", 0);

    let page = sandbox.read("page.html");
    for text in [
        "<bdi>lapsing</bdi></b> was blocked <span class=\"tag \">Lapsed",
        "<bdi>bad</bdi></b> was blocked <span class=\"tag bad\">In force",
        "The rule then: Block a peer until undone after 1 contradiction in 30 days",
        "counting at most 4 from one outside referee. Never block own-gpu.",
        "does not fire: 1 contradiction counts, and it takes 5",
        "That host was not consulted",
        "<bdi>cycles</bdi>",
    ] {
        assert!(page.contains(text), "{text}");
    }
    assert_eq!(page.matches("<article").count(), 1);

    let block = sandbox.json(&["blocks"], 0)["blocks"]["bad"]["record"].take();
    sandbox.write("opening.json", sandbox.says(&format!("show {} --opening", block.as_str().unwrap()), 0));
    sandbox.says(&format!("verify opening.json --key {} --html opening.html", sandbox.key()), 0);
    let page = sandbox.read("opening.html");
    assert!(page.contains("<title>Verified · Opening · opening.json<") && page.contains("Blocked until undone"));
}

#[test]
fn a_removed_line_is_one_row_with_its_place_and_hides_no_second_fault() {
    let sandbox = Sandbox::with_store("node");
    let node = sandbox.node();
    for _ in 0..25 {
        node.record(hindlog::Action::new("chat".parse().unwrap())).unwrap();
        node.checkpoint().unwrap();
    }
    sandbox.says("export ledger", 0);
    let lines = sandbox.read("ledger/capsules.jsonl");
    sandbox.write("ledger/capsules.jsonl", String::from_iter(lines.split_inclusive('\n').skip(1)));
    let stranger = Sandbox::with_store("stranger").key();
    let said = sandbox.says(&format!("verify ledger --key {stranger} --html ledger.html"), 1);

    let page = sandbox.read("ledger.html");
    assert!(page.contains("<title>Failed · Ledger · ledger<"));
    for shown in [said, page] {
        assert_eq!(shown.matches("does not match the lines under it").count(), 1, "{shown}");
        for text in ["ledger/checkpoints.jsonl, line 1", "23 more like it follow", "lines were removed from position"] {
            assert!(shown.contains(text), "{text}: {shown}");
        }
    }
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
