//! `share`, and `verify` of a bundle.

use serde_json::{Value, json};

use crate::support::{Sandbox, fixture, steady};

/// A gateway with three calls: to provider-a, to provider-b, and to provider-a again.
fn gateway() -> (Sandbox, [String; 3]) {
    let node = Sandbox::with_store("gateway");
    let ids = [("a", 1), ("b", 2), ("a", 3)].map(|(peer, number)| {
        let call = format!(
            "--now 2027-01-04T12:00:00Z record --action chat --peer provider-{peer} --keep --input \"question-{number}\" \
             --output \"answer-{number}\" --agent secret-agent --label customer=secret-customer"
        );
        node.says(&call, 0).trim().to_owned()
    });
    (node, ids)
}

fn verify(node: &Sandbox, file: &str, code: i32) -> Value {
    node.json(&["verify", file, "--key", &node.key()], code)
}

fn each(report: &Value, member: &str) -> Value {
    report["contents"].as_array().unwrap().iter().map(|record| record[member].clone()).collect()
}

fn disclosures(node: &Sandbox) -> usize {
    node.json(&["list", "--all", "--type", "disclosure"], 0)["records"].as_array().unwrap().len()
}

#[test]
fn one_file_proves_what_was_sent_to_one_provider_and_shows_nothing_else() {
    let (node, ids) = gateway();
    let said = node.says("share --peer provider-a --reveal input,peer -o sent.json", 0);
    let checked = node.says(&format!("verify sent.json --key {}", node.key()), 0);
    let filters = vec![(r"signed at \S+", "signed at <time>")];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(steady(&(said + &checked))) });

    let report = verify(&node, "sent.json", 0);
    assert_eq!(each(&report, "id"), json!([ids[0], ids[2]]));
    assert_eq!(each(&report, "input"), json!(["question-1", "question-3"]));
    let text = node.read("sent.json");
    for hidden in ["provider-b", "question-2", "answer-", "secret"] {
        assert!(!text.contains(hidden), "{hidden}");
    }
    assert_eq!(disclosures(&node), 1);

    let stranger = Sandbox::stranger();
    stranger.write("sent.json", &text);
    assert_eq!(stranger.json(&["verify", "sent.json"], 3)["verdict"], "INCOMPLETE");
    stranger.run(&["verify", "sent.json", "--key", &Sandbox::with_store("other").key()]).expect(1);
}

#[test]
fn nothing_is_revealed_by_default_and_a_selection_takes_no_private_record() {
    let (node, ids) = gateway();
    node.says(&format!("verdict record --about provider-a={} --ruling contradicted", ids[0]), 0);
    let shared = node.json(&["share", "--since", "2020-01-01", "-o", "all.json"], 0);
    let report = verify(&node, "all.json", 0);
    assert_eq!((each(&report, "id"), &report["bundle_digest"]), (json!(ids), &shared["bundle_digest"]));
    assert!(["provider-", "question-", "answer-"].iter().all(|hidden| !node.read("all.json").contains(hidden)));
    // The disclosure's own record does not tell a reader of the log which records were shared together.
    let sealed = node.json(&["show", shared["id"].as_str().unwrap()], 0);
    assert!(!sealed["record"].to_string().contains(&ids[1]) && sealed["private"].to_string().contains(&ids[1]));
}

#[test]
fn a_refusal_or_a_dry_run_seals_and_writes_nothing() {
    let (node, _) = gateway();
    assert!(node.says("share --peer provider-a --reveal peer --dry-run -o out", 0).contains("1 peer (provider-a)"));
    node.says("share -o out", 2);
    node.says("share --action other -o out", 1);
    node.says("share --action chat --reveal labels -o out", 2);
    node.says("share --action chat -o new/", 2);
    node.says(&format!("share --action chat -o {}", "n".repeat(300)), 2);
    assert!(disclosures(&node) == 0 && !node.path("out").exists());
}

