use std::fs;
use std::process::{Command, Stdio};

use crate::judging::outcomes;
use crate::support::Sandbox;

/// Keeps its list in `listed`, notes each call in `calls`, and runs the files `before-VERB` and `after-VERB`.
const HOST: &str = r#"#!/bin/sh
echo "$1" >> calls
[ ! -f "before-$1" ] || . "./before-$1"
case "$1" in
    list) cat listed ;;
    block) printf '%s\t%s\n' "$2" "$3" >> listed; printf '%s' "$HINDLOG_REASON" > reason ;;
    unblock) grep -vF -- "$2" listed > rest; mv rest listed ;;
esac
[ ! -f "after-$1" ] || . "./after-$1"
"#;

pub fn install(node: &Sandbox) {
    node.write("listed", "");
    node.write("host.txt", HOST);
    // A file that this process wrote can be open for writing in another test's fork, and then cannot be run.
    assert!(Command::new("install").args([node.path("host.txt"), node.path("host")]).status().unwrap().success());
}

/// Gives `node` the host above, and a rule that is due against the peer `a`.
fn due(node: Sandbox) -> Sandbox {
    install(&node);
    node.judge("a", "contradicted", &[]);
    node.says("host set exec:host", 0);
    node.says("rule set --after 1", 0);
    node
}

pub fn calls(node: &Sandbox, verb: &str) -> usize {
    node.read("calls").lines().filter(|call| *call == verb).count()
}

#[test]
fn a_peer_reaches_the_program_as_data() {
    let (node, peer) = (due(Sandbox::with_store("gateway")), "-x $(touch made); `touch made` \"é' *");
    node.run(&["--now", "2030-01-01T00:00:00Z", "block", "--days", "1", "--", peer]).expect(0);
    assert_eq!(node.read("listed"), format!("{peer}\t2030-01-02T00:00:00Z\n"));
    assert!(!node.path("made").exists());
    node.run(&["unblock", "--", peer]).expect(0);
    node.says("rule run", 0);
    assert!(node.read("reason").contains(r#""contradictions":1"#));
    node.run(&["block", "two\nlines"]).error_line(2);
}

#[test]
fn a_host_that_refuses_pretends_or_hangs_spends_no_verdict_and_seals_no_block() {
    let node = due(Sandbox::with_store("gateway"));
    node.write("before-block", "echo no such server >&2; exit 1");
    assert!(node.run(&["rule", "run"]).error_line(1).contains("no such server"));
    node.write("before-block", "exit 0");
    assert_eq!(node.outcomes("rule run", 3), ["unanswered"]);
    node.write("before-block", "sleep 600");
    assert_eq!(node.outcomes("rule run", 3), ["unconfirmed", "unanswered"]);
    assert!(node.choices().is_empty());
    node.says("route a", 0);

    fs::remove_file(node.path("before-block")).unwrap();
    assert_eq!(node.outcomes("rule run", 0), ["unconfirmed", "blocked"]);
    node.says("verify", 0);
}

#[test]
fn a_host_that_is_down_fails_no_verdict_and_is_not_asked_again_for_each() {
    let node = due(Sandbox::with_store("gateway"));
    node.write("before-list", "exit 1");
    assert_eq!(outcomes(&node.judge("a", "contradicted", &[])), ["refused"]);

    // The program keeps its files in the working folder, which here is not the sandbox.
    node.write("down.txt", format!("#!/bin/sh\necho \"$1\" >> '{}'\nexit 1\n", node.path("calls").display()));
    assert!(Command::new("install").args([node.path("down.txt"), node.path("host")]).status().unwrap().success());
    let library =
        hindlog::Node::open(&hindlog::Location { store: node.path("store"), state: node.path("state") }).unwrap();
    let before = calls(&node, "list");
    for _ in 0..3 {
        let about = vec![format!("a={}", node.record(&[])).parse().unwrap()];
        let judgment = hindlog::Judgment { about, ruling: "contradicted".into(), ..Default::default() };
        library.record_verdicts(&[library.check_judgment(&judgment).unwrap()]).unwrap();
    }
    assert_eq!((calls(&node, "list") - before, node.contradicted("a")), (1, 5.into()));
}

#[test]
fn a_firing_against_a_longer_block_is_reported_with_that_blocks_end() {
    let node = due(Sandbox::with_store("gateway"));
    node.says("rule set --after 1 --block-days 1", 0);
    node.write("listed", "a\t2999-01-01T00:00:00Z\r\n");
    let run = node.json(&["rule", "run"], 0);
    assert_eq!(outcomes(&run), ["observed", "already_blocked"]);
    assert_eq!(run["outcomes"][1]["until"], "2999-01-01T00:00:00Z");
    assert_eq!(node.json(&["show", run["outcomes"][1]["record"].as_str().unwrap()], 0)["opening"]["peer"], "a");
    assert_eq!(calls(&node, "block"), 0);
}

#[test]
fn after_a_kill_at_each_step_the_next_run_brings_host_and_log_together() {
    check_kills(|| Sandbox::with_store("gateway"));
}

/// The host kills the command that called it: at each of its three lists, and just before and after the change.
pub fn check_kills(new_node: impl Fn() -> Sandbox) {
    let at_list = |nth: u32| format!("[ \"$(grep -c list calls)\" != {nth} ] || {{ kill -9 $PPID; exit; }}");
    let now = || "kill -9 $PPID; exit".to_string();
    let steps = [
        ("before-list", at_list(1), false),
        ("before-list", at_list(2), false),
        ("before-VERB", now(), false),
        ("after-VERB", now(), true),
        ("before-list", at_list(3), true),
    ];
    for (hook, script, took_effect) in steps {
        let (node, mut sealed) = (due(new_node()), Vec::new());
        for (command, verb, peer) in
            [("rule run", "block", "a"), ("unblock a", "unblock", "a"), ("block b", "block", "b")]
        {
            let hook = hook.replace("VERB", verb);
            node.write("calls", "");
            node.write(&hook, &script);
            node.says(command, -1);
            fs::remove_file(node.path(&hook)).unwrap();
            assert_eq!(node.choices(), sealed, "{hook} {script}");

            let blocked = node.json(&["blocks"], 0)["blocks"].get(peer).is_some();
            assert_eq!(blocked, node.read("listed").contains(peer));
            assert_eq!(blocked, took_effect == (verb == "block"));
            if !took_effect {
                assert_eq!(node.choices(), sealed);
                node.says(command, 0);
            }
            sealed.push(format!("{verb} {peer}"));
            assert!(node.outcomes("rule run", 0).is_empty());
            assert_eq!(node.choices(), sealed);
        }
        node.says("verify", 0);
    }
}

#[test]
fn several_runs_at_once_make_one_block() {
    check_race(Sandbox::with_store("gateway"));
}

pub fn check_race(node: Sandbox) {
    let node = due(node);
    // Slow enough that every run starts while the first is with the host.
    node.write("before-block", "sleep 0.5");
    let runs = [(); 4].map(|()| node.command(&["rule", "run"]).stdout(Stdio::null()).spawn().unwrap());
    assert_eq!(runs.map(|mut run| run.wait().unwrap().code()), [Some(0); 4]);
    assert_eq!((calls(&node, "block"), node.choices()), (1, vec!["block a".into()]));
    assert_eq!(node.json(&["list", "--type", "stop_routing_spent"], 0)["records"], serde_json::json!([]));
    node.says("verify", 0);
}
