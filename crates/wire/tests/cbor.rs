//! What the strict CBOR reader refuses.

use hindlog_wire::cbor::{self, CborError, Rules};
use hindlog_wire::hex;

fn read(text: &str, rules: Rules) -> Result<cbor::Value, CborError> {
    cbor::decode(&hex::decode(&text.replace(' ', "")).unwrap(), rules)
}

#[test]
fn each_sloppy_encoding_has_its_error() {
    for (bytes, error) in [
        ("1817", CborError::NotShortest),
        ("59 0001 00", CborError::NotShortest),
        ("9f ff", CborError::NotShortest),
        ("fa c1000000", CborError::NotShortest),
        ("fa 7fc00000", CborError::NotShortest),
        ("f8 14", CborError::NotShortest),
        ("f8 18", CborError::Malformed),
        ("1c", CborError::Malformed),
        ("61 ff", CborError::Malformed),
        ("9b ffffffffffffffff", CborError::Malformed),
        ("5b ffffffffffffffff", CborError::Malformed),
        ("a2 0100 0100", CborError::DuplicateKey),
        ("a2 a201000200 00 a202000100 00", CborError::DuplicateKey),
        ("00 00", CborError::Trailing),
    ] {
        assert_eq!(read(bytes, Rules::ANY_ORDER), Err(error), "{bytes}");
    }
}

#[test]
fn order_matters_only_when_the_rules_say_so() {
    let unsorted = "a2 626161 00 6162 00";
    assert_eq!(read(unsorted, Rules::DETERMINISTIC), Err(CborError::Unsorted));
    let value = read(unsorted, Rules::ANY_ORDER).unwrap();
    assert_eq!(hex::encode(cbor::encode_deterministic(value)), "a261620062616100");
}

#[test]
fn the_ends_of_the_integer_range_survive() {
    for text in ["1bffffffffffffffff", "3bffffffffffffffff"] {
        assert_eq!(hex::encode(cbor::encode(&read(text, Rules::DETERMINISTIC).unwrap())), text);
    }
}

#[test]
fn depth_is_bounded() {
    let rules = Rules { max_depth: 2, ..Rules::ANY_ORDER };
    assert!(read("81 80", rules).is_ok());
    assert_eq!(read("81 81 80", rules), Err(CborError::TooDeep));
}
