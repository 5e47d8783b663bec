//! The verifier trusts nothing that it is handed.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::Sandbox;

#[test]
fn a_strangers_store_is_evidence_and_its_key_is_not_trusted() {
    let (stranger, auditor) = (Sandbox::with_store("stranger"), Sandbox::with_store("auditor"));
    stranger.sh("$0 record --action a && $0 checkpoint && $0 record --action b");
    let folder = stranger.path("store").display().to_string();

    assert!(!auditor.says(&format!("verify {folder}"), 3).contains("which you trust"));
    auditor.says(&format!("verify {folder} --key {}", auditor.key()), 1);
    auditor.says(&format!("verify {folder} --key {}", stranger.key()), 0);
    stranger.says("verify store", 0);
    // Reading a store teaches this machine nothing about it.
    auditor.says(&format!("--store {folder} status"), 0);
    auditor.says(&format!("verify {folder}"), 3);
    let key = stranger.key();
    stranger.sh("rm store/key.pem");
    auditor.says(&format!("verify {folder} --key {key}"), 0);
}

#[test]
fn a_record_that_nothing_vouches_for_keeps_a_folder_from_passing() {
    let (owner, other) = (Sandbox::with_store("owner"), Sandbox::with_store("other"));
    other.sh("$0 record --action forged && $0 export ledger");
    // An import that cannot cut its checkpoint leaves another key's records uncovered.
    let ledger = other.path("ledger").display().to_string();
    owner.sh(&format!("$0 record --action a && touch file && HINDLOG_STATE=file $0 import {ledger}"));
    assert!(owner.says("verify store", 3).contains("vouches for position 2"));
    owner.sh("$0 checkpoint && $0 verify store");
}

#[test]
fn a_folders_settings_cause_no_connection() {
    let sandbox = Sandbox::with_store("node");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut settings: Value = serde_json::from_str(&sandbox.read("store/settings.json")).unwrap();
    settings["database"] = format!("postgres://me@{}/logs", listener.local_addr().unwrap()).into();
    sandbox.write("store/settings.json", settings.to_string());
    sandbox.write("empty.json", "{}");

    for command in ["verify store", "verify empty.json --since store"] {
        let ran = sandbox.shell(&format!("PGPASSWORD=secret timeout 20 $0 {command}")).output().unwrap();
        assert!(listener.accept().is_err(), "{command} connected");
        assert_eq!(ran.status.code(), Some(2), "{ran:?}");
    }
}

#[test]
fn a_document_that_fits_two_kinds_is_refused_unless_one_is_demanded() {
    let sandbox = Sandbox::with_store("node");
    let key = sandbox.key();
    let genuine = sandbox.json(&["show", &sandbox.record(&[])], 0)["record"].clone();
    sandbox.says("export audit", 0);
    let checkpoint: Value = serde_json::from_str(&sandbox.read("audit/checkpoints.jsonl")).unwrap();
    let forged_with = |members: &Value| {
        let mut forged = genuine.clone();
        forged["action_id"] = "forged/1".into();
        forged.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        forged.to_string()
    };
    let disclosure = json!({ "capsule": genuine, "disclosures": {} });
    for (file, text) in [
        ("disclosure.json", forged_with(&disclosure)),
        ("checkpoint.json", forged_with(&checkpoint)),
        ("later-line.json", format!("{checkpoint}\n{}", forged_with(&checkpoint))),
    ] {
        sandbox.write(file, text);
        assert!(sandbox.run(&["verify", file, "--key", &key]).error_line(2).contains("two kinds"), "{file}");
    }
    sandbox.says(&format!("verify disclosure.json --as capsule --key {key}"), 1);

    sandbox.write("plain.json", disclosure.to_string());
    sandbox.says(&format!("verify plain.json --as Disclosure --key {key}"), 0);
    sandbox.says(&format!("verify audit --as ledger --key {key}"), 0);
    for (path, kind) in
        [("plain.json", "capsule"), ("audit", "store"), ("store", "history-card"), ("audit", "nonsense")]
    {
        sandbox.says(&format!("verify {path} --as {kind} --key {key}"), 2);
    }
    sandbox.sh("cp store/* audit/");
    assert!(sandbox.run(&["verify", "audit"]).error_line(2).contains("two kinds"));
}

#[test]
fn a_page_of_an_earlier_run_does_not_outlive_a_run_that_cannot_read_its_input() {
    let sandbox = Sandbox::with_store("node");
    sandbox.sh("$0 record --action a && $0 export audit && $0 key >key");
    for (good, bad) in [
        ("verify audit --key key --html", "verify missing --key key --html"),
        ("verify audit --key key --html", "verify audit --key missing --html"),
        ("page -o", "--store missing page -o"),
    ] {
        sandbox.says(&format!("{good} page.html"), 0);
        sandbox.says(&format!("{bad} page.html"), 2);
        let page = sandbox.read("page.html");
        assert!(page.contains("Unreadable input") && page.contains("missing"), "{bad}");
    }
}
