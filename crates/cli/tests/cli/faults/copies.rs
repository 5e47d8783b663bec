//! Only one copy of a store signs.

use std::process::Stdio;

use hindlog::Action;
use hindlog_local_log::LEGACY_CONTENT_TYPE;
use rustix::process::Signal;

use super::Promises;
use crate::support::Sandbox;

/// A store with one record under a checkpoint, and one past it.
fn in_use(sandbox: Sandbox) -> Sandbox {
    sandbox.sh("$0 init && $0 record --action a && $0 checkpoint && $0 record --action b");
    sandbox
}

#[track_caller]
fn refusal(sandbox: &Sandbox, command: &str) -> String {
    sandbox.run(&Vec::from_iter(command.split(' '))).error_line(1)
}

#[test]
fn of_a_store_and_its_copy_only_the_original_signs_even_at_the_same_moment() {
    for copy in
        ["cp -r store copy", "cp -a store copy", "mkdir copy && tar -cC store . | tar -xC copy", "$0 backup copy"]
    {
        let sandbox = in_use(Sandbox::new());
        sandbox.sh(copy);
        assert!(refusal(&sandbox, "--store copy record --action c").contains("is a copy of"), "{copy}");
        let start = |store| sandbox.command(&["--store", store, "checkpoint"]).stderr(Stdio::null()).spawn().unwrap();
        let ended = ["copy", "store"].map(start).map(|mut run| run.wait().unwrap().code());
        assert_eq!(ended, [Some(1), Some(0)], "{copy}");
        assert_eq!(sandbox.json(&["--store", "copy", "status"], 1)["checkpoints"], 1);
    }
}

#[test]
fn reading_a_copy_signs_nothing_so_the_original_goes_on() {
    let sandbox = in_use(Sandbox::new());
    sandbox.sh("cp -r store copy && $0 --store copy backup copy-of-copy");
    for copy in ["copy", "copy-of-copy"] {
        assert!(sandbox.run(&["--store", copy, "export", "out"]).expect(0).stderr.contains("is a copy of"));
        assert_eq!(sandbox.read("out/checkpoints.jsonl").lines().count(), 1);
    }
    Promises::default().assert_kept_by(&sandbox);

    sandbox.says("backup covered", 0);
    assert_eq!(sandbox.json(&["--store", "covered", "checkpoint"], 0), sandbox.json(&["checkpoint"], 0));
}

#[test]
fn a_backup_neither_seals_nor_answers_nor_witnesses_nor_acts_on_the_host() {
    let sandbox = in_use(Sandbox::new());
    sandbox.sh("$0 host set file:blocks.json && $0 block provider-a && $0 backup copy && $0 unblock provider-a");
    let list = sandbox.read("blocks.json");
    let servers = ["serve --listen 127.0.0.1:0", "witness serve --listen 127.0.0.1:0"];
    for command in
        ["record --action c", "halo log --kind observe --summary s", "rule run", "block b"].iter().chain(&servers)
    {
        let ran = sandbox.shell(&format!("timeout 60 $0 --store copy {command}")).output().unwrap();
        assert!(String::from_utf8_lossy(&ran.stderr).contains("is a copy of"), "{command}: {ran:?}");
    }
    let request = r#"{"coverage":{"min_freshness":1},"subject":{"checkpoints":null}}"#;
    assert_eq!(sandbox.pipe(&["--store", "copy", "answer"], request).expect(1).stdout, "");
    assert!(sandbox.says("--store copy blocks", 0).contains("provider-a"));
    assert_eq!(sandbox.read("blocks.json"), list);
}

#[test]
fn a_checkpoint_that_cannot_be_remembered_is_not_committed() {
    for lock in ["chmod -R a-w state", "rm -r state && mkdir -m 555 state", "rm -r state && touch state"] {
        let sandbox = in_use(Sandbox::unprivileged());
        sandbox.sh(lock);
        assert!(refusal(&sandbox, "checkpoint").contains("HINDLOG_STATE"), "{lock}");
        sandbox.record(&[]);
        sandbox.says("export out", 0);
        assert_eq!(sandbox.read("out/checkpoints.jsonl").lines().count(), 1, "{lock}");
        assert_eq!(sandbox.json(&["status"], 1)["checkpoints"], 1, "{lock}");
        sandbox.sh("chmod -R u+w state && rm -r state");
        Promises::default().assert_kept_by(&sandbox);
    }
}

