use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::blocks_in;
use crate::support::Sandbox;

/// Returns two stores whose host is the first one's `blocks.json`.
fn sharing_a_file() -> [Sandbox; 2] {
    let nodes = ["east", "west"].map(Sandbox::with_store);
    let host = format!("file:{}", nodes[0].path("blocks.json").display());
    for node in &nodes {
        node.run(&["host", "set", &host]).expect(0);
    }
    nodes
}

#[test]
fn a_file_lists_each_block_with_its_end_and_keeps_its_mode_and_link() {
    let node = Sandbox::with_store("gateway");
    node.write("real.json", r#"{"blocks": {}, "note": "mine"}"#);
    fs::set_permissions(node.path("real.json"), Permissions::from_mode(0o640)).unwrap();
    symlink("real.json", node.path("blocks.json")).unwrap();
    for command in ["host set file:blocks.json", "block a", "--now 2030-01-01T00:00:30Z block b --days 2"] {
        node.says(command, 0);
    }
    assert_eq!(
        blocks_in(&node, "real.json"),
        json!({ "a": { "until": null }, "b": { "until": "2030-01-03T00:00:00Z" } })
    );
    assert_eq!(fs::metadata(node.path("real.json")).unwrap().permissions().mode() & 0o777, 0o640);

    // Looking ahead changes nothing; a run lifts what has lapsed, and seals nothing for it.
    node.says("--now 2030-01-03T00:00:00Z blocks", 0);
    assert_eq!(node.outcomes("--now 2030-01-03T00:00:00Z rule run", 0), ["lapsed"]);
    node.says("--now 2030-01-03T00:00:00Z unblock a", 0);
    assert_eq!(blocks_in(&node, "real.json"), json!({}));
    assert!(node.read("real.json").contains("mine"));
    assert_eq!(node.choices(), ["block a", "block b", "unblock a"]);
    node.says("verify", 0);
}

#[test]
fn changes_by_others_are_sealed_once_as_observed_and_a_missing_file_undoes_nothing() {
    let node = Sandbox::with_store("gateway");
    node.says("host set file:blocks.json", 0);
    node.says("block a", 0);
    fs::remove_file(node.path("blocks.json")).unwrap();
    assert!(node.run(&["rule", "run"]).error_line(1).contains("blocks.json"));
    node.says("route a", 1);

    node.write("blocks.json", "\u{feff}{\"blocks\": {\" b \": {}}}\r\n");
    assert_eq!(node.outcomes("rule run", 0), ["observed", "observed"]);
    assert!(node.outcomes("rule run", 0).is_empty());
    assert_eq!(node.says("route a b", 0), "a\n");
    assert_eq!(node.json(&["blocks"], 0)["blocks"]["b"]["by"], "host");
    node.says("unblock b", 0);
    assert_eq!(blocks_in(&node, "blocks.json"), json!({}));
    assert_eq!(node.choices(), ["block a", "observed unblock a", "observed block b", "unblock b"]);
    node.says("verify", 0);
}

#[test]
fn two_stores_that_share_a_file_lose_no_block_and_seal_no_undo() {
    let sandboxes = sharing_a_file();
    std::thread::scope(|scope| {
        for (side, sandbox) in sandboxes.iter().enumerate() {
            scope.spawn(move || (0..40).for_each(|number| drop(sandbox.says(&format!("block p{side}-{number}"), 0))));
        }
    });
    assert_eq!(blocks_in(&sandboxes[0], "blocks.json").as_object().unwrap().len(), 80);
    for sandbox in &sandboxes {
        assert_eq!(sandbox.json(&["blocks"], 0)["blocks"].as_object().unwrap().len(), 80);
        let choices = sandbox.node().views().choices(None, None, 100).unwrap().items;
        assert_eq!(choices.len(), 80, "one record for each block, and no other");
    }
}

#[test]
fn a_store_whose_clock_is_ahead_does_not_undo_the_blocks_of_a_store_that_shares_the_file() {
    let [east, west] = sharing_a_file();
    east.says("--now 2030-01-01T00:00:00Z block a --days 7", 0);
    assert_eq!(west.outcomes("--now 2031-01-01T00:00:00Z rule run", 0), ["lapsed"]);
    assert_eq!(east.outcomes("--now 2030-01-02T00:00:00Z rule run", 0), ["restored"]);
    assert_eq!(blocks_in(&east, "blocks.json"), json!({ "a": { "until": "2030-01-08T00:00:00Z" } }));
    assert_eq!(west.outcomes("--now 2030-01-02T00:00:00Z rule run", 0), ["observed"]);
    assert_eq!(east.choices(), ["block a"]);
    assert_eq!(west.choices(), ["observed block a"]);
}

#[test]
fn a_block_that_would_make_the_file_too_long_to_read_is_refused() {
    let node = Sandbox::with_store("gateway");
    node.write("blocks.json", json!({ "blocks": {}, "note": "x".repeat((16 << 20) - 40) }).to_string());
    node.says("host set file:blocks.json", 0);
    assert!(node.run(&["block", "a"]).error_line(1).contains("at most"));
    node.says("blocks", 0);
}
