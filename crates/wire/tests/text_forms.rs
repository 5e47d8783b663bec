//! Which spellings of times and digests are read.

use hindlog_wire::{Digest, Timestamp, hex};

#[test]
fn every_rfc_3339_spelling_gives_the_same_instant() {
    let noon = Timestamp::parse_utc_seconds("2027-01-04T12:00:00Z").unwrap();
    for text in ["2027-01-04t12:00:00z", "2027-01-04 13:30:00+01:30", "2027-01-04T12:00:00.0000000001-00:00"] {
        assert_eq!(text.parse(), Ok(noon), "{text}");
        assert!(Timestamp::parse_utc(text).is_err(), "{text}");
    }
}

#[test]
fn other_date_forms_are_refused() {
    for text in
        ["2027-01-04", "2027-01-04T12:00:00", "20270104T120000Z", "2027-02-30T12:00:00Z", "2027-01-04T12:00:00.Z"]
    {
        assert!(text.parse::<Timestamp>().is_err(), "{text}");
    }
}

#[test]
fn cutting_rounds_down_and_arithmetic_saturates() {
    let time: Timestamp = "1969-12-31T23:59:59.5Z".parse().unwrap();
    assert_eq!((time.unix(), time.floor_minute().to_string()), (-1, "1969-12-31T23:59:00Z".into()));
    assert_eq!(format!("{time:.6}"), "1969-12-31T23:59:59.500000Z");
    assert_eq!(time.saturating_add_seconds(i64::MIN).to_string(), "0000-01-01T00:00:00Z");
    assert!(time.saturating_add_seconds(i64::MAX).to_string().starts_with("9999-"));
}

#[test]
fn a_digest_has_one_spelling() {
    let text = Digest::of("").to_string();
    assert_eq!(text.parse(), Ok(Digest::of_parts(&[])));
    for other in [text.to_uppercase(), format!("0x{text}"), format!("0x{}", &text[2..])] {
        assert!(other.parse::<Digest>().is_err(), "{other}");
    }
    assert!(hex::decode("0xab").is_err());
}