#[test]
fn with_a_fresh_state_folder_the_same_store_carries_on_and_a_restored_one_waits() {
    for (copy, restore) in [
        ("$0 backup old", "rm -r store && cp -r old store"),
        ("$0 backup old", "cp old/* store/"),
        ("cp -r store old", "rm -r store && cp -a old store"),
        ("cp -r store old", "cp old/* store/"),
        ("cp -r store old", "cp old/log.sqlite store/"),
    ] {
        let sandbox = in_use(Sandbox::new());
        sandbox.sh(&format!("{copy} && rm -r state && $0 record --action c && $0 checkpoint && $0 status"));
        sandbox.sh(restore);
        assert!(refusal(&sandbox, "record --action d").contains("would fork"), "{restore}");
        assert!(refusal(&sandbox, "resume").contains("would fork"), "{restore}");
        sandbox.sh("rm -r state");
        for command in ["record --action d", "checkpoint"] {
            assert!(refusal(&sandbox, command).contains("hindlog resume"), "{copy}, {restore}");
        }
        assert_eq!(sandbox.json(&["status"], 1)["checkpoints"], 1);
    }
}

#[test]
fn a_current_copy_in_the_originals_place_carries_on_and_the_original_never_signs_again() {
    let sandbox = in_use(Sandbox::new());
    sandbox.sh("$0 backup copy && mv store aside && cp -r copy store && $0 status");
    Promises::default().assert_kept_by(&sandbox);
    assert!(refusal(&sandbox, "--store aside record --action c").contains("is a copy of"));
    sandbox.sh("rm -r state store && mv aside store");
    assert!(refusal(&sandbox, "checkpoint").contains("hindlog resume"));
}

#[test]
fn a_renamed_store_carries_on_and_one_that_was_copied_to_another_disk_is_resumed() {
    let sandbox = in_use(Sandbox::new());
    sandbox.sh("mv store renamed && $0 --store renamed checkpoint && cp -r renamed store");
    sandbox.says("--store renamed record --action c", 0);
    assert!(refusal(&sandbox, "resume").contains("holds entries that this copy lacks"));

    sandbox.copy_folder("renamed", "store");
    assert!(refusal(&sandbox, "record --action d").contains("hindlog resume"));
    let resumed = sandbox.json(&["resume"], 0);
    assert_eq!(sandbox.json(&["show", resumed["id"].as_str().unwrap()], 0)["record_type"], "resumption");
    Promises::default().assert_kept_by(&sandbox);
    sandbox.sh("rm -r state");
    refusal(&sandbox, "--store renamed record --action e");
}

#[test]
fn a_state_folder_that_was_restored_too_shows_no_copy_to_be_current() {
    for restore in ["rm -r store state && tar xf home.tar", "mkdir old && tar xf home.tar -C old && cp -a old/. ."] {
        let sandbox = in_use(Sandbox::new());
        sandbox.sh(&format!("tar cf home.tar store state && $0 checkpoint && {restore}"));
        assert!(refusal(&sandbox, "record --action c").contains("hindlog resume"), "{restore}");
    }
}

#[test]
fn a_state_folder_that_the_log_went_on_without_shows_no_copy_to_be_current() {
    let sandbox = in_use(Sandbox::new());
    sandbox.sh("$0 backup old && HINDLOG_STATE=other $0 checkpoint && rm -r store && cp -r old store");
    assert!(refusal(&sandbox, "record --action c").contains("hindlog resume"));
}

#[test]
fn a_checkpoint_that_was_never_committed_does_not_make_a_current_copy_old() {
    let sandbox = in_use(Sandbox::new());
    sandbox.snapshot("before");
    sandbox.says("checkpoint -o never-committed", 0);
    sandbox.roll_back_to("before");
    sandbox.sh("head=$(ls state/heads/*.cose) && cp never-committed ${head%.cose}.next && cp -r store bigger-disk");
    sandbox.says("--store bigger-disk resume", 0);
}

#[test]
fn resume_refuses_while_the_original_may_not_be_read() {
    let sandbox = in_use(Sandbox::unprivileged());
    sandbox.sh("cp -r store copy && $0 checkpoint && rm -r state && chmod 0 store");
    assert!(refusal(&sandbox, "--store copy resume").contains("may not read"));
    sandbox.sh("chmod 700 store");
}