#[test]
fn an_edit_fails_at_its_position() {
    let (node, _) = gateway();
    node.says("share --peer provider-b --reveal input,output,peer -o good.json", 0);
    let text = node.read("good.json");
    let bundle: Value = serde_json::from_str(&text).unwrap();
    let proof = &bundle["completeness_certificate"]["memberships"][bundle["root"].as_str().unwrap()]["inclusion_proof"];
    let zeros = "0".repeat(64);
    for (old, new, code) in [
        ("answer-2", "answer-9", "disclosure_mismatch"),
        ("provider-b", "provider-a", "opening_invalid"),
        ("chat/2", "talk/2", "record_identity_invalid"),
        (proof["witness"][1].as_str().unwrap(), &zeros, "membership_proof_invalid"),
    ] {
        node.write("edited.json", text.replace(old, new));
        let report = verify(&node, "edited.json", 1);
        assert_eq!((&report["findings"][0]["code"], &report["findings"][0]["position"]), (&code.into(), &2.into()));
        assert!(!report["contents"].to_string().contains("answer-9") && each(&report, "peer") != json!(["provider-a"]));
    }
}

#[test]
fn an_unknown_selection_excuses_neither_a_false_proof_nor_an_unsigned_record() {
    let (node, ids) = gateway();
    node.says("share --peer provider-a -o good.json", 0);
    let mut unknown: Value = serde_json::from_str(&node.read("good.json")).unwrap();
    unknown["completeness"]["selection"] = "other".into();
    let check = |bundle: &Value, code| {
        node.write("edited.json", bundle.to_string());
        verify(&node, "edited.json", code)["findings"][0]["code"].clone()
    };
    check(&unknown, 3);

    let mut false_proof = unknown.clone();
    false_proof["completeness_certificate"]["memberships"][&ids[0]]["inclusion_proof"]["witness"][0] =
        "0".repeat(64).into();
    assert_eq!(check(&false_proof, 1), "membership_proof_invalid");

    unknown["records"][0].as_object_mut().unwrap().retain(|name, _| name != "signature" && name != "key_id");
    assert_eq!(check(&unknown, 1), "record_unvouched");
}

#[test]
fn a_period_with_pruned_records_is_pointed_out() {
    let (node, _) = gateway();
    for day in ["02-01", "03-01"] {
        node.says(&format!("--now 2027-{day}T12:00:00Z record --action chat"), 0);
    }
    node.says("--now 2027-04-01T12:00:00Z prune --before 2027-01-20", 0);
    let is_pointed_out = |since| {
        let dry_run = ["--now", "2027-04-02T00:00:00Z", "share", "--action", "chat", "--since", since, "--dry-run"];
        node.run(&dry_run).expect(0).stderr.contains("were pruned")
    };
    assert!(is_pointed_out("2027-01-01") && !is_pointed_out("2027-02-15"));
}

