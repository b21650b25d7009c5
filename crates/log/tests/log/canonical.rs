use std::collections::BTreeMap;

use fastrand::Rng;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use warrant_log::Error;
use warrant_log::canonical::{MAX_DEPTH, from_json, is_canonical, to_string};

/// RFC 8785 done the slow and obvious way.
fn reference(value: &Value) -> String {
    match value {
        Value::Number(number) => ryu_js::Buffer::new().format(number.as_f64().unwrap()).into(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(reference).collect::<Vec<_>>().join(","))
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(key, _)| key.encode_utf16().collect::<Vec<_>>());
            let members = members.iter().map(|(k, v)| format!("{}:{}", json!(k), reference(v)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}

fn random_text(rng: &mut Rng, longest: usize) -> String {
    let awkward: Vec<_> =
        "a!A]/\"\\\n\t\u{8}\u{c}\r\0\u{1f}\u{7f}é\u{d7ff}\u{e000}\u{ffff}😂".chars().collect();
    (0..rng.usize(..=longest)).map(|_| *rng.choice(&awkward).unwrap()).collect()
}

fn random_value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => rng.choice([json!(null), json!(true), json!(false)]).unwrap(),
        1 => json!(rng.i64(-1 << 53..=1 << 53) >> rng.u8(..54)),
        2 => json!(f64::from_bits(rng.u64(..))),
        3 => json!(rng.f64() * 10f64.powi(rng.i32(-9..24))),
        4 => json!(random_text(rng, 20)),
        5 => (0..rng.u8(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => {
            (0..rng.u8(..6)).map(|_| (random_text(rng, 3), random_value(rng, depth - 1))).collect()
        }
    }
}

#[test]
fn the_writer_and_the_checker_agree_with_a_reference() {
    let mut rng = Rng::with_seed(8785);
    for _ in 0..3000 {
        let value = random_value(&mut rng, 3);
        let text = to_string(&value).unwrap();
        assert_eq!(text, reference(&value));
        assert!(is_canonical(&text), "{text}");

        for _ in 0..10 {
            let mut changed: Vec<char> = text.chars().collect();
            let (at, extra) = (
                rng.usize(..changed.len()),
                rng.choice("0159-+.eEuf\"\\,:[]{} ".chars().collect::<Vec<_>>()),
            );
            changed.splice(at..at + rng.usize(..2), extra.filter(|_| rng.bool()));
            let changed: String = changed.into_iter().collect();
            let expected = serde_json::from_str(&changed).is_ok_and(|v| reference(&v) == changed);
            assert_eq!(is_canonical(&changed), expected, "{changed}");
        }
    }
}

#[test]
fn second_spellings_are_not_canonical() {
    let spellings = r#"-0 1.0 1E+30 1e30 01 +1 .5 1e999 9007199254740993 "\/" "\u000a" "\u001F"
        "\u0041" "\ud83d\ude02" "\ud800" {"b":1,"a":2} {"a":1,"a":1} [1,] {,} [ " "\ nul 1,2"#;
    for text in spellings.split_whitespace().chain(["", " 1", "1\n", "\"\t\"", "\u{feff}1"]) {
        assert!(!is_canonical(text), "{text}");
    }
}

#[test]
fn every_shape_of_serde_is_written_as_serde_json_would() {
    #[derive(Serialize)]
    enum Shape {
        Unit,
        Newtype(Option<char>),
        Tuple(u8, f32),
        Struct { z: (), a: BTreeMap<i32, bool> },
    }
    #[derive(Serialize)]
    struct Outer {
        shapes: Vec<Shape>,
        raw: Vec<Box<RawValue>>,
        #[serde(flatten)]
        rest: Value,
    }
    let a = BTreeMap::from([(9, true), (10, false), (-1, true)]);
    let outer = Outer {
        shapes: vec![
            Shape::Unit,
            Shape::Newtype(Some('"')),
            Shape::Tuple(1, 0.1),
            Shape::Struct { z: (), a },
        ],
        raw: ["[1]", r#"{"b": 1.0, "a": "x"}"#]
            .map(|raw| RawValue::from_string(raw.into()).unwrap())
            .into(),
        rest: json!({"extra": -0.0}),
    };
    assert_eq!(to_string(&outer), Ok(reference(&serde_json::to_value(&outer).unwrap())));
}

#[test]
fn nothing_is_rounded_or_dropped_in_silence() {
    assert_eq!(to_string(&[1i64 << 53, -1 << 53]).unwrap(), "[9007199254740992,-9007199254740992]");
    assert!(matches!(to_string(&((1u64 << 53) + 1)), Err(Error::IntegerTooLarge(_))));
    assert!(matches!(to_string(&i128::MIN), Err(Error::IntegerTooLarge(_))));
    assert!(matches!(
        from_json("[ 123456789012345678901234567890]"),
        Err(Error::IntegerTooLarge(_))
    ));
    assert!(
        from_json(r#"["\\", "\" 123456789012345678901234567890 ", 1.00000000000000000]"#).is_ok()
    );
    assert_eq!(to_string(&f64::NAN), Err(Error::NotFinite));
    assert_eq!(to_string(&f32::INFINITY), Err(Error::NotFinite));
    assert_eq!(from_json(r#"{"a":1,"b":2,"\u0061":3}"#), Err(Error::DuplicateKey("\"a\"".into())));
    assert!(to_string(&BTreeMap::from([((1, 2), 3)])).is_err());
}

#[test]
fn a_fraction_survives_being_read_back() {
    let written = to_string(&(1.0 / 11.0)).unwrap();
    assert_eq!(written, "0.09090909090909091");
    assert_eq!(from_json(&format!(" {written}")), Ok(written));
}

#[test]
fn depth_is_bounded() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(is_canonical(&nested(MAX_DEPTH)));
    assert_eq!(from_json(&format!(" {}", nested(MAX_DEPTH))), Ok(nested(MAX_DEPTH)));
    assert_eq!(from_json(&nested(MAX_DEPTH + 1)), Err(Error::TooDeep));
    assert_eq!(
        to_string(&[RawValue::from_string(nested(MAX_DEPTH)).unwrap()]),
        Err(Error::TooDeep)
    );
    assert!(from_json(&nested(1_000_000)).is_err());
}
