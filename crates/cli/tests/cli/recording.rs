//! Making a store, sealing actions, and reading them back.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use hindlog::wire::json;
use serde_json::json;

use crate::support::{Sandbox, steady};

#[test]
fn only_init_makes_a_store_and_never_over_another() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["record", "--action", "a"]).error_line(2).contains("hindlog init"));
    assert!(sandbox.run(&["init", "--log-id", "no spaces"]).error_line(2).contains("log id"));
    let made = sandbox.json(&["init", "--log-id", "example/log"], 0);
    assert_eq!((&made["log_id"], &made["key_id"]), (&json!("example/log"), &json!(sandbox.key())));
    assert_eq!(sandbox.path("store").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    sandbox.run(&["init"]).expect(1);
    assert_eq!(made["key_id"], sandbox.key());
}

#[test]
fn payloads_and_peers_enter_only_as_commitments() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&["--input", "\"passing secret\"", "--peer", "provider-a"]);
    let kept = sandbox.record(&["--input", r#"{"cost":0.10,"note":"kept secret"}"#, "--keep"]);
    assert!(!sandbox.store_holds("passing secret") && sandbox.store_holds("kept secret"));
    let exported = sandbox.run(&["export"]).expect(0).stdout;
    assert!(!exported.contains("secret") && !exported.contains("provider-a"));

    let shown = sandbox.json(&["show", &kept[..8].to_uppercase()], 0);
    let opening = &shown["private"]["agent_input"];
    assert_eq!(opening["value"]["cost"], "0.10");
    let digest = json::parse(opening.to_string().as_bytes()).unwrap().digest().unwrap();
    assert_eq!(shown["record"]["model_attestation"]["compute_attestation"]["agent_input_digest"], json!(digest));
}

#[test]
fn a_stream_is_answered_line_by_line() {
    let sandbox = Sandbox::with_store("node");
    let mut child =
        sandbox.command(&["--json", "record", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut answers) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for seq in 1..=3 {
        input.write_all(b"{\"action\":\"a\"}\n").unwrap();
        assert!(answers.next().unwrap().unwrap().contains(&format!("\"seq\":{seq}")));
        assert_eq!(sandbox.json(&["status"], 0)["records"], seq);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_write_cuts_a_checkpoint_when_one_is_due() {
    let sandbox = Sandbox::with_store("node");
    let uncovered_after = |time: &str| {
        sandbox.record(&["--now", time]);
        sandbox.json(&["status"], 0)["uncovered"].clone()
    };
    assert_eq!(uncovered_after("2027-01-04T12:00:30Z"), 1);
    assert_eq!(uncovered_after("2027-01-04T13:00:29Z"), 2);
    assert_eq!(uncovered_after("2027-01-04 14:00:30+01:00"), 0);
    sandbox.run(&["config", "set", "checkpoint_after_records", "2"]).expect(0);
    assert_eq!([(); 2].map(|()| uncovered_after("2027-01-04T13:01:00Z")), [1, 0]);
    assert!(sandbox.run(&["config", "set", "checkpoint_after_records", "0"]).error_line(2).contains("from 1"));
}

#[test]
fn a_store_put_back_from_a_copy_neither_records_nor_signs() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&[]);
    sandbox.copy_folder("store", "copy");
    sandbox.run(&["checkpoint"]).expect(0);
    sandbox.copy_folder("copy", "store");
    assert!(sandbox.run(&["record", "--action", "chat"]).error_line(1).contains("would fork"));
    assert!(sandbox.run(&["checkpoint"]).error_line(1).contains("would fork"));
    assert!(sandbox.json(&["status"], 1)["stuck"].is_string());
    sandbox.run(&["verify"]).expect(1);
    assert_eq!(sandbox.run(&["export"]).expect(0).stdout.lines().count(), 1);
}

#[test]
fn a_listing_skips_padding_and_escapes_names() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&["--now", "2027-01-04T12:00:30Z", "--peer", "red\u{1b}[31m\nline"]);
    sandbox.run(&["checkpoint"]).expect(0);
    sandbox.record(&["--now", "2027-01-04T12:00:31Z", "--peer", " 提供者 "]);
    insta::assert_snapshot!(steady(&sandbox.run(&["list"]).expect(0).stdout));
    assert_eq!(sandbox.json(&["list", "--peer", "提供者"], 0)["records"][0]["seq"], 33);
}

#[test]
fn a_listing_cuts_the_digest_in_an_action_and_json_keeps_it() {
    let sandbox = Sandbox::with_store("node");
    sandbox.run(&["block", "provider-a"]).expect(0);
    let listed = sandbox.json(&["list"], 0);
    let (name, digest) = listed["records"][0]["action_id"].as_str().unwrap().rsplit_once('/').unwrap();
    assert_eq!(digest.len(), 64);
    assert!(sandbox.run(&["list"]).expect(0).stdout.ends_with(&format!("{name}/{digest:.12}\n")));
}

#[test]
fn with_no_arguments_the_usage_shows_the_flags_as_well_as_the_file() {
    for (command, flag) in [("record", "--action"), ("halo log", "--kind"), ("verdict record", "--about")] {
        let usage = Sandbox::new().run(&Vec::from_iter(command.split(' '))).expect(2).stderr;
        assert!(usage.contains(&format!("hindlog {command} [OPTIONS] {flag}")), "{usage}");
    }
}

#[test]
fn a_listing_is_filtered_by_peer_and_type_and_pages_backwards() {
    let sandbox = Sandbox::with_store("node");
    ["a", "b", "a", "a"].iter().for_each(|peer| drop(sandbox.record(&["--peer", peer])));
    sandbox.run(&["rule", "set", "--after", "1"]).expect(0);
    let positions = |flags: &[&str]| {
        let listed = sandbox.json(&[&["list"], flags].concat(), 0);
        listed["records"].as_array().unwrap().iter().map(|record| record["seq"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(positions(&["--peer", "a", "--limit", "2"]), [3, 4]);
    assert_eq!(positions(&["--peer", "a", "--before", "4"]), [1, 3]);
    assert_eq!(positions(&["--type", "stop_routing_rule"]), [5]);
    assert_eq!(positions(&["--type", "action", "--peer", "b"]), [2]);
}
