//! `judge`.

use std::io::BufRead;

use serde_json::{Value, json};

use crate::judging::outcomes;
use crate::support::{Ran, Sandbox};

/// Adds a ruling to each line that it is given: `fail` for the answer 41, and otherwise `pass`.
const GRADE: &str =
    r#"tee given | sed -e '/"output":"41"/s/^{/{"ruling":"fail","note":"not 41",/;t' -e 's/^{/{"ruling":"pass",/'"#;

/// A gateway whose peer `busy` answered 20 requests rightly, and whose peer `bad` answered 3 wrongly.
fn gateway() -> Sandbox {
    let node = Sandbox::with_store("gateway");
    let line = |peer, output, keep| {
        format!(
            "{}\n",
            json!({ "action": "chat", "peer": peer, "model": "m", "input": "6 x 7?", "output": output, "keep": keep })
        )
    };
    let lines = line("bad", "41", true).repeat(3) + &line("busy", "42", true).repeat(20) + &line("bad", "41", false);
    node.pipe(&["record", "-"], lines).expect(0);
    node
}

fn judge(node: &Sandbox, script: &str, flags: &[&str]) -> Ran {
    node.write("grade.sh", script);
    node.run(&[&["--json", "judge", "--with", "sh grade.sh"], flags].concat())
}

fn result(ran: Ran, code: i32) -> Value {
    serde_json::from_str(&ran.expect(code).stdout).unwrap()
}

fn records_of_type(node: &Sandbox, record_type: &str) -> usize {
    node.json(&["list", "--all", "--type", record_type], 0)["records"].as_array().unwrap().len()
}

#[test]
fn each_peer_gives_the_same_number_of_unjudged_records_and_the_rule_runs() {
    let node = gateway();
    node.says("rule set --after 3 --per-referee 3", 0);
    let first = judge(&node, GRADE, &["--per-peer", "2"]);
    assert_eq!(first.stderr, "");
    assert_eq!(result(first, 0)["sampled"], json!({ "bad": 2, "busy": 2 }));
    let given: Value = serde_json::from_str(node.read("given").lines().next().unwrap()).unwrap();
    let expected = json!({ "record": given["record"], "peer": "bad", "action": "chat", "model": "m", "input": "6 x 7?", "output": "41" });
    assert_eq!(given, expected);

    let second = result(judge(&node, GRADE, &["--per-peer", "2"]), 0);
    assert_eq!(second["sampled"], json!({ "bad": 1, "busy": 2 }));
    assert_eq!(
        (&second["verdicts"][0]["note"], &second["verdicts"][0]["grader"]),
        (&json!("not 41"), &json!("grade.sh"))
    );
    assert_eq!(outcomes(&second["verdicts"][2]), ["blocked"]);

    // A mended grader judges the same records again, also under its old name.
    node.says("verdict retract --grader grade.sh --reason x", 0);
    assert_eq!(result(judge(&node, GRADE, &["--per-peer", "99"]), 0)["sampled"], json!({ "bad": 3, "busy": 20 }));
    assert_eq!((node.contradicted("bad"), records_of_type(&node, "verdict_ask")), (3.into(), 23));
    assert!(node.run(&["judge", "--with", "false"]).expect(0).stdout.contains("Nothing to judge"));
    node.says("verify", 0);
}

#[test]
fn a_program_that_fails_hangs_or_strays_yields_no_verdict_and_the_asks_stay() {
    let node = gateway();
    let unsampled = node.record(&["--peer", "busy"]);
    for (script, cause) in [
        (format!("{GRADE}; echo 'no credit left' >&2; exit 3"), "no credit left (exit status: 3)"),
        (format!("{GRADE}; sleep 600"), "it printed nothing for 1s"),
        (format!("{GRADE}; echo Done"), "line 24: not JSON"),
        (format!("{GRADE} | sed s/pass/good/"), "\"good\" is not"),
        (format!("{GRADE} | sed p"), "line 2: it rules on a record that it was not given, or on one for the second"),
        (format!(r#"echo '{{"record":"{unsampled}","ruling":"fail"}}'"#), "it was not given"),
        (r#"echo '{"ruling":"fail"}'"#.into(), "names no record"),
    ] {
        let error = judge(&node, &script, &["--per-peer", "20", "--timeout", "1"]).error_line(1);
        assert!(error.contains("no verdict was sealed") && error.contains(cause), "{error}");
    }
    assert!(node.run(&["judge", "--with", "./missing"]).error_line(1).contains("./missing failed"));
    assert_eq!(["verdict_ask", "record_verdict_issued"].map(|name| records_of_type(&node, name)), [23, 0]);
}

#[test]
fn the_asks_are_sealed_before_the_program_runs_and_answers_may_be_fewer_or_in_order() {
    let node = gateway();
    let script = format!("{} list --type verdict_ask >asks; {GRADE} | head -n 1", env!("CARGO_BIN_EXE_hindlog"));
    let partial = result(judge(&node, &script, &["--per-peer", "1"]), 3);
    assert_eq!(node.read("asks").lines().filter(|line| line.contains("verdict_ask")).count(), 2);
    assert_eq!([&partial["verdicts"], &partial["unanswered"]].map(|list| list.as_array().unwrap().len()), [1, 1]);

    let script = r#"sed 's/.*"41".*/{"ruling":false}/;t;s/.*/{"ruling":true}/'"#;
    let in_order = result(judge(&node, script, &["--per-peer", "1", "--grader", "second"]), 0);
    assert_eq!((node.contradicted("bad"), node.contradicted("busy")), (2.into(), 0.into()));
    assert_eq!(in_order["verdicts"][1]["grader"], "second");
}

#[test]
fn a_selection_narrows_the_sample_and_failed_calls_are_left_out_unless_it_names_them() {
    let node = gateway();
    let flags = ["--peer", "down", "--keep", "--output-text", "503", "--status", "failed", "--label", "customer=acme"];
    node.record(&flags);
    for (selection, sampled) in [
        (&["--peer", "BUSY"][..], json!({ "busy": 1 })),
        (&["--model", "other"], json!({})),
        (&["--label", "customer=acme"], json!({ "down": 0 })),
        (&["--status", "failed"], json!({ "down": 1 })),
    ] {
        assert_eq!(result(judge(&node, GRADE, &[&["--per-peer", "1"], selection].concat()), 0)["sampled"], sampled);
    }
    assert!(judge(&node, GRADE, &["--peer", "nobody"]).error_line(2).contains("nobody"));
}

#[test]
fn the_program_does_not_outlive_the_command() {
    let node = gateway();
    node.sh("mkfifo alive");
    node.write("grade.sh", "exec 3>alive; echo started >&3; sleep 600");
    let mut judging = node.command(&["judge", "--with", "sh grade.sh"]).spawn().unwrap();
    let mut alive = std::io::BufReader::new(std::fs::File::open(node.path("alive")).unwrap()).lines();
    assert_eq!(alive.next().unwrap().unwrap(), "started");
    judging.kill().and_then(|()| judging.wait()).unwrap();
    // The pipe ends only once the script and its `sleep` are gone.
    assert!(alive.next().is_none());
}

#[test]
fn work_since_an_undo_is_sampled_first() {
    let node = gateway();
    node.sh("$0 block busy && $0 unblock busy");
    let fresh = node.record(&["--peer", "busy", "--keep", "--output-text", "42"]);
    let graded = result(judge(&node, GRADE, &["--peer", "busy", "--per-peer", "1"]), 0);
    assert_eq!(graded["verdicts"][0]["judged"][0]["record"], fresh);
}