#[test]
fn reading_a_copy_of_a_running_store_leaves_its_files_as_they_are() {
    let sandbox = in_use(Sandbox::new());
    let node = sandbox.node();
    node.record(Action::new("chat".parse().unwrap())).unwrap();
    sandbox.sh("cp -r store copy && cat copy/log.sqlite copy/log.sqlite-wal >before");
    sandbox.sh("$0 verify copy && $0 --store copy list && cat copy/log.sqlite copy/log.sqlite-wal | cmp - before");
}

#[test]
fn a_witness_signs_no_receipt_that_it_cannot_remember() {
    let (node, notary) = (in_use(Sandbox::new()), Sandbox::with_store("notary"));
    node.says("checkpoint -o statement", 0);
    let statement = std::fs::read(node.path("statement")).unwrap();
    let witness = notary.listen(&["witness", "serve"]);
    notary.sh("$0 record --action a && mv state aside && touch state");
    assert_ne!(witness.post("/checkpoints", LEGACY_CONTENT_TYPE, &statement).0, 200);
    assert!(refusal(&notary, "witness serve --listen 127.0.0.1:0").contains("HINDLOG_STATE"));
    notary.sh("rm state && mv aside state");
    assert_eq!(witness.post("/checkpoints", LEGACY_CONTENT_TYPE, &statement).0, 200);
}

#[test]
fn resume_asks_the_witnesses_first() {
    let (sandbox, notary) = (in_use(Sandbox::new()), Sandbox::with_store("notary"));
    let witness = notary.listen(&["witness", "serve"]);
    sandbox.says(&format!("witness add {} --key {}", witness.url, notary.key()), 0);
    sandbox.sh("$0 backup old && $0 checkpoint && $0 backup current && rm -r state store");
    assert!(refusal(&sandbox, "--store old resume").contains("this copy is old"));
    assert_eq!(sandbox.json(&["--store", "current", "resume"], 0)["witnesses"][0]["leaves"], 64);

    let log_id = sandbox.json(&["--store", "current", "status"], 0)["log_id"].as_str().unwrap().to_owned();
    assert_eq!(witness.get(&format!("/checkpoints/{log_id}")).0, 401);
    witness.stop(Signal::TERM);
    sandbox.sh("$0 --store current backup store && rm -r state current");
    assert!(refusal(&sandbox, "resume").contains("--skip-unreachable"));
    assert!(sandbox.says("resume --skip-unreachable", 0).contains("could not be asked"));
}

#[test]
fn a_witness_that_is_put_back_from_an_old_copy_signs_no_more_receipts() {
    let (node, notary) = (in_use(Sandbox::new()), Sandbox::with_store("notary"));
    node.says("checkpoint -o statement", 0);
    notary.says("backup old", 0);
    let statement = std::fs::read(node.path("statement")).unwrap();
    assert_eq!(notary.listen(&["witness", "serve"]).post("/checkpoints", LEGACY_CONTENT_TYPE, &statement).0, 200);
    notary.says("backup current", 0);

    notary.copy_folder("old", "store");
    assert!(notary.json(&["status"], 1)["stuck"].as_str().unwrap().contains("forgotten receipts"));
    assert!(refusal(&notary, "resume").contains("forgotten receipts"));
    notary.copy_folder("current", "store");
    assert_eq!(notary.listen(&["witness", "serve"]).post("/checkpoints", LEGACY_CONTENT_TYPE, &statement).0, 200);
}

#[test]
fn a_process_whose_folder_is_moved_away_acknowledges_nothing_more() {
    for moved in [
        "cp -r store new && rm -r store",
        "mv store new",
        "mv store old && cp -r old store",
        "rm store/*-wal store/*-shm",
    ] {
        let sandbox = in_use(Sandbox::new());
        let node = sandbox.node();
        let record = || node.record(Action::new("chat".parse().unwrap()));
        record().unwrap();
        sandbox.sh(moved);
        assert!(record().unwrap_err().to_string().contains("moved, replaced or deleted"), "{moved}");
        assert!(node.route(["provider-a"]).is_err() && !node.is_healthy(), "{moved}");
    }
}
