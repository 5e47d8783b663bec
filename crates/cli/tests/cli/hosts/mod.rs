mod exec;
mod mesh_llm;
mod stand_in;

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

pub use exec::{check_kills, check_race};
use serde_json::{Value, json};

use crate::support::Sandbox;

fn blocks_in(node: &Sandbox, file: &str) -> Value {
    serde_json::from_str::<Value>(&node.read(file)).unwrap()["blocks"].clone()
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
fn blocks_in_force_move_with_the_host_or_the_host_does_not_move() {
    let node = Sandbox::with_store("gateway");
    node.says("block a", 0);
    node.write("notes.txt", "not a list");
    node.run(&["host", "set", "file:notes.txt"]).error_line(2);
    node.run(&["host", "set", "exec:notes.txt"]).error_line(2);
    node.run(&["host", "set", "mesh-llm:https://localhost/path"]).error_line(2);
    exec::install(&node);
    node.write("before-block", "echo full >&2; exit 1");
    assert!(node.run(&["host", "set", "exec:host"]).error_line(1).contains("still store"));

    node.write("blocks.json", r#"{"blocks": {"b": {}}}"#);
    assert_eq!(node.outcomes("host set file:blocks.json", 0), ["carried_over", "observed"]);
    assert_eq!(blocks_in(&node, "blocks.json"), json!({ "a": { "until": null }, "b": { "until": null } }));
    node.says("host set store", 0);
    assert!(node.outcomes("rule run", 0).is_empty());
    node.says("route a b", 1);
    assert_eq!(node.choices(), ["block a", "observed block b"]);
    node.says("verify", 0);
}