#[test]
fn a_payload_supplied_by_request_needs_to_match_only_one_of_its_attempts() {
    let node = Sandbox::with_store("gateway");
    for output in ["\"timeout\"", "42"] {
        node.record(&["--output", output, "--label", "request=r1"]);
    }
    node.write("given", r#"{"request": "r1", "output": 42}"#);
    node.says("share --label request=r1 --reveal output --payloads given -o out", 0);
    assert_eq!(each(&verify(&node, "out", 0), "output"), json!([null, 42]));
}

#[test]
fn text_that_a_browser_would_not_draw_is_spelled_out() {
    let node = Sandbox::with_store("gateway");
    let id = node.record(&["--keep", "--input", "\"hello\u{e0053}\""]);
    node.says(&format!("share {id} --reveal input -o sent.html"), 0);
    let said = node.says(&format!("verify sent.html --key {} --html checked.html", node.key()), 0);
    assert!(said.contains("what the page itself displays"));
    assert!(node.read("checked.html").contains(r"hello\u{e0053}"));
}

#[test]
fn payloads_that_were_not_kept_can_be_supplied_and_must_match() {
    let node = Sandbox::with_store("gateway");
    let line = r#"{"action": "chat", "input": {"t": 0.70}, "output": null, "labels": {"request": "r1"}}"#;
    node.pipe(&["record", "-"], line).expect(0);
    let second = node.record(&["--input", "\"hello\""]);
    let share = |code| {
        node.run(&["share", "--action", "chat", "--reveal", "input,output", "--payloads", "given", "-o", "out"])
            .expect(code)
    };
    node.says("share --action chat --reveal input -o out", 1);

    node.write("given", line.replace("0.70", "0.7"));
    assert!(share(1).stderr.contains("agent_input is not the one"));
    node.write("given", line);
    assert!(share(0).stderr.contains("withholding 1 payload"));
    node.write("given", format!("{line}\n{}", json!({ "record": &second[..12], "input": "hello" })));
    share(0);
    assert_eq!(each(&verify(&node, "out", 0), "input"), json!([{ "t": "0.70" }, "hello"]));
}

#[test]
fn a_block_brings_its_verdicts_and_the_judged_records() {
    let (node, ids) = gateway();
    node.says("rule set --after 1", 0);
    node.says(&format!("verdict record --about provider-b={} --ruling contradicted --note secret-note", ids[1]), 0);
    let block = node.json(&["why", "provider-b"], 0)["blocks"][0]["record"].as_str().unwrap().to_owned();

    node.says(&format!("share {block} -o closed.json"), 0);
    assert!(verify(&node, "closed.json", 0)["records"] == 3 && !node.read("closed.json").contains("provider-"));

    node.says(&format!("share {block} --reveal peer,output -o open.json"), 0);
    let shown = &verify(&node, "open.json", 0)["contents"];
    assert_eq!((&shown[0]["output"], &shown[2]["peer"]), (&"answer-2".into(), &"provider-b".into()));
    assert_eq!(shown[2]["choice"]["verdicts"][0]["judged"], json!([ids[1]]));
    let text = node.read("open.json");
    assert!(!text.contains("secret"));
    node.write("edited.json", text.replace("contradicted:provider-b", "corroborated"));
    verify(&node, "edited.json", 1);
}

#[test]
fn a_bundle_carries_its_witnesss_receipt() {
    let ((node, _), notary) = (gateway(), Sandbox::with_store("notary"));
    let witness = notary.listen(&["witness", "serve"]);
    node.run(&["witness", "add", &witness.url, "--key", &notary.key()]).expect(0);
    node.says("share --peer provider-a -o out", 0);
    let under = |key: &str, code| {
        node.json(&["verify", "out", "--key", &node.key(), "--witness", &format!("{}={key}", witness.url)], code)
    };
    assert_eq!(under(&notary.key(), 0)["witnessed_by"][0], witness.url);
    assert_eq!(under(&node.key(), 1)["verdict"], "INVALID");
}

#[test]
fn verify_reads_the_evidence_in_a_page_however_the_page_was_saved() {
    let node = Sandbox::with_store("gateway");
    let hostile = r#"</script><!--<script type="application/json" id="evidence">"#;
    let id = node.record(&["--keep", "--input", &json!(hostile).to_string()]);
    node.says(&format!("share {id} --reveal input -o page.HTML"), 0);
    let page = node.read("page.HTML");
    let utf16: Vec<u8> = format!("\u{feff}{page}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [page.clone().into_bytes(), format!("\r\n{}", page.replace('\n', "\r\n")).into_bytes(), utf16] {
        node.write("saved", saved);
        assert_eq!(each(&verify(&node, "saved", 0), "input"), json!([hostile]));
    }
    node.write("twice.html", page.repeat(2));
    assert!(node.run(&["verify", "twice.html"]).error_line(2).contains("two files"));

    node.says("verifier -o empty.html", 0);
    assert!(node.read("empty.html").len() < 1_000_000);
    assert!(node.run(&["verify", "empty.html"]).error_line(2).contains("holds no evidence"));
}

#[test]
fn the_released_implementations_bundles_and_links_verify_only_under_their_key() {
    let stranger = Sandbox::stranger();
    for (name, verdict) in [("whole-log.bundle.json", "VALID"), ("one-record.url", "INCOMPLETE")] {
        let file = fixture(&format!("evidence-bundle/peer-files/{name}"));
        let report = stranger.json(&["verify", &file], 3);
        assert_eq!(report["verdict"], verdict);
        stranger.run(&["verify", &file, "--key", report["signers"][0].as_str().unwrap()]).expect(0);
    }
}
