//! HALO events: logging, reports, imports and searches.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Sandbox, fixture};

/// Three sessions that reach L5 through a connected chain.
pub const LOOP: &str = r#"
{"id":"e1","ts":"2026-11-01T07:00:01+00:00","agent":"demo","session":"day-one","kind":"observe","summary":"Likes tea"}
{"id":"e2","ts":"2026-11-01T07:00:02+00:00","agent":"demo","session":"day-one","kind":"remember","summary":"tea, no milk","uses":["e1"]}
{"id":"e3","ts":"2026-11-02T07:00:03+00:00","agent":"demo","session":"day-two","kind":"recall","summary":"drinks","uses":["e2"]}
{"id":"e4","ts":"2026-11-02T07:00:04+00:00","agent":"demo","session":"day-two","kind":"act","summary":"offered tea","uses":["e3"],"trigger":"self"}
{"id":"e5","ts":"2026-11-02T07:00:05+00:00","agent":"demo","session":"day-two","kind":"remember","summary":"made an offer","uses":["e4"]}
{"id":"e6","ts":"2026-11-02T07:00:06+00:00","agent":"demo","session":"day-two","kind":"outcome","summary":"too early","about":"e4"}
{"id":"e7","ts":"2026-11-02T07:00:07+00:00","agent":"demo","session":"day-two","kind":"revise","summary":"wait until nine","uses":["e6"],"target":"offer-schedule","made_by":"agent","governance":"approved"}
{"id":"e8","ts":"2026-11-03T09:00:08+00:00","agent":"demo","session":"day-three","kind":"act","summary":"offered later","uses":["e7"],"trigger":"self"}
"#;

pub fn cases(file: &str) -> Vec<Value> {
    let file: Value = serde_json::from_slice(&fs::read(fixture(file)).unwrap()).unwrap();
    file["cases"].as_array().unwrap().clone()
}

pub fn with_loop() -> Sandbox {
    let sandbox = Sandbox::with_store("node");
    sandbox.pipe(&["halo", "log", "-"], LOOP).expect(0);
    sandbox
}

fn ids(page: &Value) -> Vec<&str> {
    page["events"].as_array().unwrap().iter().map(|event| event["id"].as_str().unwrap()).collect()
}

