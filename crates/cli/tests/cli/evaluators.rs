//! `verdict record` on the files of promptfoo and Inspect, and on files that name records by their `request` label.

use serde_json::Value;

use crate::support::{Sandbox, input, input_text};

/// A gateway that has served these requests, each by this peer.
fn gateway(served: &[(&str, &str)]) -> Sandbox {
    let node = Sandbox::with_store("gateway");
    for (request, peer) in served {
        node.record(&["--peer", peer, "--label", &format!("request={request}")]);
    }
    node
}

/// Each verdict that the command printed, as `PEER RULING GRADER: NOTE`, sorted.
fn verdicts(printed: &str) -> Vec<String> {
    let brief = |line| {
        let taken: Value = serde_json::from_str(line).unwrap();
        let [peer, ruling, grader, note] =
            [&taken["judged"][0]["peer"], &taken["ruling"], &taken["grader"], &taken["note"]]
                .map(|text| text.as_str().unwrap_or("-"));
        format!("{peer} {} {grader}: {note}", ruling.split(':').next().unwrap())
    };
    let mut verdicts = Vec::from_iter(printed.lines().map(brief));
    verdicts.sort();
    verdicts
}

#[test]
fn each_graded_result_becomes_a_verdict_and_no_outage_does() {
    let inspect = [
        "a corroborated inspect: model_graded_qa gave C: That is right. GRADE: C",
        "b contradicted inspect: model_graded_qa gave I: 6 x 7 is not 41. GRADE: I",
    ];
    let promptfoo = ["a corroborated promptfoo: The answer is right", "b contradicted promptfoo: 6 x 7 is not 41"];
    let compared = [
        "provider-a corroborated promptfoo: Assertion passed",
        "provider-b contradicted promptfoo: Expected output \"41\" to equal \"42\"",
    ];
    for (file, expected, left_out) in [
        ("promptfoo.json", &promptfoo[..], None),
        ("promptfoo-two-providers.jsonl", &compared, Some("line ")),
        ("promptfoo-grader-down.jsonl", &[], Some("line 1")),
        ("inspect.json", &inspect, Some("sample \"r3\"")),
        ("inspect.eval", &inspect, Some("sample \"r3\"")),
    ] {
        let node = gateway(&[("r1", "a"), ("r2", "b"), ("r3", "provider-a"), ("r3", "provider-b")]);
        let path = input(&format!("evaluators/{file}"));
        let from_file = node.run(&["--json", "verdict", "record", &path]);
        let again = node.pipe(&["--json", "verdict", "record", "-"], std::fs::read(&path).unwrap());
        assert_eq!(again.stdout.matches("\"repeated\":true").count(), expected.len());
        for ran in [from_file.expect(0), again.expect(0)] {
            assert_eq!(verdicts(&ran.stdout), expected, "{file}");
            assert_eq!(ran.stderr.lines().count(), usize::from(left_out.is_some()), "{}", ran.stderr);
            assert!(left_out.is_none_or(|place| ran.stderr.contains(place) && ran.stderr.contains("left out")));
        }
    }
}

#[test]
fn inspects_other_scores_are_read_and_an_unknown_scale_is_refused() {
    let mut log: Value = serde_json::from_str(&input_text("evaluators/inspect.json").replace("NaN", "null")).unwrap();
    let sample = log["samples"].as_array().unwrap().iter().find(|sample| sample["id"] == "r1").unwrap().clone();
    for (value, outcome) in [
        ("1.0", "corroborated"),
        ("false", "contradicted"),
        ("0.5", "inconclusive"),
        ("\"P\"", "inconclusive"),
        (r#"{"right": "I", "polite": "C"}"#, "contradicted"),
        ("4", "a number from 0 to 1"),
    ] {
        log["samples"] = vec![sample.clone()].into();
        log["samples"][0]["scores"]["model_graded_qa"]["value"] = serde_json::from_str(value).unwrap();
        let ran = gateway(&[("r1", "a")]).pipe(&["verdict", "record", "-"], log.to_string());
        assert!(ran.stdout.contains(outcome), "{value}: {ran:?}");
    }
}

#[test]
fn a_file_that_cannot_be_matched_with_the_log_seals_nothing_and_names_the_cause() {
    let read = |name: &str| std::fs::read(input(&format!("evaluators/{name}"))).unwrap();
    let archive = read("inspect.eval");
    for (file, cause) in [
        (read("promptfoo.json"), "result 2: no action has the label request=\"r2\""),
        (
            input_text("evaluators/promptfoo.json").replace("\"request\"", "\"other\"").into(),
            "result 1: the result names no",
        ),
        (read("promptfoo-two-providers.jsonl"), "no action of \"provider-b\" has the label request=\"r3\""),
        (read("promptfoo.csv"), "--output results.json"),
        (input_text("evaluators/inspect.json").replace("\"samples\"", "\"other\"").into(), "holds no result"),
        (archive[..archive.len() / 2].into(), "the ZIP archive cannot be read"),
    ] {
        let node = gateway(&[("r1", "a"), ("r3", "provider-a"), ("other", "provider-b")]);
        node.write("results", file);
        let error = node.run(&["verdict", "record", "results"]).expect(2).stderr;
        assert!(error.contains(cause), "{error}");
        assert_eq!(node.json(&["status"], 0)["records"], 3);
    }
}

#[test]
fn a_request_means_the_action_that_answered_it() {
    let node = gateway(&[("1001", "a"), ("both", "a"), ("both", "b")]);
    node.record(&["--peer", "b", "--label", "request=1001", "--status", "failed"]);
    node.record(&["--label", "request=1001"]);
    node.record(&["--label", "request=unserved"]);
    for (line, outcome) in [
        (r#"{"request": 1001, "ruling": "fail"}"#, "contradicted:a: counted"),
        (r#"{"request": "1001", "peer": "B", "ruling": "fail"}"#, "contradicted:b: counted"),
        (r#"{"request": "unserved", "peer": "c", "ruling": "fail"}"#, "contradicted:c: counted"),
        (r#"{"request": "both", "ruling": "fail"}"#, "several actions have the label"),
        (r#"{"request": "both", "peer": "c", "ruling": "fail"}"#, "no action of \"c\""),
        (r#"{"request": "both", "peer_a": "a", "peer_b": "b", "ruling": "fail:b"}"#, "contradicted:b: counted"),
    ] {
        let said = node.pipe(&["verdict", "record", "-"], line).stdout;
        assert!(said.contains(outcome), "{line}: {said}");
    }
}

#[test]
fn a_quote_that_is_never_closed_does_not_swallow_later_requests() {
    let node = gateway(&[("r1", "a"), ("r2", "a")]);
    node.write("results.csv", "request,ruling,note\nr1,pass,\"cut off\nr2,fail,wrong\n");
    assert!(node.run(&["verdict", "record", "results.csv"]).error_line(2).contains("the quote that opens cell 3"));
}

#[test]
fn the_results_of_two_providers_for_one_answer_are_refused() {
    let node = gateway(&[("r3", "someone")]);
    let error = node.run(&["verdict", "record", &input("evaluators/promptfoo-two-providers.jsonl")]).expect(2).stderr;
    assert!(error.contains("both have a result for one answer, which \"someone\" gave"), "{error}");
    assert_eq!(node.json(&["status"], 0)["records"], 1);
}
