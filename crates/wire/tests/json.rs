//! Compares the strict reader and the canonical writer with independent implementations.

use hindlog_wire::json::{self, MAX_SAFE_INTEGER, NumberKind, Problem};
use hindlog_wire::object;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

/// Generates mostly the characters on which escaping and UTF-16 ordering are easy to get wrong.
fn text() -> impl Strategy<Value = String> {
    "[\\x00-\\x22a-c\\\\/\u{7f}\u{e9}\u{2028}\u{d7ff}\u{e000}\u{ff5e}\u{10000}\u{1f600}]{0,20}|[a\u{ffff}\u{10000}]{0,2}"
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 64, 8, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(8785), ..ProptestConfig::default() })]

    #[test]
    fn canonical_text_equals_another_implementations(value in value()) {
        let expected = serde_json_canonicalizer::to_string(&value).unwrap();
        for spelling in [value.to_string(), format!("{value:#}"), expected.clone()] {
            prop_assert_eq!(&json::parse(spelling.as_bytes()).unwrap().canonical().unwrap(), &expected);
        }
    }

    #[test]
    fn damaged_text_is_refused_unless_serde_json_reads_it(value in value(), at: prop::sample::Index, byte: u8) {
        let mut bytes = value.to_string().into_bytes();
        *at.get_mut(&mut bytes) = byte;
        let theirs = serde_json::from_slice::<Value>(&bytes);
        match json::parse(&bytes) {
            Ok(ours) if ours.canonical().is_ok() => prop_assert!(theirs.is_ok()),
            Ok(_) => prop_assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok()),
            Err(error) => prop_assert!(theirs.is_err() || matches!(error.problem, Problem::DuplicateName(_))),
        }
    }
}

#[test]
fn depth_128_is_the_limit() {
    let nested = |depth| json::parse(("[".repeat(depth) + &"]".repeat(depth)).as_bytes());
    assert!(nested(128).is_ok());
    assert_eq!(nested(129).unwrap_err().problem, Problem::TooDeep);
}

#[test]
fn names_are_compared_after_unescaping() {
    let error = json::parse(br#"[{"a":1,"\u0061":2}]"#).unwrap_err();
    assert_eq!(error.to_string(), "the member \"a\" appears twice in the object at byte 2");
}

#[test]
fn an_inexact_number_is_kept_as_written_and_named_by_its_path() {
    let value = json::parse(br#"{"a":[0,{"b":1.50}],"z":-9007199254740992}"#).unwrap();
    assert_eq!(value.to_string(), r#"{"a":[0,{"b":1.50}],"z":-9007199254740992}"#);
    let error = value.canonical().unwrap_err();
    assert_eq!((error.kind, error.path.as_str()), (NumberKind::Float, ".a[1].b"));
    assert_eq!(value["z"].canonical().unwrap_err().kind, NumberKind::UnsafeInteger);
}

#[test]
fn a_built_object_keeps_the_later_of_two_names() {
    assert_eq!(object! { "b" => 1, "a" => None::<bool>, "b" => "x" }.to_string(), r#"{"a":null,"b":"x"}"#);
    assert!(object! {}.is_empty());
}

#[test]
fn a_serde_json_value_converts_as_its_text_would_be_read() {
    let given = serde_json::json!({
        "numbers": [0, -1, 9007199254740991_i64, 9007199254740992_i64, i64::MIN, u64::MAX, 0.1, -0.0, 1e300, 2.0],
        "\u{fb33}": { "\u{1f600}": null, "": [true, "\n"] },
        "\u{1f600}": {},
    });
    let mut converted = json::Value::from(&given);
    assert_eq!(converted, json::parse(given.to_string().as_bytes()).unwrap());
    assert!(converted.canonical().is_err());
    converted.make_exact();
    assert_eq!(converted.canonical(), json::Value::capture(&given).unwrap().canonical());
    assert_eq!(
        converted["numbers"].as_array().unwrap()[2..4],
        [9007199254740991_i64.into(), "9007199254740992".into()] as [json::Value; 2]
    );
}
