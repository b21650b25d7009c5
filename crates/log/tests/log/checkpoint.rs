use warrant_log::{Checkpoint, Error, Hash, Head, Id, SigningKey, VerifierKey, sign_note};

use crate::one_byte_changes;

fn ledger() -> (SigningKey, VerifierKey, Checkpoint) {
    let key = SigningKey::from_seed([1; 32]);
    let verifier = VerifierKey::of_ledger(Id([0xab; 16]), key.public());
    let head = Head { size: 12, root: Hash::of(b"root") };
    (key, verifier.clone(), Checkpoint { origin: verifier.name, head })
}

fn text(note: &str) -> &str {
    &note[..=note.find("\n\n").unwrap()]
}

#[test]
fn no_byte_of_a_checkpoint_can_take_any_other_value() {
    let (key, verifier, checkpoint) = ledger();
    let note = checkpoint.sign(&key);
    assert_eq!(Checkpoint::open_sole(&note, &verifier), Ok(checkpoint));
    for changed in one_byte_changes(&note) {
        assert!(Checkpoint::open_sole(&changed, &verifier).is_err(), "{changed}");
    }
}

#[test]
fn an_unknown_key_is_told_from_a_bad_signature() {
    let (key, verifier, checkpoint) = ledger();
    let by_other = checkpoint.sign(&SigningKey::from_seed([2; 32]));
    assert!(matches!(Checkpoint::open(&by_other, &verifier), Err(Error::UnknownKey(_))));
    let altered = checkpoint.sign(&key).replace("\n12\n", "\n13\n");
    assert_eq!(Checkpoint::open(&altered, &verifier), Err(Error::BadSignature));
}

#[test]
fn cosignatures_are_passed_over_unless_the_signature_must_stand_alone() {
    let (key, verifier, checkpoint) = ledger();
    let note = checkpoint.sign(&key);
    let witnessed = sign_note(text(&note), "witness", &SigningKey::from_seed([2; 32]));
    let note = format!("{witnessed}{}\n", note.lines().last().unwrap());
    assert_eq!(Checkpoint::open(&note, &verifier), Ok(checkpoint));
    assert_eq!(Checkpoint::open_sole(&note, &verifier), Err(Error::ExtraSignatures(2)));
}

#[test]
fn a_signed_text_in_another_form_is_no_checkpoint() {
    let (key, verifier, checkpoint) = ledger();
    let note = checkpoint.sign(&key);
    for (from, to) in
        [("\n12\n", "\n012\n"), ("\n12\n", "\n+12\n"), ("=\n", "=\nmore\n"), ("=\n", "\n")]
    {
        let signed = sign_note(&text(&note).replace(from, to), &verifier.name, &key);
        assert!(
            matches!(Checkpoint::open(&signed, &verifier), Err(Error::Malformed { .. })),
            "{to}"
        );
    }
}

#[test]
fn a_mistyped_verifier_key_is_refused() {
    let (_, verifier, _) = ledger();
    let written = verifier.to_string();
    assert_eq!(written.parse(), Ok(verifier));
    assert!(one_byte_changes(&written).all(|changed| changed.parse::<VerifierKey>().is_err()));
}
