//! Evaluators' results, as `verdict record` reads them.

use crate::support::{Ran, Sandbox, input};

/// Gives `verdict record` this file, with RECORD replaced by a record of provider-a.
fn judge(file: &[u8]) -> (Ran, Sandbox) {
    let sandbox = Sandbox::with_store("node");
    let id = sandbox.record(&["--peer", "provider-a"]);
    let at = memchr::memmem::rfind(file, b"RECORD").unwrap();
    sandbox.write("results", [&file[..at], id.as_bytes(), &file[at + "RECORD".len()..]].concat());
    (sandbox.run(&["verdict", "record", "results"]), sandbox)
}

#[test]
fn json_lines_and_csv_give_one_contradiction() {
    let sample = |name| std::fs::read_to_string(input(name)).unwrap();
    for (file, warnings) in [
        (sample("results.csv"), &[][..]),
        (sample("results-pass-fail.jsonl"), &[]),
        (sample("results-extra-member.jsonl"), &["\"score\""]),
        ("\u{feff}Ruling; PEER ;Record;Model\r\n;;;\r\nFAIL;\"provider-a\";RECORD;\r\n".into(), &[]),
        ("peer\trecord\truling\tScore\rprovider-a\tRECORD\tfail\t\"a\nb\"".into(), &["\"score\""]),
        (
            "sep=;\r\nRecord;Ruling;Reason\r\nRECORD;FALSE;\"a; \"\"b\"\"\r\nfail\"\r\n".into(),
            &["line 2: this is the header"],
        ),
        (r#"{"Record": "RECORD", "RULING": false, "peer": NaN, "note": {"score": 0.5}}"#.into(), &[]),
        ("Monday,,\n\npeer,record,ruling\nprovider-a,RECORD,fail\n".into(), &["line 3: this is the header"]),
    ] {
        let (ran, sandbox) = judge(file.as_bytes());
        let said = ran.expect(0).stderr;
        assert_eq!((sandbox.contradicted("provider-a"), said.lines().count()), (1.into(), warnings.len()), "{file}");
        assert!(warnings.iter().all(|warning| said.contains(warning)), "{said}");
    }
}

#[test]
fn a_pass_corroborates() {
    let (ran, _) = judge(b"peer,record,ruling\nprovider-a,RECORD,Pass\n");
    assert!(ran.expect(0).stdout.contains("corroborated: counted"));
}

#[test]
fn a_table_that_cannot_be_read_seals_nothing_and_names_the_cause() {
    for (file, cause) in [
        (&b"provider-a,RECORD,fail\n"[..], "header that names two or more of the columns record, "),
        (b"peer,record,ruling,Ruling\nprovider-a,RECORD,fail,pass\n", "\"ruling\" twice"),
        (b"peer,record,ruling\r\nprovider-a,RECORD,fail\r\ncaf\xe9,x,y\r\n", "line 3: column 1 is not UTF-8"),
        (b"peer,record,ruling\nprovider-a,RECORD,fail,pass\n", "line 2: column 4 has a value and no header"),
        (b"peer,record,ruling\nprovider-a,RECORD,\n", "line 2: the member `ruling` is missing"),
    ] {
        let (ran, sandbox) = judge(file);
        let error = ran.error_line(2);
        assert!(error.contains(cause), "{error}");
        assert_eq!(sandbox.json(&["status"], 0)["records"], 1);
    }
}

#[test]
fn a_quote_that_is_never_closed_does_not_swallow_later_rows() {
    let sandbox = Sandbox::with_store("node");
    let row = |note| format!("provider-a,{},fail,{note}\n", sandbox.record(&["--peer", "provider-a"]));
    for last in ["fine", "\"cut off too"] {
        sandbox
            .write("results", ["peer,record,ruling,note\n".into(), row("\"cut off"), row("fine"), row(last)].concat());
        let error = sandbox.run(&["verdict", "record", "results"]).error_line(2);
        assert!(error.contains("line 2: the quote that opens cell 4"), "{error}");
    }
}

#[test]
fn a_markdown_fence_around_a_table_is_named() {
    let (ran, _) = judge(b"```csv\npeer,record,ruling\nprovider-a,RECORD,fail\n```\n");
    assert!(ran.error_line(2).contains("line 4: expected a row, and found a Markdown fence"));
}

#[test]
fn a_file_compares_two_providers_and_takes_their_names_from_the_records() {
    let node = Sandbox::with_store("node");
    let [a, b, c, nobodys] = [&["--peer", "a"][..], &["--peer", "b"], &["--peer", "c"], &[]].map(|by| node.record(by));
    node.write("pairs.csv", format!("record_a,record_b,ruling\n{a},{b},contradicted:B\n{a},{c},Not comparable\n"));
    assert_eq!(node.run(&["verdict", "record", "pairs.csv"]).expect(0).stderr, "");
    let counts = node.json(&["counts"], 0)["peers"].take();
    for (peer, bucket) in
        [("a", "corroborated"), ("b", "contradicted"), ("a", "not_comparable"), ("c", "not_comparable")]
    {
        assert_eq!(counts[peer][bucket]["count"], 1, "{counts}");
    }
    for (file, cause) in [
        (format!("record,record_b,ruling\n{b},{c},fail\n"), "a peer that is judged"),
        (format!("record,peer_b,ruling\n{b},c,pass\n"), "`record_b`"),
        (format!("record,ruling\n{nobodys},pass\n"), "must name the peer"),
    ] {
        node.write("bad.csv", file);
        let error = node.run(&["verdict", "record", "bad.csv"]).error_line(2);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_note_and_a_grader_are_private_and_the_note_can_be_erased() {
    let node = Sandbox::with_store("node");
    let taken = node.judge("a", "fail", &["--note", "Ada's card \u{1b}[31mis wrong", "--grader", "night-shift"]);
    let id = taken["id"].as_str().unwrap();
    let shown = node.says(&format!("show {id}"), 0);
    assert!(shown.contains("Ada's card") && shown.contains("night-shift") && !shown.contains('\u{1b}'), "{shown}");
    let export = node.says("export", 0);
    assert!(export.contains("note_digest") && !export.contains("Ada") && !export.contains("night-shift"));

    node.says(&format!("erase {}", taken["verdict_capsule_id"].as_str().unwrap()), 0);
    let verdict = node.json(&["show", id], 0)["verdict"].take();
    assert!(verdict["note"].is_null() && verdict["not_counted"].is_null() && verdict["grader"] == "night-shift");
    assert!(!node.store_holds("Ada's card"));
    node.sh("$0 verify && $0 reindex");
    assert_eq!(node.contradicted("a"), 1);
}
