//! Each write and sync of the real command is failed in turn, with strace.

use super::Promises;
use crate::support::{Sandbox, fixture};

const CALLS: [&str; 5] = ["pwrite64", "write", "fsync,fdatasync", "ftruncate", "?rename,?renameat,renameat2"];

/// Runs the command under strace, and gives its exit status, what it printed, and the trace.
fn traced(sandbox: &Sandbox, options: &str, arguments: &str) -> (Option<i32>, String, String) {
    let output =
        sandbox.shell(&format!("exec strace -f -y -o trace {options} \"$0\" --json {arguments}")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!stderr.contains("panicked") && !stderr.contains("strace:"), "{options}: {stderr}");
    (output.status.code(), String::from_utf8(output.stdout).unwrap(), sandbox.read("trace"))
}

/// Puts the store back and fails the first such call, then the second, until the command makes no more of them.
fn sweep(arguments: &str, also: impl Fn(&Sandbox, bool)) {
    let (sandbox, mut before) = (Sandbox::with_store("node"), Promises::default());
    for command in [&["record", "--action", "a"][..], &["checkpoint"], &["record", "--action", "b"]] {
        before.note(&sandbox.run(&[&["--json"], command].concat()).expect(0).stdout);
    }
    sandbox.snapshot("start");
    let mut injected = 0;
    for (calls, (fault, onwards)) in CALLS.iter().flat_map(|calls| {
        [("error=EIO", ""), ("error=ENOSPC", ""), ("error=ENOSPC", "+"), ("signal=KILL", "")]
            .map(|fault| (calls, fault))
    }) {
        for nth in 1.. {
            sandbox.roll_back_to("start");
            let options = format!("-e 'trace={calls}' -e 'inject={calls}:{fault}:when={nth}{onwards}'");
            let (code, printed, trace) = traced(&sandbox, &options, arguments);
            if !trace.contains("(INJECTED)") && !trace.contains("killed by SIGKILL") {
                assert_eq!(code, Some(0), "{options}");
                break;
            }
            println!("{options}");
            injected += 1;
            if code.is_none() {
                // The recovery is killed too, at its first write.
                traced(&sandbox, "-e trace=pwrite64 -e inject=pwrite64:signal=KILL:when=1", "status");
            }
            let mut promises = before.clone();
            promises.note(&printed);
            also(&sandbox, code == Some(0));
            promises.assert_kept_by(&sandbox);
        }
    }
    assert!(injected > 40, "only {injected} faults were injected");
}

#[test]
#[ignore = "needs strace"]
fn a_record_survives_a_fault_at_every_call() {
    sweep("record --action c --peer provider-a", |_, _| {});
}

#[test]
#[ignore = "needs strace"]
fn a_checkpoint_survives_a_fault_at_every_call() {
    sweep("checkpoint", |_, _| {});
}

#[test]
#[ignore = "needs strace"]
fn an_import_is_finished_by_a_rerun_after_a_fault_at_every_call() {
    let ledger = fixture("capsule/peer-ledger/rust-ledger");
    sweep(&format!("import '{ledger}'"), |sandbox, succeeded| {
        let rerun = sandbox.json(&["import", &ledger], 0);
        assert!(rerun["imported"] == 0 || !succeeded, "{rerun}");
        assert_eq!(sandbox.json(&["status"], 0)["records"], 12);
    });
}

#[test]
#[ignore = "needs strace"]
fn a_pruning_is_finished_by_a_rerun_after_a_fault_at_every_call() {
    sweep("prune --before 2099-01-01", |sandbox, _| {
        sandbox.run(&["verify"]).expect(0);
        sandbox.run(&["prune", "--before", "2099-01-01"]).expect(0);
        assert_eq!(sandbox.json(&["verify"], 0)["pruned"], 2);
    });
}

#[test]
#[ignore = "needs strace"]
fn an_upgrade_from_format_1_survives_a_kill_at_every_call() {
    // An export ends with a new checkpoint, whose padding is random.
    let records = |sandbox: &Sandbox| {
        let lines = sandbox.says("export --with-names", 0);
        Vec::from_iter(lines.lines().filter(|line| !line.contains(r#""record_type":"padding""#)).map(String::from))
    };
    let before = records(&crate::stored::format_1());
    assert_eq!(before.len(), 41);
    let mut killed = 0;
    for calls in CALLS {
        for nth in 1.. {
            let sandbox = crate::stored::format_1();
            let options = format!("-e 'trace={calls}' -e 'inject={calls}:signal=KILL:when={nth}'");
            if traced(&sandbox, &options, "key").0.is_some() {
                break;
            }
            killed += 1;
            // The first check reads the half-converted store as it is, and the second finishes the upgrade.
            sandbox.run(&["verify", "store"]).expect(3);
            sandbox.run(&["verify"]).expect(0);
            assert!(records(&sandbox) == before, "{options}");
        }
    }
    assert!(killed > 40, "only {killed} kills");
}

#[test]
#[ignore = "needs strace"]
fn nothing_is_printed_before_it_is_synced_and_new_files_are_synced_with_their_folders() {
    let sandbox = Sandbox::new();
    let assert_order = |arguments: &str, steps: &[(&str, &str)]| {
        let (_, _, trace) = traced(&sandbox, "-e 'trace=/sync|rename|write|link'", arguments);
        let mut calls = trace.lines();
        for (call, file) in steps {
            assert!(
                calls.any(|line| line.contains(call) && line.contains(file)),
                "no {call} of {file} in turn:\n{trace}"
            );
        }
    };
    let (log, printed) = ("log.sqlite-wal>", ("write(1<", ""));
    assert_order("init", &[("sync(", "store/#"), ("link", "key.pem"), ("sync(", "/store>"), printed]);
    // With another handle open nothing is synced on closing, so the commit's own sync is the only one.
    let _open = sandbox.node();
    sandbox.record(&[]);
    assert_order("record --action a", &[("pwrite64(", log), ("sync(", log), printed]);
    let remembered = [("sync(", "heads/#"), ("rename", ".next"), ("sync(", "/heads>")];
    assert_order("checkpoint", &[&remembered[..], &[("pwrite64(", log), ("sync(", log), printed]].concat());
}
