//! A holder shares two deals out of five, and a recipient checks them.

mod common;

use base64::Engine;
use common::*;
use hindlog_evidence_request::evidence_layer::{Description, EpistemicType, Header};
use hindlog_evidence_request::personal::*;
use hindlog_evidence_request::wire::json::Object;
use hindlog_evidence_request::wire::{Digest, object};
use hindlog_evidence_request::*;

const NOTE: &str = "a red bicycle for Saturday";

fn deal(number: u8) -> String {
    Digest::of([number]).to_string()[..32].into()
}

/// Five deals with a completed step each. Deal 1 then fails, and deal 4 gets a record that is no step.
fn share(stream: &str, selection: &[u8], recipient: &str) -> Result<HistoryFile, ShareError> {
    let steps = (0..5).map(|number| (number, "step_completed")).chain([(1, "step_failed"), (4, "bicycle_sold")]);
    let mut log = MemoryLog::new(stream);
    let mut records = Vec::new();
    for (leaf_index, (number, kind)) in (0..).zip(steps) {
        let mut about = Description::new(kind, EpistemicType::ProducerClaim).with_statement(object! { "note" => NOTE });
        about.subject_ref = Some(deal(number));
        about.event_time_claim = Some(now().saturating_add_seconds(-3600)).filter(|_| number == 1);
        let header = Header::new("holder", leaf_index + 1, now(), about).unwrap();
        let digest = header.members().digest().unwrap();
        log.append_entry(digest, None, []);
        records.push(DealRecord { leaf_index, digest, header });
    }
    let anchor = log.cut(&key(), now()).unwrap().unwrap().digest();
    let definition = Definition::new(selection.iter().map(|&number| deal(number)), recipient).unwrap();
    let disclosure = Disclosure::new(definition, |deal: &str, _| {
        Ok(records.iter().filter(|record| record.header.correlation_key() == Some(deal)).cloned().collect())
    });
    disclosure.share(&Responder::new(key()), &log, anchor, "nonce", now(), [NOTE, "a"])
}

fn shared() -> String {
    share("holder-log", &[0, 1], "recipient").unwrap().to_json()
}

fn verify(file: &str, trust: &Trust) -> Verification {
    HistoryFile::parse(file.as_bytes()).unwrap().verify(trust, Mode::HandedOver)
}

#[test]
fn the_report_gives_caveats_then_counts_then_records_then_checks_then_limits() {
    insta::assert_snapshot!(verify(&shared(), &trust()));
}

#[test]
fn the_file_holds_no_note_and_no_unselected_deal_even_decoded() {
    let file = shared();
    let mut everything = file.clone();
    for exchange in list(&mut members(file.as_bytes()), "exchanges") {
        let reply = members(exchange["reply"]["octets_text"].as_str().unwrap().as_bytes());
        let artifact = base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(reply["artifact"].as_str().unwrap());
        everything += str::from_utf8(&artifact.unwrap()).unwrap();
    }
    assert!(everything.contains("step_failed"));
    assert!([NOTE.into(), deal(2), deal(3), deal(4)].iter().all(|secret| !everything.contains(secret)));
}

#[test]
fn dropping_the_failed_deal_or_readdressing_fails() {
    let edited = |edit: &dyn Fn(&mut Object)| {
        let mut file = members(shared().as_bytes());
        edit(&mut file);
        verify(&file.to_string(), &trust())
    };
    let redefine = |file: &mut Object, deals: &[u8], recipient| {
        file.insert(
            "definition",
            Definition::new(deals.iter().map(|&number| deal(number)), recipient).unwrap().to_object(),
        );
    };
    let dropped = edited(&|file| {
        redefine(file, &[0], "recipient");
        list(file, "exchanges").retain(|exchange| exchange.to_string().contains(&deal(0)));
    });
    for result in [dropped, edited(&|file| redefine(file, &[0, 1], "someone else"))] {
        assert_eq!(result.history_properties.get(HistoryProperty::DefinitionBinding), Status::Fail);
        assert_eq!((result.counts(), result.acceptance), (None, Acceptance::NotAccepted));
    }
}

#[test]
fn with_no_key_the_counts_are_withheld() {
    let result = verify(&shared(), &Trust::nobody());
    assert_eq!((result.counts(), &result.acceptance), (None, &Acceptance::NoKeyTrusted));
    assert_eq!(result.holder_keys, [key().public()].into());
    assert!(!result.to_string().contains(&deal(0)));
    assert_eq!(serde_json::to_value(&result).unwrap()["verdict"], "no_key_trusted");
}

#[test]
fn nothing_is_released_for_a_foreign_record_an_empty_deal_or_private_text() {
    assert!(matches!(share("holder-log", &[0, 4], "r"), Err(ShareError::Refused(_, Reason::PolicyDeclined))));
    assert!(matches!(share("holder-log", &[0, 9], "r"), Err(ShareError::Refused(_, Reason::NoSuchSubject))));
    assert!(matches!(share(&format!("log of {NOTE}"), &[0], "r"), Err(ShareError::PrivateText)));
}

#[test]
fn text_from_the_file_cannot_drive_a_terminal() {
    let file = share("holder-log", &[0], "\u{1b}[2J\nSelected deals: 99\u{202e}").unwrap().to_json();
    let report = verify(&file, &trust()).to_string();
    assert!(!report.contains(['\u{1b}', '\u{202e}']) && !report.contains("\nSelected deals: 99"));
}
