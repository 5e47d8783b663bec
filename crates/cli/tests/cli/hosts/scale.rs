//! Many blocks at once, and a block that rests on many verdicts.

use hindlog::history::{Act, Choice, Firing, Rule, Salt};
use hindlog::wire::Digest;
use hindlog_store::{RememberedHeads, Space, Sqlite, Store};
use serde_json::{Value, json};

use super::{blocks_in, exec};
use crate::support::Sandbox;

/// Returns a node whose rule is due against the peers `p0` to `p39`.
fn due_against_forty(host: &str) -> Sandbox {
    let node = Sandbox::with_store("gateway");
    exec::install(&node);
    let ids = node.pipe(&["record", "-"], "{\"action\": \"chat\"}\n".repeat(40)).expect(0).stdout;
    let judge = |(number, id)| json!({ "peer": format!("p{number}"), "record": id, "ruling": "contradicted" });
    let verdicts: Value = ids.lines().enumerate().map(judge).collect();
    node.pipe(&["verdict", "record", "-"], verdicts.to_string()).expect(0);
    node.says(&format!("host set {host}"), 0);
    node.says("rule set --after 1", 0);
    node
}

#[test]
fn a_program_is_not_asked_for_its_whole_list_for_each_block() {
    let node = due_against_forty("exec:host");
    node.write("calls", "");
    assert_eq!(node.outcomes("rule run", 0), ["blocked"; 40]);
    assert_eq!(exec::calls(&node, "block"), 40);
    assert_eq!(exec::calls(&node, "list"), 3);
}

#[test]
fn a_file_is_not_written_again_for_each_block() {
    let node = due_against_forty("file:blocks.json");
    let mut run = node.command(&["rule", "run"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    while run.try_wait().unwrap().is_none() {
        let listed = blocks_in(&node, "blocks.json").as_object().unwrap().len();
        assert!(listed == 0 || listed == 40, "a watcher saw {listed} of the 40 blocks");
    }
    assert_eq!(blocks_in(&node, "blocks.json").as_object().unwrap().len(), 40);
    node.says("verify", 0);
}

#[test]
fn a_block_on_12000_verdicts_that_reached_the_host_unsealed_is_sealed_and_verifies() {
    let node = Sandbox::with_store("gateway");
    node.says("host set file:blocks.json", 0);

    // This is the state of a store that could not seal the block: the host has the block, and the intent is pending.
    let Rule { after, of_last, window, .. } = Rule::new(12_000.try_into().unwrap());
    let verdicts = (0..12_000).map(|number: u32| Digest::of(number.to_string())).collect();
    let firing = Some(Firing { after, of_last, window, verdicts, through: Some(1) });
    let intent =
        Choice { peer: "a".into(), salt: Salt::new([7; 32]), act: Act::Block { until: None, firing }, reason: None };
    let key = hindlog::input::signing_key(&node.path("store/key.pem")).unwrap();
    let database = Box::new(Sqlite::open(&node.path("store/log.sqlite")));
    let store = Store::open(database, key, RememberedHeads::in_folder(node.path("state"))).unwrap();
    store.write(|log| log.put_json(&Space::state("intent").key().text("a"), &intent)).unwrap();
    node.write("blocks.json", r#"{"blocks": {"a": {}}}"#);

    let run = node.json(&["block", "b"], 0);
    assert_eq!(run["outcomes"][0]["outcome"], "recovered");
    let opening = node.says(&format!("show {} --opening", run["outcomes"][0]["record"].as_str().unwrap()), 0);
    let report = Sandbox::stranger().pipe(&["verify", "-", "--key", &node.key()], opening).expect(0).stdout;
    assert!(report.replace(',', "").contains("citing 12000 verdicts"), "{report}");
    node.says("route a b", 1);
    node.says("verify", 0);
}
