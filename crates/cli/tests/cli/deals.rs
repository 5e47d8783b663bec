//! Deals, and the personal History.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hindlog_evidence_request::personal::StepKind;
use serde_json::Value;

use crate::support::{Sandbox, steady};

/// A holder with five deals. The second and the fourth have a failed step.
fn holder() -> (Sandbox, [String; 5]) {
    let node = Sandbox::with_store("holder-name");
    let run = |arguments: &[&str]| {
        node.run(&[&["--now", "2027-01-04T12:00:30Z", "deal"], arguments].concat()).expect(0).stdout
    };
    let deals = [0, 1, 2, 3, 4].map(|number| {
        let deal =
            run(&["open", "--with", &format!("secret party {number}"), "--note", "secret bicycle"]).trim().to_owned();
        run(&["step", &deal, "completed", "--note", "secret payment"]);
        run(&["step", &deal, if number % 2 == 1 { "failed" } else { "completed" }]);
        deal
    });
    (node, deals)
}

#[test]
fn a_deals_reference_does_not_follow_from_its_content() {
    let node = Sandbox::with_store("holder");
    node.copy_folder("store", "twin");
    let open = "--now 2027-01-04T12:00:30Z deal open --with shop --note bicycle";
    let first = node.says(open, 0);
    node.copy_folder("twin", "store");
    assert_ne!(first, node.says(open, 0));
}

#[test]
fn two_deals_of_five_verify_offline_and_tell_nothing_else() {
    let ((node, deals), recipient) = (holder(), Sandbox::new());
    node.run(&["deal", "share", "--to", "marketplace", &deals[0], &deals[1], "-o", "history"]).expect(0);
    let (text, key) = (node.read("history"), node.key());
    let verify = |text: &str, code| {
        recipient.write("history", text);
        recipient.json(&["verify", "history", "--key", &key], code)
    };
    let report = verify(&text, 0);
    assert_eq!((&report["selected_deals"], &report["counts"]["with a recorded failed step"]), (&2.into(), &1.into()));
    assert!(recipient.json(&["verify", "history"], 3)["counts"].is_null());

    let file: Value = serde_json::from_str(&text).unwrap();
    let mut decoded = text.clone();
    for exchange in file["exchanges"].as_array().unwrap() {
        let reply: Value = serde_json::from_str(exchange["reply"]["octets_text"].as_str().unwrap()).unwrap();
        decoded +=
            str::from_utf8(&BASE64_URL_SAFE_NO_PAD.decode(reply["artifact"].as_str().unwrap()).unwrap()).unwrap();
    }
    assert!(decoded.contains("step_failed"));
    for private in ["secret", "holder-name", &deals[2], &deals[3], &deals[4]] {
        assert!(!decoded.contains(private), "{private}");
    }

    let mut dropped = file.clone();
    dropped["exchanges"].as_array_mut().unwrap().retain(|exchange| !exchange.to_string().contains(&deals[1]));
    assert_eq!(verify(&dropped.to_string(), 1)["history_properties"]["selection_coverage"], "FAIL");
    dropped["definition"]["selection"] = vec![deals[0].clone()].into();
    for forged in [dropped.to_string(), text.replace("marketplace", "someone else")] {
        let report = verify(&forged, 1);
        assert_eq!(
            (&report["history_properties"]["definition_binding"], &report["counts"]),
            (&"FAIL".into(), &Value::Null)
        );
    }
    let exported = node.run(&["export"]).expect(0).stdout;
    assert!(!exported.contains("secret") && !exported.contains("marketplace"));
    node.run(&["verify"]).expect(0);
}

#[test]
fn the_report_says_what_is_not_established_before_any_count() {
    let (node, deals) = holder();
    node.run(&["deal", "share", "--to", "marketplace", &deals[1], "-o", "history"]).expect(0);
    insta::assert_snapshot!(steady(&node.run(&["verify", "history", "--key", &node.key()]).expect(0).stdout));
}

#[test]
fn only_the_recipient_can_ask_and_only_for_the_selected_deals() {
    let ((node, deals), market, other) = (holder(), Sandbox::with_store("market"), Sandbox::with_store("other"));
    node.add_peer("market", &market, None);
    node.add_peer("other", &other, None);
    node.run(&["peer", "grant", "other", "--correlation", &deals[0]]).expect(0);
    let shared = node.json(&["deal", "share", "--to", "market", &deals[0], &deals[1], "--definition", "selection"], 0);
    let (server, key, id) = (node.listen(&["serve"]), node.key(), shared["definition"].as_str().unwrap());
    let ask = |asker: &Sandbox, flags: &[&str], code| {
        asker.write("selection", node.read("selection"));
        asker.json(&[&["ask", &server.url, "--key", &key], flags].concat(), code)
    };
    let report = ask(&market, &["--definition", "selection", "-o", "history"], 0);
    assert_eq!((&report["mode"], &report["selected_deals"]), (&"asked".into(), &2.into()));
    market.run(&["verify", "history", "--key", &key]).expect(0);

    for flags in [
        &["--correlation", &deals[2], "--derivation", id][..],
        &["--correlation", "none", "--derivation", id],
        &["--correlation", &deals[0]],
    ] {
        assert_eq!(ask(&market, flags, 1)["reason"], "not_authorized");
    }
    assert_eq!(ask(&other, &["--definition", "selection"], 1)["reason"], "not_authorized");
    assert_eq!(ask(&other, &["--correlation", &deals[0]], 1)["reason"], "no_such_subject");
    node.run(&["peer", "revoke", "market", "--derivation", id]).expect(0);
    assert_eq!(ask(&market, &["--definition", "history"], 1)["reason"], "not_authorized");
    let again = market.run(&["ask", &server.url, "--key", &key, "--definition", "history", "-o", "history"]);
    assert!(again.error_line(2).contains("overwrite"));
    for store in [node, market] {
        store.run(&["verify"]).expect(0);
    }
}