/// Holds every command's answer from `source` against `ledger.json`.
fn check_ledger_cases(sandbox: &Sandbox, source: &[&str]) {
    for case in cases("halo/ledger.json") {
        let (input, expect) = (&case["input"], &case["expect"]);
        let chosen = [input["agent"].as_str().unwrap(), "--session", input["session"].as_str().unwrap_or("")];
        let command = |words: &[&'static str]| [&["halo"], words, &chosen, source].concat();
        let agents = sandbox.json(&[&["halo", "agents"], source].concat(), 0);
        let agents = agents["agents"].as_array().unwrap().iter().map(|agent| json!([agent["name"], agent["events"]]));
        assert_eq!(agents.collect::<Value>(), expect["agents"]);
        if expect["header"].is_null() {
            for name in ["report", "list"] {
                assert!(sandbox.run(&command(&[name])).error_line(2).contains("no events of \"nobody\""));
            }
            continue;
        }
        let (report, mut analysis) = (sandbox.json(&command(&["report"]), 0), expect["analysis"].clone());
        for table in ["channels", "steps"] {
            let cells = analysis[table].as_object_mut().unwrap().values_mut();
            cells.for_each(|cell| cell["evidence"].as_array_mut().unwrap().truncate(3));
        }
        for level in analysis["levels"].as_array_mut().unwrap() {
            level.as_object_mut().unwrap().remove("upstream_any_of");
        }
        for member in ["level", "levels", "channels", "steps", "chain"] {
            assert_eq!(report[member], analysis[member], "{member} of {}", case["name"]);
        }
        let minute = |member: &str| &report[member].as_str().unwrap()[..16];
        let header = json!({"events": report["events"], "sessions": report["sessions"], "from": minute("from"), "to": minute("to")});
        assert_eq!(header, expect["header"]);

        let mut events = sandbox.json(&command(&["list", "--all"]), 0)["events"].take();
        for event in events.as_array_mut().unwrap().iter_mut().map(|event| event.as_object_mut().unwrap()) {
            assert_eq!(event.remove("imported").is_some(), source.is_empty());
            event.retain(|name, _| !["client", "record", "position"].contains(&&**name));
        }
        assert_eq!(events, expect["events"]);
        let listed = sandbox.run(&command(&["list", "--last", "5"])).expect(0).stdout;
        // Upstream prints the same words, and does not align them.
        let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
        let upstreams = expect["list_last_5"].as_array().unwrap().iter().map(|line| words(line.as_str().unwrap()));
        assert_eq!(Vec::from_iter(listed.lines().map(words)), Vec::from_iter(upstreams));
    }
}

#[test]
fn a_ledger_gives_upstreams_results_in_place_and_after_import() {
    let (sandbox, original) = (Sandbox::new(), fs::read(fixture("halo/ledger.sqlite")).unwrap());
    sandbox.write("old/ledger.sqlite", &original);
    check_ledger_cases(&sandbox, &["--db", "old/ledger.sqlite"]);

    sandbox.run(&["init"]).expect(0);
    for (imported, skipped) in [(152, 0), (0, 152)] {
        let done = sandbox.json(&["import", "old/ledger.sqlite"], 0);
        assert_eq!((&done["imported"], &done["skipped"]), (&imported.into(), &skipped.into()));
    }
    check_ledger_cases(&sandbox, &[]);
    assert_eq!(fs::read(sandbox.path("old/ledger.sqlite")).unwrap(), original);
    assert_eq!(fs::read_dir(sandbox.path("old")).unwrap().count(), 1);

    let next = ["halo", "log", "--agent", "looper", "--kind", "recall", "--summary", "again", "--uses", "e4"];
    assert_eq!(sandbox.json(&next, 0)["id"], "e153");
    sandbox.run(&["verify"]).expect(0);
}

#[test]
fn a_ledger_with_a_write_ahead_log_is_read_whole_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("live/l ?#%.db", fs::read(fixture("halo/ledger.sqlite")).unwrap());
    let writer = rusqlite::Connection::open(sandbox.path("live/l ?#%.db")).unwrap();
    let row =
        "INSERT INTO events (ts, agent, kind, summary) VALUES ('2027-01-03T00:00:00+00:00', 'new', 'observe', 'x')";
    writer.execute_batch(&format!("PRAGMA journal_mode = WAL; {row}")).unwrap();
    let check = |folder: &str, files: usize| {
        let set_mode = |mode| fs::set_permissions(sandbox.path(folder), fs::Permissions::from_mode(mode)).unwrap();
        set_mode(0o555);
        let report = sandbox.json(&["halo", "report", "new", "--db", &format!("{folder}/l ?#%.db")], 0);
        set_mode(0o755);
        assert_eq!((&report["events"], fs::read_dir(sandbox.path(folder)).unwrap().count()), (&1.into(), files));
    };
    check("live", 3);
    sandbox.copy_folder("live", "copied");
    fs::remove_file(sandbox.path("copied/l ?#%.db-shm")).unwrap();
    check("copied", 2);
    drop(writer);
    check("live", 1);
}

