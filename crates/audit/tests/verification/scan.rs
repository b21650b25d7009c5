use std::sync::atomic::{AtomicUsize, Ordering};

use warrant_audit::scan::{Fault, LogSource, RawEntry, Verified, scan};
use warrant_log::{Id, SigningKey, VerifierKey, leaf_hash, sign_note};

use crate::logs::{Draft, LEDGER, Log, SOURCE, assert_fault, ledger_key, trusted, verify};

fn person(position: u64) -> Draft {
    Draft { key: SigningKey::from_seed([2; 32]), ..Draft::new(position) }
}

fn change_statement(entry: &mut RawEntry) {
    entry.leaf = entry.leaf.replace(r#""v":1"#, r#""v":2"#);
}

#[test]
fn an_honest_log_is_consumed_in_order_with_the_bodies_it_has() {
    let mut log = Log::of(40).with(person(7));
    log.entries[5].body = None;
    let expected: Vec<_> = (log.entries.iter().cloned())
        .map(|raw| (leaf_hash(raw.leaf.as_bytes()), raw.body.map(|body| body.json)))
        .collect();

    let mut seen = Vec::new();
    let decode = |entry: &Verified| Ok((entry.leaf_hash(), entry.body().map(str::to_owned)));
    let consume = |decoded| {
        seen.push(decoded);
        Ok(())
    };
    let scanned = scan(&mut log, Some(&trusted()), decode, consume).unwrap();

    assert_eq!(seen, expected);
    assert_eq!((scanned.ledger, scanned.key), (LEDGER, trusted()));
    assert_eq!((scanned.head.size, scanned.bodies_missing), (40, 1));
}

#[test]
fn a_log_under_another_key_or_name_than_the_trusted_one_fails() {
    let other_key = VerifierKey { key: person(0).key.public(), ..trusted() };
    let other_name = VerifierKey::of_ledger(Id([0; 16]), trusted().key);
    for key in [other_key, other_name] {
        let outcome = scan(&mut Log::of(2), Some(&key), |_| Ok(()), |()| Ok(()));
        assert_fault(outcome, Some(0), "not the trusted key");
    }
}

#[test]
fn an_empty_log_fails() {
    assert_fault(verify(Log::of(0)), None, "holds no entries");
}

#[test]
fn a_changed_body_fails_and_names_its_source() {
    let mut log = Log::of(6);
    let body = log.entries[3].body.as_mut().unwrap();
    body.json = body.json.replace("3 goats", "8 goats");

    let fault = verify(log).unwrap_err();
    assert_eq!(fault.to_string(), "entry 3: its body is not the one that was signed");
    let event = fault.event.unwrap();
    assert_eq!((&*event.kind, event.subjects.source), ("source.added", Some(SOURCE)));
}

#[test]
fn a_signed_body_that_could_be_read_two_ways_fails() {
    let log = Log::of(3).with(Draft { json: r#"{"n":3,"n":8}"#.into(), ..Draft::new(1) });
    assert_fault(verify(log), Some(1), "not canonical");
}

#[test]
fn a_bad_signature_fails_even_under_a_good_checkpoint_and_is_never_decoded() {
    for position in 0..7 {
        let mut log = Log::of(7).with(person(4));
        change_statement(&mut log.entries[position as usize]);
        let decode = |entry: &Verified| {
            assert_ne!(entry.entry().position, position);
            Ok(())
        };
        assert_fault(
            scan(&mut log.sealed(), None, decode, |()| Ok(())),
            Some(position),
            "signature",
        );
    }
}

#[test]
fn an_entry_from_another_ledger_fails() {
    let log = Log::of(3).with(Draft { ledger: Id([0; 16]), ..Draft::new(2) });
    assert_fault(verify(log), Some(2), "belongs to the ledger");
}

#[test]
fn time_never_goes_backwards_within_a_page_or_between_two() {
    for position in 1..7 {
        let early = Draft { recorded: "2027-01-04T11:59:59.999Z", ..Draft::new(position) };
        assert_fault(verify(Log::of(7).with(early)), Some(position), "is dated");
    }
}

#[test]
fn a_changed_time_is_caught_by_the_root() {
    let mut log = Log::of(3);
    log.entries[2].leaf = log.entries[2].leaf.replace("T12:", "T13:");
    assert_fault(verify(log), None, "the checkpoint's root");
}

#[test]
fn removed_repeated_and_swapped_entries_fail_where_they_start() {
    let log = Log::of(7);
    let fails_at = |position: usize, change: &dyn Fn(&mut Vec<RawEntry>)| {
        let mut log = log.clone();
        change(&mut log.entries);
        assert_fault(verify(log.sealed()), Some(position as u64), "missing or out of order");
    };
    for first in 0..6 {
        fails_at(first, &|entries| drop(entries.remove(first)));
        fails_at(first + 1, &|entries| entries.insert(first, entries[first].clone()));
        for second in first + 1..7 {
            fails_at(first, &|entries| entries.swap(first, second));
        }
    }
}

#[test]
fn a_log_must_be_as_long_as_its_checkpoint() {
    let [short, long] = [4, 6].map(Log::of);
    let cut = Log { checkpoint: long.checkpoint.clone(), ..short.clone() };
    assert_fault(verify(cut), None, "the checkpoint covers 6 entries and the log holds 4");
    let extended = Log { checkpoint: short.checkpoint, ..long };
    assert_fault(verify(extended), None, "the checkpoint covers 4 entries and the log holds 6");
}

#[test]
fn the_checkpoint_has_the_ledgers_signature_and_no_other() {
    let log = Log::of(2);
    let (text, own) = log.checkpoint.split_once("\n\n").unwrap();
    let text = format!("{text}\n");
    let by_other = sign_note(&text, &trusted().name, &person(0).key);
    let other_origin = text.replace("warrant/", "another/");
    for (checkpoint, words) in [
        (format!("{}{own}", log.checkpoint), "2 signatures"),
        (format!("{by_other}{own}"), "2 signatures"),
        (by_other, "no signature by the key"),
        (sign_note(&other_origin, &trusted().name, &ledger_key()), "is for the log another/"),
    ] {
        assert_fault(verify(Log { checkpoint, ..log.clone() }), None, words);
    }
}

#[test]
fn the_lowest_fault_is_reported_whichever_stage_finds_it() {
    for first in 0..5 {
        let [body, signature, form, decoding, consuming] =
            [0, 1, 2, 3, 4].map(|stage| 3 + (stage + 5 - first) % 5);
        let mut log = Log { page_size: 6, ..Log::of(9) };
        log.entries[body].body.as_mut().unwrap().json.push(' ');
        change_statement(&mut log.entries[signature]);
        log.entries[form].leaf.push(' ');
        let refuse = |position: u64, bad: usize| match position == bad as u64 {
            true => Err(Fault::at(position, "refused")),
            false => Ok(position),
        };

        let decode = |entry: &Verified| refuse(entry.entry().position, decoding);
        let outcome = scan(&mut log, None, decode, |at| refuse(at, consuming).map(drop));
        assert_fault(
            outcome,
            Some(3),
            ["body", "signature", "malformed", "refused", "refused"][first],
        );
    }
}

#[test]
fn reading_stops_when_the_consumer_does() {
    struct Endless<'a>(&'a AtomicUsize);
    impl LogSource for Endless<'_> {
        fn checkpoint(&mut self) -> Result<String, Fault> {
            Ok(String::new())
        }
        fn next_page(&mut self) -> Result<Vec<RawEntry>, Fault> {
            self.0.fetch_add(1, Ordering::Relaxed);
            let large = RawEntry { leaf: " ".repeat(3 << 20), body: None };
            Ok(vec![Draft::new(0).sign(), large, Draft::new(2).sign()])
        }
    }

    let pages = AtomicUsize::new(0);
    assert_fault(verify(Endless(&pages)), Some(1), "the limit is 65535");
    assert!(pages.into_inner() <= 2 * rayon::current_num_threads() + 1);
}