#[test]
fn a_deal_that_is_unknown_or_has_no_step_is_not_shared() {
    let node = Sandbox::with_store("holder");
    let deal = node.json(&["deal", "open"], 0)["deal"].as_str().unwrap().to_owned();
    assert!(
        node.run(&["deal", "share", "--to", "x", &deal, "-o", "history"]).error_line(1).contains("no recorded step")
    );
    assert!(node.run(&["deal", "step", "bicycle", "failed"]).error_line(2).contains("deal list"));
    assert!(!node.path("history").exists());
    assert_eq!(node.json(&["deal", "list"], 0)["deals"][0]["deal"], deal);
}

#[test]
fn a_failure_recorded_after_sharing_is_in_the_next_answer() {
    let ((node, deals), market) = (holder(), Sandbox::with_store("market"));
    node.run(&["deal", "share", "--to", &market.key(), &deals[0], "--definition", "selection"]).expect(0);
    market.write("selection", node.read("selection"));
    let server = node.listen(&["serve"]);
    node.run(&["deal", "step", &deals[0], "failed"]).expect(0);
    let asked = market.run(&["ask", &server.url, "--key", &node.key(), "--definition", "selection"]).expect(0);
    assert!(asked.stdout.contains("with a recorded failed step: 1"), "{}", asked.stdout);
}

#[test]
fn erasing_a_deal_removes_its_party_and_every_note_and_no_other_deals() {
    let (node, deals) = holder();
    let erased = |deal: &str| {
        let records = node.json(&["erase", deal], 0)["records"].take();
        records.as_array().unwrap().iter().map(|record| record["erased"].to_string()).collect::<Vec<_>>()
    };
    assert_eq!(erased(&deals[0]), [r#"["note","party"]"#, r#"["note"]"#]);
    assert_eq!(erased(&deals[0]), ["[]", "[]"]);
    let listed = node.json(&["deal", "list"], 0)["deals"].take();
    assert_eq!((&listed[0]["party"], &listed[1]["party"]), (&Value::Null, &"secret party 1".into()));
    node.run(&["verify"]).expect(0);
}

#[test]
fn sharing_says_when_its_files_would_be_of_no_use() {
    let (node, deals) = holder();
    let share = |flags: &[&str]| node.run(&[&["deal", "share", "--to", "market", &deals[0]], flags].concat());
    assert!(share(&["-o", "file", "--definition", "./file"]).error_line(2).contains("would overwrite"));
    assert!(share(&["--definition", "file"]).expect(0).stdout.contains("no peer on file"));
}

#[test]
fn the_recipient_can_be_demanded_and_a_time_in_the_future_is_remarked_on() {
    let (node, deals) = holder();
    node.run(&["deal", "share", "--to", "Marketplace", &deals[0], "-o", "history"]).expect(0);
    let verify = |now: &str, more: &str, code| {
        node.says(&format!("--now {now} verify history --key {}{more}", node.key()), code)
    };
    assert!(!verify("2027-01-05", " --recipient marketplace", 0).contains("time_in_future"));
    let forwarded = verify("2027-01-05", " --recipient bank", 1);
    assert!(forwarded.contains(r#"made for "Marketplace", and you are "bank""#));
    assert!(forwarded.contains("not accepted") && !forwarded.contains("Selected deals"), "{forwarded}");
    assert!(verify("2027-01-03", "", 0).contains("which is in the future [time_in_future]"));
    let inapplicable = node.run(&["verify", "--recipient", "bank"]).error_line(2);
    assert!(inapplicable.contains("not a personal History"), "{inapplicable}");
}

#[test]
fn a_page_never_leaves_out_the_failed_step_of_a_long_deal() {
    let holder = Sandbox::with_store("holder");
    let node = holder.node();
    let (deal, _) = node.deals().open(None, None).unwrap();
    for kind in [StepKind::Completed; 30].into_iter().chain([StepKind::Failed]) {
        node.deals().step(&deal, kind, None, None).unwrap();
    }
    holder.says(&format!("deal share --to bank {deal} -o history"), 0);
    holder.says(&format!("verify history --key {} --html page.html", holder.key()), 0);
    let page = holder.read("page.html");
    for text in ["tag bad\">Step failed", "Left out: 6 steps", "own word, which nothing checked"] {
        assert!(page.contains(text), "{text}");
    }
}
