//! Long jobs and open readers beside a writer. The benchmarks time the waits; these tests show the order of events.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use hindlog::Action;
use serde_json::json;

use super::actions;
use crate::retention::calls;
use crate::servers::eventually;
use crate::support::Sandbox;

fn events(count: u64) -> String {
    let event = |id| {
        json!({"id": format!("e{id}"), "agent": "helper", "kind": "observe", "summary": "seen"}).to_string() + "\n"
    };
    (1..=count).map(event).collect()
}

fn records(sandbox: &Sandbox) -> u64 {
    sandbox.node().status().unwrap().records
}

#[test]
fn a_writer_passes_an_import_which_a_rerun_finishes_after_a_kill() {
    let (source, node) = (Sandbox::with_store("source"), Sandbox::with_store("node"));
    source.pipe(&["record", "-"], actions(5000)).expect(0);
    node.write("ledger.jsonl", source.says("export", 0));
    let mut import = node.command(&["import", "ledger.jsonl"]).spawn().unwrap();
    eventually(|| records(&node) > 0);
    let own = node.json(&["record", "--action", "own"], 0)["seq"].as_u64().unwrap();
    import.kill().and_then(|()| import.wait()).unwrap();
    assert!(own < 5000, "{own}");
    let held = records(&node) - 1;
    assert_eq!(node.json(&["import", "ledger.jsonl"], 0)["imported"], 5000 - held);
    assert_eq!(node.json(&["verify"], 0)["records"], 5001);
}

#[test]
fn an_agent_logs_events_while_its_own_trace_is_read_and_appended() {
    let node = Sandbox::with_store("node");
    let log =
        || node.json(&["halo", "log", "--agent", "helper", "--kind", "observe", "--summary", "live"], 0)["id"].clone();
    let mut import = node.command(&["import", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    // A pipe holds far less than this, so the import is reading by the time the write returns.
    import.stdin.as_mut().unwrap().write_all(events(3000).as_bytes()).unwrap();
    let while_reading = log();
    drop(import.stdin.take());
    eventually(|| records(&node) > 1);
    import.kill().and_then(|()| import.wait()).unwrap();
    assert!(while_reading == "e100000001" && log() == "e100000002", "{while_reading}");

    node.pipe(&["import", "-"], events(3000)).expect(0);
    assert_eq!(node.json(&["halo", "agents"], 0)["agents"][0]["events"], 3002);
    node.sh("$0 halo report helper && $0 verify");
}

#[test]
fn a_refused_import_reserves_no_event_id() {
    let node = Sandbox::with_store("node");
    node.pipe(&["import", "-"], events(2) + &events(1).replace("helper", "other")).expect(1);
    assert_eq!(node.json(&["halo", "log", "--agent", "a", "--kind", "observe", "--summary", "s"], 0)["id"], "e1");
}

#[test]
fn writers_go_on_while_an_erasure_waits_for_an_open_reader() {
    let node = Sandbox::with_store("node");
    let id = node.record(&["--keep", "--input", "1"]);
    let reader = rusqlite::Connection::open(node.path("store/log.sqlite")).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM leaves").unwrap();
    let mut erase = node.command(&["erase", &id]).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| records(&node) == 2);
    (0..5).for_each(|_| drop(node.record(&[])));
    assert!(erase.try_wait().unwrap().is_none());
    drop(reader);
    assert!(erase.wait().unwrap().success());
}

#[test]
fn beside_steady_readers_erasures_succeed_and_the_write_ahead_log_stays_bounded() {
    let sandbox = Sandbox::with_store("node");
    sandbox.pipe(&["record", "-"], calls(0..300, 20)).expect(0);
    let (node, is_done) = (sandbox.node(), AtomicBool::new(false));
    let (largest, erasures) = std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    node.list(&Default::default(), 200).unwrap();
                }
            });
        }
        let write = |_| {
            node.record(Action::new("chat".parse().unwrap())).unwrap();
            sandbox.path("store/log.sqlite-wal").metadata().unwrap().len()
        };
        let largest = (0..3000).map(write).max().unwrap();
        let erasures =
            scope.spawn(|| [0, 1, 2].map(|n| sandbox.run(&["erase", "--label", &format!("customer=c{n}")]).code));
        while !erasures.is_finished() {
            write(0);
        }
        is_done.store(true, Ordering::Relaxed);
        (largest, erasures.join().unwrap())
    });
    // Without any drain, these records would take over 100 MB.
    assert!(largest < 64 << 20, "{largest}");
    assert_eq!(erasures, [0; 3]);
}
