mod ends;
mod exec;
mod file;
mod mesh_llm;
mod scale;
mod stand_in;

pub use exec::{check_kills, check_race};
use serde_json::{Value, json};

use crate::support::Sandbox;

fn blocks_in(node: &Sandbox, file: &str) -> Value {
    serde_json::from_str::<Value>(&node.read(file)).unwrap()["blocks"].clone()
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

#[test]
fn a_host_that_gives_no_list_fails_blocks_and_the_check_with_its_cause() {
    let node = Sandbox::with_store("gateway");
    exec::install(&node);
    node.says("block a", 0);
    let breakages = [
        ("file:blocks.json", "blocks.json", "{\"blocks\": ", "blocks.json"),
        ("exec:host", "before-list", "echo the socket is gone >&2; exit 1", "the socket is gone"),
    ];
    for (host, file, contents, cause) in breakages {
        node.says(&format!("host set {host}"), 0);
        node.says("blocks", 0);
        node.write(file, contents);
        let ran = node.run(&["blocks"]).expect(1);
        assert!(ran.stderr.contains(cause) && ran.stdout.contains("operator"), "{ran:?}");
        assert!(node.json(&["blocks"], 1)["host_error"].as_str().unwrap().contains(cause));
        assert!(node.says("status", 1).contains(cause));
    }

    node.says("host set file:other.json", 0);
    node.node().check_host().unwrap();
    node.write("other.json", "{");
    assert!(node.node().check_host().unwrap_err().to_string().contains("other.json: EOF"));
    assert_eq!(node.choices(), ["block a"]);
}

#[test]
fn the_blocks_on_an_embedded_host_can_be_listed_from_outside_its_program() {
    let node = Sandbox::with_store("gateway");
    node.says("host set embedded:router", 0);
    node.says("blocks", 0);
    node.node().check_host().unwrap();
}