#[test]
fn an_import_takes_what_is_new_and_refuses_a_clash_whole() {
    let sandbox = Sandbox::with_store("node");
    let first_half = LOOP.lines().take(5).collect::<Vec<_>>().join("\n");
    assert_eq!(
        sandbox.pipe(&["import", "-"], first_half).expect(0).stdout,
        "Imported 4 records; skipped 0 held already\n"
    );
    for (from, to, code, cause) in [
        ("no milk", "with milk", 1, "line 3: this store has another event with the id e2"),
        (r#"["e7"]"#, r#"["e9"]"#, 2, "line 9: e8 cites e9, which does not come before it"),
        (r#""id":"e8""#, r#""id":"e7""#, 2, "line 9: e7 appears twice"),
        (r#""revise""#, r#""rethink""#, 2, "line 8: `kind`: \"rethink\" is not one of"),
    ] {
        let error = sandbox.pipe(&["import", "-"], LOOP.replace(from, to)).error_line(code);
        assert!(error.contains(cause), "{error}");
        assert_eq!(sandbox.json(&["status"], 0)["records"], 4);
    }
    assert_eq!(sandbox.pipe(&["import", "-"], LOOP).expect(0).stdout, "Imported 4 records; skipped 4 held already\n");
    assert_eq!(sandbox.json(&["halo", "report"], 0)["level"], 5);
    sandbox.run(&["verify"]).expect(0);
}

#[test]
fn an_event_that_is_logged_during_a_failed_import_does_not_block_the_next_try() {
    let sandbox = Sandbox::with_store("node");
    sandbox.write("loop.jsonl", LOOP);
    // The import has reserved its ids by the time that it has read more than a pipe holds.
    sandbox.sh(r#"{ cat loop.jsonl; yes '' | head -n 1000000
        echo '{"agent":"demo","kind":"observe","summary":"meanwhile"}' | $0 halo log - >logged; echo broken
        } | $0 import -; test $? = 2"#);
    assert_eq!(sandbox.read("logged"), "e100000001\n");
    assert!(sandbox.says("import loop.jsonl", 0).starts_with("Imported 8 records"));
    sandbox.says("verify", 0);
}

#[test]
fn a_logged_trace_keeps_its_links_under_new_ids() {
    let sandbox = with_loop();
    sandbox.write("again.jsonl", LOOP.replace("demo", "twin"));
    assert!(sandbox.run(&["halo", "log", "again.jsonl"]).expect(0).stdout.starts_with("e9\ne10\n"));
    assert_eq!(sandbox.json(&["halo", "report", "twin"], 0)["chain"], json!(["e12", "e14", "e15", "e16"]));
    assert!(sandbox.run(&["halo", "report"]).error_line(2).contains(r#""demo", "twin""#));

    let tail = LOOP.lines().last().unwrap();
    assert!(sandbox.pipe(&["halo", "log", "-"], tail).error_line(2).contains("which this input lacks"));
    let export = sandbox.run(&["export"]).expect(0).stdout;
    assert!(["demo", "day-one", "no milk", "offer-schedule"].iter().all(|text| !export.contains(text)));
    sandbox.run(&["verify"]).expect(0);
}

#[test]
fn a_bad_link_stops_a_file_before_it_starts_and_costs_a_stream_only_its_line() {
    let (sandbox, bad) = (Sandbox::with_store("node"), LOOP.replace(r#"["e4"]"#, r#"["e40"]"#));
    sandbox.write("bad.jsonl", &bad);
    let error = sandbox.run(&["halo", "log", "bad.jsonl"]).error_line(2);
    assert_eq!(error, r#"hindlog: bad.jsonl, line 6: uses names no event of this agent: ["e40"]"#);
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
    let refused = r#"error: standard input, line 6: uses names no event of this agent: ["e40"]"#;
    let answers = sandbox.pipe(&["halo", "log", "-"], bad).expect(2).stdout;
    assert_eq!(Vec::from_iter(answers.lines()), ["e1", "e2", "e3", "e4", refused, "e5", "e6", "e7"]);
    assert_eq!(sandbox.json(&["halo", "report"], 0)["chain"], json!(["e4", "e5", "e6", "e7"]));
}

#[test]
fn searches_and_windows_agree_between_store_and_file() {
    let sandbox = with_loop();
    sandbox.write("loop.jsonl", LOOP.replace(r#""Likes tea""#, r#""Likes tea","uses":null,"about":null"#));
    for source in [&[][..], &["--db", "loop.jsonl"]] {
        let run = |words: &[&str], code| sandbox.json(&[&["halo"], words, source].concat(), code);
        assert_eq!(ids(&run(&["list", "--search", "TEA"], 0)), ["e1", "e2", "e4"]);
        assert_eq!(ids(&run(&["list", "demo", "--search", "schedule nine"], 0)), ["e7"]);
        assert_eq!(ids(&run(&["list", "--kind", "act,recall", "--until", "2026-11-03"], 0)), ["e3", "e4"]);
        assert!(ids(&run(&["list", "--last", "0"], 0)).is_empty());
        let page = run(&["list", "demo", "--session", " day-two ", "--last", "3"], 0);
        assert_eq!((ids(&page), &page["more_before"]), (vec!["e5", "e6", "e7"], &"e5".into()));
        let page = run(&["list", "demo", "--session", "day-two", "--last", "3", "--before", "e5"], 0);
        assert_eq!((ids(&page), &page["more_before"]), (vec!["e3", "e4"], &Value::Null));

        assert_eq!(run(&["report", "--min-level", "5"], 0)["level"], 5);
        assert_eq!(
            run(&["report", "--since", "12h", "--now", "2026-11-03T12:00:00Z", "--min-level", "L1"], 1)["level"],
            0
        );
        assert_eq!(run(&["report", "--session", "day-two", "--context"], 0)["level"], 4);
        let compared = run(&["compare", "--split", "2026-11-02"], 0);
        assert_eq!(compared["conditions"]["L3"], json!([false, true]));
    }
}

#[test]
fn a_retraction_is_sealed_once_and_lowers_the_level() {
    let sandbox = with_loop();
    let first = sandbox.json(&["halo", "retract", "e7", "--reason", "the user did it"], 0);
    assert_eq!(sandbox.json(&["halo", "retract", "e7"], 0)["id"], first["id"]);
    assert_eq!(sandbox.json(&["halo", "report"], 0)["level"], 3);
    let link = ["halo", "log", "--agent", "demo", "--kind", "recall", "--summary", "x", "--uses", "e7"];
    assert!(sandbox.run(&link).error_line(2).contains("e7 was retracted"));
    sandbox.run(&["reindex"]).expect(0);
    sandbox.run(&["checkpoint"]).expect(0);
    sandbox.run(&["verify"]).expect(0);

    let (listing, other) = (sandbox.json(&["halo", "list", "--all"], 0).to_string(), Sandbox::with_store("other"));
    other.pipe(&["import", "-"], listing).expect(0);
    assert_eq!(other.json(&["halo", "report"], 0), sandbox.json(&["halo", "report"], 0));
}

#[test]
fn explain_shows_summaries_and_cited_records() {
    let sandbox = with_loop();
    let record = sandbox.record(&["--peer", "kettle", "--now", "2026-11-03T09:01:00Z"]);
    let act = ["halo", "log", "--agent", "demo", "--kind", "observe", "--summary", "boiled", "--uses", "e8"];
    let act = [&act[..], &["--cites", &record[..8], "--once", "k", "--now", "2026-11-03T09:02:00Z"]].concat();
    assert_eq!([sandbox.run(&act).expect(0).stdout, sandbox.run(&act).expect(0).stdout], ["e9\n", "e9\n"]);
    let explained = ["AS", "chain", "MS"].map(|cell| sandbox.run(&["halo", "explain", cell]).expect(0).stdout);
    insta::assert_snapshot!(crate::support::steady(&explained.join("\n")));
}

#[test]
fn a_used_key_is_a_repeat_only_with_the_same_content() {
    let sandbox = Sandbox::with_store("node");
    let log = |flags: &[&str]| {
        let reply = sandbox.json(&[&["halo", "log", "--kind", "observe", "--once", "k"], flags].concat(), 0);
        (reply["id"].as_str().unwrap().to_owned(), reply["repeated"] == true, reply["key_reused"] == true)
    };
    let uses = [&["--summary", "a"][..], &["--summary", "b", "--uses", "e1"], &["--summary", "a", "--session", "s"]];
    assert_eq!(uses.map(log), [("e1".into(), false, false), ("e2".into(), false, true), ("e3".into(), false, true)]);
    // A retry stays a repeat after an event that it links to was retracted.
    sandbox.sh("$0 halo retract e1 && $0 checkpoint && $0 verify && $0 reindex");
    assert_eq!(uses.map(log), ["e1", "e2", "e3"].map(|id| (id.into(), true, false)));

    let line = r#"{"kind": "observe", "summary": "c", "once": "k"}"#;
    let ran = sandbox.pipe(&["halo", "log", "-"], format!("{line}\n{line}\n")).expect(0);
    assert!(ran.stdout == "e4\ne4\n" && ran.stderr.contains("key was reused"), "{ran:?}");

    let first = sandbox.json(&["halo", "list"], 0)["events"][0]["record"].take();
    sandbox.run(&["erase", first.as_str().unwrap()]).expect(0);
    assert_eq!(log(uses[0]), ("e1".into(), true, false));
}

#[test]
fn the_next_steps_command_runs_and_the_lists_are_aligned() {
    let sandbox = Sandbox::with_store("node");
    sandbox.says("halo log --agent a --kind observe --summary seen", 0);
    sandbox.says("halo log --agent helper --session mon --kind observe --summary asked", 0);
    while let Some(command) = sandbox.json(&["halo", "report", "helper"], 0)["next_step"]["command"].as_str() {
        let id = sandbox.says(command.strip_prefix("hindlog ").unwrap(), 0);
        assert!(!id.contains("e20"), "{command}");
    }
    assert_eq!(sandbox.json(&["halo", "report", "helper"], 0)["level"], 5);
    assert_eq!(sandbox.says("halo agents", 0), "a       1 event\nhelper  9 events\n");
    assert_eq!(
        sandbox.says("halo list --before e4", 0),
        "a:       e1  -        observe   seen\nhelper:  e2  mon      observe   asked\nhelper:  e3  SESSION  remember  TEXT\n"
    );
}
