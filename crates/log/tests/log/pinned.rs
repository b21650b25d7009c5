//! The bytes in `spec/vectors/log`. If these change, the format has changed, and needs a new version.

use warrant_log::{
    Body, Checkpoint, Frontier, Id, Salt, SigningKey, Statement, Subjects, VerifierKey, leaf_hash,
};

fn pinned(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec/vectors/log");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

#[test]
fn the_sample_log_is_signed_to_the_same_bytes() {
    let ledger = Id([0xaa; 16]);
    let [ledger_key, person_key] = [1, 2].map(|byte| SigningKey::from_seed([byte; 32]));
    let (mut tree, mut entries, mut bodies) = (Frontier::new(), String::new(), String::new());
    for (n, json) in (0..).zip([
        "{}",
        r#"{"share":0.09090909090909091,"text":"We got 3 goats.\nÇa va."}"#,
        r#"{"note":"Agreed."}"#,
    ]) {
        let (position, by_person) = (u64::from(n), n == 2);
        let key = if by_person { &person_key } else { &ledger_key };
        let body = Body { salt: Salt([0x10 + n; 32]), json: json.into() };
        let statement = Statement {
            actor: Id([0xbb; 16]),
            body: body.commitment(),
            facts: format!(r#"{{"n":{n}}}"#).into(),
            id: Id([n; 16]),
            key: key.public(),
            ledger,
            seen: by_person.then(|| tree.head()),
            subjects: Subjects { source: (n > 0).then_some(Id([0xcc; 16])), ..Subjects::default() },
            kind: "sample.made".into(),
            v: 1,
        };
        let leaf =
            statement.sign(key).unwrap().leaf(position, &format!("2027-01-04T10:15:0{n}.113Z"));
        tree.push(leaf_hash(leaf.as_bytes()));
        entries += &format!("{leaf}\n");
        bodies += &format!("{{\"body\":{json},\"position\":{n},\"salt\":\"{}\"}}\n", body.salt);
    }
    let verifier = VerifierKey::of_ledger(ledger, ledger_key.public());
    let checkpoint = Checkpoint { origin: verifier.name.clone(), head: tree.head() };

    assert_eq!(entries, pinned("entries.jsonl"));
    assert_eq!(bodies, pinned("bodies.jsonl"));
    assert_eq!(checkpoint.sign(&ledger_key), pinned("checkpoint"));
    assert_eq!(format!("{verifier}\n"), pinned("key"));
}
