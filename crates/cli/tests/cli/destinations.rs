//! The files that `-o` and its like name.

use std::os::unix::fs::MetadataExt;

use crate::support::Sandbox;

/// A store in which each command that writes a file would succeed, and those commands up to the file's name.
fn writers() -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::with_store("node");
    let id = sandbox.record(&["--input", "1", "--keep"]);
    let deal = sandbox.run(&["deal", "open"]).expect(0).stdout.trim().to_owned();
    sandbox.run(&["deal", "step", &deal, "completed"]).expect(0);
    sandbox.run(&["halo", "log", "--kind", "observe", "--summary", "s"]).expect(0);
    sandbox.run(&["export", "ledger"]).expect(0);
    let commands = vec![
        "page -o".into(),
        "checkpoint -o".into(),
        "verify --html".into(),
        "halo prove -o".into(),
        "conformance run halo --report".into(),
        "conformance run halo --junit".into(),
        format!("disclose {id} -o"),
        format!("promise --record {id} --until 2099-01-01T00:00:00Z -o"),
        format!("deal share --to market {deal} -o"),
        format!("deal share --to market {deal} --definition"),
    ];
    (sandbox, commands)
}

fn words<'a>(command: &'a str, file: &'a str) -> Vec<&'a str> {
    command.split(' ').chain([file]).collect()
}

#[test]
fn no_command_writes_over_a_store_or_a_ledger_or_seals_what_it_cannot_write() {
    let (sandbox, commands) = writers();
    sandbox.run(&["backup", "copy"]).expect(0);
    sandbox.write("segmented/manifest.json", "{}");
    sandbox.write("segmented/segments/1.jsonl", "{}");
    std::os::unix::fs::symlink("store/key.pem", sandbox.path("link")).unwrap();
    sandbox.sh("$0 host set file:blocks.json && $0 key --pem >public.pem && cp store/key.pem private.pem
        printf '%064d' 7 >seed && printf '#!/bin/sh\n' >host && chmod +x host && cp store/log.sqlite halo.db");
    let head = sandbox.sh("ls state/heads/*.cose");
    let before = sandbox.json(&["status"], 0);

    for command in &commands {
        for (file, cause) in [
            ("store/key.pem", "a store's own file"),
            ("store/log.sqlite", "a store's own file"),
            ("store/log.sqlite-wal", "a store's own file"),
            ("copy/settings.json", "a store's own file"),
            ("link", "a store's own file"),
            ("ledger/capsules.jsonl", "a ledger's file"),
            ("segmented/manifest.json", "a ledger's file"),
            ("segmented/segments/1.jsonl", "a ledger's file"),
            (head.trim(), "a store's own file"),
            ("blocks.json", "a host's list"),
            ("host", "a program"),
            ("public.pem", "a key"),
            ("private.pem", "a key"),
            ("seed", "a key"),
            ("halo.db", "a database"),
            ("ledger", "it is a folder"),
            ("missing/file", "No such file"),
        ] {
            let error = sandbox.run(&words(command, file)).error_line(2);
            assert!(error.contains(cause), "{command} {file}: {error}");
        }
    }
    assert_eq!(sandbox.json(&["status"], 0), before);
    sandbox.run(&["verify", "ledger", "--key", &sandbox.key()]).expect(0);
}

#[test]
fn any_other_file_is_replaced_even_in_a_stores_folder() {
    let (sandbox, commands) = writers();
    for command in commands.iter().filter(|command| !command.starts_with("conformance")) {
        sandbox.write("store/result", "old");
        sandbox.run(&words(command, "store/result")).expect(0);
        assert!(std::fs::read(sandbox.path("store/result")).unwrap().len() > 3, "{command}");
    }
}

#[test]
fn only_checkpoints_and_conformance_reports_are_readable_by_others() {
    let (sandbox, mut commands) = writers();
    let server = sandbox.listen(&["serve"]);
    commands.push(format!("ask {} --key {} -o", server.url, sandbox.key()));
    for command in commands.iter().filter(|command| !command.starts_with("conformance")) {
        for before in ["rm -f result", "echo old >result && chmod 644 result"] {
            sandbox.sh(&format!("umask 022 && {before} && $0 {command} result"));
            let mode = std::fs::metadata(sandbox.path("result")).unwrap().mode() & 0o777;
            assert_eq!(mode, if command.starts_with("checkpoint") { 0o644 } else { 0o600 }, "{command}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_export_or_a_backup_that_is_killed_leaves_nothing_and_can_be_repeated() {
    let sandbox = Sandbox::with_store("node");
    sandbox.pipe(&["record", "-"], crate::faults::actions(600)).expect(0);
    sandbox.says("checkpoint", 0);
    for command in ["export", "backup"] {
        // The kernel kills a process that writes past its limit on file size.
        let killed = sandbox.shell(&format!("ulimit -c 0 -f 300; exec $0 {command} {command}")).status().unwrap();
        assert_eq!(killed.code(), None);
        assert_eq!(sandbox.sh(&format!("ls -A {command}")), "");
        sandbox.says(&format!("{command} {command}"), 0);
    }
}

#[test]
fn a_dash_is_never_a_files_name() {
    let (sandbox, commands) = writers();
    for command in &commands {
        let ran = sandbox.run(&words(command, "-"));
        if command.starts_with("disclose") || command.starts_with("halo") {
            assert!(ran.expect(0).stdout.starts_with('{'), "{command}");
        } else {
            assert!(ran.error_line(2).contains("name a file"), "{command}");
        }
    }
    assert!(!sandbox.path("-").exists());
}
