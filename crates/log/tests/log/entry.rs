use warrant_log::canonical::{MAX_INTEGER, is_canonical};
use warrant_log::{
    Commitment, Entry, Error, Hash, Head, Id, MAX_LEAF_BYTES, PublicKey, Signature, SignatureBatch,
    SigningKey, Statement, Subjects,
};

use crate::one_byte_changes;

const TIME: &str = "2027-01-04T10:15:02.113Z";

fn key() -> SigningKey {
    SigningKey::from_seed([1; 32])
}

/// Each bit of `parts` puts in one of the optional parts.
fn statement(parts: u8) -> Statement<'static> {
    let [person, question, run, source, version, seen] =
        [0, 1, 2, 3, 4, 5].map(|bit| ((parts >> bit) & 1 == 1).then_some(Id([0xa0 + bit; 16])));
    Statement {
        actor: Id([1; 16]),
        body: Commitment([2; 32]),
        facts: r#"{"n":[1.5,"é"]}"#.into(),
        id: Id([3; 16]),
        key: key().public(),
        ledger: Id([4; 16]),
        seen: seen.map(|_| Head { size: 40, root: Hash([0xcd; 32]) }),
        subjects: Subjects { person, question, run, source, version },
        kind: "quote.matched".into(),
        v: 1,
    }
}

fn leaf(statement: &Statement, position: u64) -> String {
    statement.sign(&key()).unwrap().leaf(position, TIME)
}

#[test]
fn a_leaf_is_canonical_and_reads_back() {
    for parts in 0..64 {
        let leaf = leaf(&statement(parts), 41);
        let entry = Entry::parse(&leaf).unwrap();
        assert!(is_canonical(&leaf));
        assert_eq!((entry.position, entry.recorded), (41, TIME));
        assert_eq!(entry.statement, statement(parts));
        assert_eq!(entry.verify_strict(), Ok(()));
    }
}

#[test]
fn every_byte_of_a_leaf_has_a_meaning() {
    let leaf = leaf(&statement(0b101010), 41);
    let meaning =
        |e: Entry| (e.position, e.recorded.to_owned(), e.signature, e.statement.into_owned());
    let original = meaning(Entry::parse(&leaf).unwrap());
    for changed in one_byte_changes(&leaf) {
        if let Ok(entry) = Entry::parse(&changed) {
            assert!(is_canonical(&changed) && meaning(entry) != original, "{changed}");
        }
    }
    assert!(
        (0..leaf.len()).filter_map(|end| leaf.get(..end)).all(|cut| Entry::parse(cut).is_err())
    );
}

#[test]
fn malformed_leaves_are_refused() {
    let leaf = leaf(&statement(0b100), 41);
    for (from, to) in [
        (":41,", ":041,"),
        (":41,", ":9007199254740993,"),
        (":41,", ":41,\"q\":1,"),
        ("\"v\":1}}", "\"v\":4294967296}}"),
        ("\"v\":1}}", "\"v\":1}}\n"),
        ("{\"run\"", "{\"other\""),
        ("{\"run\"", "{,\"run\""),
        (",\"subjects\"", ",\"seen\":null,\"subjects\""),
        ("{\"n\":[1.5,\"é\"]}", "[]"),
        ("quote.matched", ""),
        ("01-04T", "02-29T"),
        ("01-04T", "13-01T"),
        ("01-04T", "04-31T"),
        ("T10", "T24"),
        (":02.113Z", ":60.113Z"),
        (".113Z", "Z"),
    ] {
        let changed = leaf.replace(from, to);
        assert!(matches!(Entry::parse(&changed), Err(Error::MalformedEntry { .. })), "{changed}");
    }
    assert!(Entry::parse(&leaf.replace("2027-01-04", "2028-02-29")).is_ok());
}

#[test]
fn only_what_can_be_read_back_is_signed() {
    let padded = |length| Statement {
        facts: format!(r#"{{"n":"{}"}}"#, "0".repeat(length)).into(),
        ..statement(0)
    };
    let room = MAX_LEAF_BYTES - leaf(&padded(0), MAX_INTEGER).len();
    assert!(Entry::parse(&leaf(&padded(room), MAX_INTEGER)).is_ok());
    assert_eq!(padded(room + 1).sign(&key()), Err(Error::LeafTooLong(MAX_LEAF_BYTES + 1)));

    assert!(Statement { facts: "{ }".into(), ..statement(0) }.sign(&key()).is_err());
    assert!(Statement { kind: "a\"b".into(), ..statement(0) }.sign(&key()).is_err());
    assert_eq!(statement(0).sign(&SigningKey::from_seed([2; 32])), Err(Error::WrongSigningKey));
}

#[test]
fn a_signature_without_the_domain_prefix_is_refused() {
    let signed = statement(0).sign(&key()).unwrap();
    let bare = key().sign(signed.statement().as_bytes());
    let leaf = signed.leaf(0, TIME).replace(&signed.signature().to_string(), &bare.to_string());
    assert_eq!(Entry::parse(&leaf).unwrap().verify_strict(), Err(Error::BadSignature));
}

#[test]
fn a_key_of_small_order_signs_nothing() {
    let (mut identity, mut signature) = (PublicKey([0; 32]), Signature([0; 64]));
    (identity.0[0], signature.0[0]) = (1, 1);
    assert_eq!(identity.verify_strict(b"anything", &signature), Err(Error::BadSignature));
}

#[test]
fn a_batch_names_its_first_bad_signature() {
    let first_bad = |forged: &[u8]| {
        let mut batch = SignatureBatch::new();
        for n in 0..12 {
            let leaf = leaf(&statement(n), 100 + u64::from(n));
            let leaf = if forged.contains(&n) { leaf.replace("1.5", "2.5") } else { leaf };
            batch.push(&Entry::parse(&leaf).unwrap());
        }
        batch.first_bad([9; 32])
    };
    assert_eq!(first_bad(&[]), None);
    assert_eq!(first_bad(&[11]), Some(111));
    assert_eq!(first_bad(&[3, 7]), Some(103));
}

#[test]
fn ids_are_lower_case_and_secrets_are_not_printed() {
    let id = Id([0xab; 16]);
    assert_eq!(id.short(), "ababab");
    assert_eq!(serde_json::from_value::<Id>(serde_json::json!(id)).unwrap(), id);
    assert!(id.to_string().to_uppercase().parse::<Id>().is_err());
    assert_eq!(format!("{:?}", key()), format!("SigningKey {{ public: {}, .. }}", key().public()));
}
