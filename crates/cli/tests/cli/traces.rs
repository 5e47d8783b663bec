//! HALO traces as other programs write them, in each command that reads one.

use crate::support::{Ran, Sandbox, fixture, input};

/// Runs each reader on the trace, with a store of its own.
fn read(name: &str) -> [(Ran, Sandbox); 3] {
    [&["halo", "log"][..], &["import"], &["halo", "report", "--db"]].map(|command| {
        let sandbox = Sandbox::with_store("node");
        (sandbox.run(&[command, &[&input(name)]].concat()), sandbox)
    })
}

#[test]
fn half_a_surrogate_pair_is_converted() {
    let [logged, imported, (reported, _)] = read("trace-surrogate.jsonl");
    for (ran, sandbox) in [logged, imported] {
        ran.expect(0);
        assert_eq!(sandbox.json(&["halo", "list"], 0)["events"][0]["summary"], "cut \u{fffd}");
    }
    reported.expect(0);
}

#[test]
fn each_unknown_member_is_named_once_also_if_the_file_is_read_twice() {
    let trace = "trace-unknown-member.jsonl";
    let explained = Sandbox::new().run(&["halo", "explain", "MA", "--db", &input(trace)]);
    for ran in read(trace).map(|(ran, _)| ran).into_iter().chain([explained]) {
        let said = ran.expect(0).stderr;
        assert_eq!(["\"use\"", "\"timestamp\""].map(|name| said.matches(name).count()), [1, 1], "{said}");
    }
}

#[test]
fn a_time_without_a_zone_or_a_unit_is_refused_with_the_form_that_is_wanted() {
    for (ran, _) in ["trace-epoch-ts.jsonl", "trace-naive-ts.jsonl"].into_iter().flat_map(read) {
        let error = ran.error_line(2);
        let cause = error.split_once("line 1: ").unwrap().1;
        assert!(cause.contains("ts") && cause.contains("such as 2026-11-01T07:15:02+00:00"), "{error}");
    }
}

#[test]
fn a_listing_has_no_unknown_member_and_gives_the_events_of_its_ledger() {
    let sandbox = Sandbox::with_store("node");
    sandbox.run(&["import", &fixture("halo/ledger.sqlite")]).expect(0);
    let listing = sandbox.json(&["halo", "list", "--all"], 0).to_string();
    let again = sandbox.pipe(&["import", "-"], listing).expect(0);
    assert_eq!((&*again.stdout, &*again.stderr), ("Imported 0 records; skipped 152 held already\n", ""));
}

#[test]
fn a_compressed_sqlite_ledger_is_refused_by_name() {
    let sandbox = Sandbox::with_store("node");
    sandbox.sh(&format!("gzip <'{}' >ledger", fixture("halo/ledger.sqlite")));
    assert!(sandbox.run(&["import", "ledger"]).error_line(2).contains("gzip"));
}

#[test]
fn events_without_a_summary_are_taken_and_named_once() {
    let members = [r#","summary":"a""#, "", r#","summary":null"#, r#","summary":" ""#];
    let line = |(number, member)| format!(r#"{{"id":"e{number}","agent":"a","kind":"observe"{member}}}"#) + "\n";
    let sandbox = Sandbox::with_store("node");
    sandbox.write("trace", (1..).zip(members).map(line).collect::<String>());
    for command in [&["import", "trace"][..], &["halo", "report", "--db", "trace"]] {
        let said = sandbox.run(command).error_line(0);
        assert!(said.contains("trace, line 2: this event has no `summary`"), "{said}");
    }
    assert_eq!(sandbox.json(&["halo", "agents"], 0)["agents"][0]["events"], 4);
}
