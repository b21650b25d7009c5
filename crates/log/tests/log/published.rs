//! Vectors that others have published, read from the `vectors` folder of `WARRANT_TEST_DATA`.

use std::fs;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use warrant_log::{
    Checkpoint, Hash, Head, ProofPlan, SigningKey, VerifierKey, canonical, open_note, sign_note,
    verify_consistency, verify_inclusion,
};

use crate::tree::Tree;

fn bytes(name: &str) -> Vec<u8> {
    let data = PathBuf::from(std::env::var_os("WARRANT_TEST_DATA").expect("WARRANT_TEST_DATA"));
    fs::read(data.join("vectors").join(name)).expect(name)
}

fn text(name: &str) -> String {
    String::from_utf8(bytes(name)).unwrap()
}

fn json(name: &str) -> Value {
    serde_json::from_slice(&bytes(name)).unwrap()
}

fn list<T>(value: &Value, item: impl Fn(&Value) -> T) -> Vec<T> {
    value.as_array().into_iter().flatten().map(item).collect()
}

fn from_hex(value: &Value) -> Vec<u8> {
    hex::decode(value.as_str().unwrap()).unwrap()
}

fn hash(value: &Value) -> Hash {
    Hash(STANDARD.decode(value.as_str().unwrap()).unwrap().try_into().unwrap())
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn rfc_8785() {
    for name in ["arrays", "french", "structures", "unicode", "values", "weird"] {
        let [input, output] =
            ["input", "output"].map(|side| text(&format!("rfc8785-jcs/{side}/{name}.json")));
        assert_eq!(canonical::from_json(&input).unwrap(), output);
        assert!(canonical::is_canonical(&output) && !canonical::is_canonical(&input));
    }
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn rfc_8032() {
    let checked = list(&json("rfc8032-ed25519/rfc8032-ed25519.json"), |case| {
        let key = SigningKey::from_seed(from_hex(&case["seed"]).try_into().unwrap());
        let message = from_hex(&case["message"]);
        let signature = key.sign(&message);
        assert_eq!(key.public().0[..], from_hex(&case["public"]));
        assert_eq!(signature.0[..], from_hex(&case["signature"]));
        key.public().verify_strict(&message, &signature)
    });
    assert_eq!(checked, vec![Ok(()); 5]);
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn rfc_6962() {
    let roots = json("rfc6962-merkle/roots.json");
    let tree = Tree::of(list(&roots["leaves_hex"], from_hex));
    let computed: Vec<_> = tree.heads.iter().map(|head| head.root.0.to_vec()).collect();
    assert_eq!(computed, list(&roots["roots_hex_by_size"], from_hex));

    let head = |size: &Value, root: &Value| Head { size: size.as_u64().unwrap(), root: hash(root) };
    for number in 0..5 {
        let case = &json(&format!("rfc6962-merkle/inclusion/{number}/happy-path.json"));
        let (position, proof) = (case["leafIdx"].as_u64().unwrap(), list(&case["proof"], hash));
        let new = head(&case["treeSize"], &case["root"]);
        assert_eq!(tree.prove(ProofPlan::inclusion(position, new.size)), proof);
        assert_eq!(verify_inclusion(hash(&case["leafHash"]), position, &new, &proof), Ok(()));

        let case = &json(&format!("rfc6962-merkle/consistency/{number}/happy-path.json"));
        let (old, new) =
            (head(&case["size1"], &case["root1"]), head(&case["size2"], &case["root2"]));
        let proof = list(&case["proof"], hash);
        assert_eq!(tree.prove(ProofPlan::consistency(old.size, new.size)), proof);
        assert_eq!(verify_consistency(&old, &new, &proof), Ok(()));
    }
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn signed_notes() {
    for example in ["c2sp-example", "go-example"] {
        let key = text(&format!("signed-note/{example}.vkey")).trim().parse().unwrap();
        let note = text(&format!("signed-note/{example}.note"));
        assert_eq!(open_note(&note, &key), Ok(&note[..=note.find("\n\n").unwrap()]));
    }

    let secret = text("signed-note/go-example.example-skey");
    let seed = STANDARD.decode(secret.trim().splitn(5, '+').last().unwrap()).unwrap();
    let key = SigningKey::from_seed(seed[1..].try_into().unwrap());
    let note = text("signed-note/go-example.note");
    assert_eq!(sign_note(&note[..=note.find("\n\n").unwrap()], "PeterNeumann", &key), note);
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn a_tiled_log() {
    let entries = bytes("tlog-tiles-tessera/log/tile/entries/000.p/15");
    let mut rest = &entries[..];
    let tree = Tree::of(std::iter::from_fn(|| {
        let length = u16::from_be_bytes(rest.split_off(..2)?.try_into().unwrap());
        rest.split_off(..usize::from(length))
    }));
    let tile: Vec<u8> = tree.levels[0].iter().flat_map(|hash| hash.0).collect();
    assert_eq!(tile, bytes("tlog-tiles-tessera/log/tile/0/000.p/15"));

    let key: VerifierKey = text("tlog-tiles-tessera/log.vkey").trim().parse().unwrap();
    for size in 0..=15 {
        let note = text(&format!("tlog-tiles-tessera/log/checkpoint.{size}"));
        assert_eq!(Checkpoint::open(&note, &key).unwrap().head, tree.heads[size]);
    }
}
