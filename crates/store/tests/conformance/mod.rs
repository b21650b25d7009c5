//! What every store must do. A store's tests run these cases through `conformance_suite!`.

use std::sync::Arc;
use std::thread;

use futures::FutureExt;
use futures::executor::block_on;
use warrant_log::{
    Body, Frontier, HashRun, ProofPlan, Salt, leaf_hash, verify_consistency, verify_inclusion,
};
use warrant_store::{Error, Group, PAGE_BYTES, PAGE_ENTRIES, Store, Stored, Tip};

/// Opens another handle on one log, which starts empty.
pub type Open<'a> = &'a (dyn Fn() -> Arc<dyn Store> + Sync);

/// `$new_log` makes an empty log, and gives a function that opens it.
macro_rules! conformance_suite {
    ($new_log:expr) => {
        conformance_suite!(
            $new_log;
            a_new_log_is_empty,
            what_was_appended_is_there_after_reopening,
            a_group_in_the_wrong_place_is_a_conflict,
            a_malformed_group_leaves_nothing_behind,
            pages_are_bounded_by_count_and_by_bytes,
            entries_are_read_in_the_order_asked_for,
            stored_hashes_make_proofs,
            of_racing_appends_exactly_one_wins,
            writers_that_take_the_lock_never_conflict,
            the_lock_excludes_writers_but_not_readers,
            a_record_changes_only_from_the_version_that_was_read
        );
    };
    ($new_log:expr; $($case:ident),*) => {$(
        #[test]
        fn $case() {
            conformance::$case(&$new_log);
        }
    )*};
}

pub fn entry(position: u64) -> Stored {
    let body = Body { salt: Salt([position as u8; 32]), json: format!("\"é\0 {position}\"") };
    Stored { position, leaf: format!("leaf {position}"), body: (position % 3 != 2).then_some(body) }
}

pub fn group(entries: impl IntoIterator<Item = Stored>) -> Arc<Group> {
    let entries: Vec<_> = entries.into_iter().collect();
    let hashes = entries.iter().map(|entry| leaf_hash(entry.leaf.as_bytes())).collect();
    let checkpoint = format!("up to {:?}", entries.last().map(|entry| &entry.leaf));
    Arc::new(Group { entries, hashes, checkpoint })
}

pub fn append(store: &dyn Store, positions: std::ops::Range<u64>) -> Result<(), Error> {
    block_on(store.append(group(positions.map(entry))))
}

pub fn size(store: &dyn Store) -> u64 {
    block_on(store.tip()).unwrap().frontier.size()
}

fn frontier(size: u64) -> Frontier {
    let mut frontier = Frontier::new();
    group((0..size).map(entry)).hashes.iter().for_each(|hash| frontier.push(*hash));
    frontier
}

pub fn a_new_log_is_empty(open: Open) {
    let store = open();
    append(&*store, 0..0).unwrap();
    assert_eq!(block_on(store.tip()), Ok(Tip::default()));
    assert_eq!(block_on(store.read(0..u64::MAX, true)), Ok(vec![]));
    assert_eq!(block_on(store.leaf_hash(0)), Ok(None));
}

pub fn what_was_appended_is_there_after_reopening(open: Open) {
    append(&*open(), 0..4).unwrap();
    append(&*open(), 4..7).unwrap();

    let store = open();
    let checkpoint = Some(group([entry(6)]).checkpoint.clone());
    assert_eq!(block_on(store.tip()), Ok(Tip { frontier: frontier(7), checkpoint }));
    assert_eq!(block_on(store.read(0..u64::MAX, true)), Ok((0..7).map(entry).collect()));
    let bare = (3..5).map(|position| Stored { body: None, ..entry(position) });
    assert_eq!(block_on(store.read(3..5, false)), Ok(bare.collect()));
    assert_eq!(block_on(store.read(u64::MAX - 1..u64::MAX, true)), Ok(vec![]));
    assert_eq!(block_on(store.leaf_hash(5)), Ok(Some(leaf_hash(b"leaf 5"))));
    assert_eq!(block_on(store.leaf_hash(u64::MAX)), Ok(None));
}

pub fn a_group_in_the_wrong_place_is_a_conflict(open: Open) {
    let store = open();
    append(&*store, 0..3).unwrap();
    for position in [0, 2, 4, u64::MAX - 2] {
        let outcome = append(&*store, position..position + 2);
        assert_eq!(outcome, Err(Error::Conflict { position, size: 3 }));
    }
    assert_eq!(block_on(store.tip()).unwrap().frontier, frontier(3));
}

pub fn a_malformed_group_leaves_nothing_behind(open: Open) {
    let store = open();
    let unhashed = Arc::new(Group { hashes: vec![], ..(*group([entry(0)])).clone() });
    for malformed in [group([0, 1, 3].map(entry)), unhashed] {
        assert_eq!(block_on(store.append(malformed)), Err(Error::MalformedGroup));
    }
    assert_eq!(block_on(store.tip()), Ok(Tip::default()));
    append(&*store, 0..2).unwrap();
}

pub fn pages_are_bounded_by_count_and_by_bytes(open: Open) {
    let store = open();
    let many = PAGE_ENTRIES as u64 + 1;
    append(&*store, 0..many).unwrap();
    assert_eq!(block_on(store.read(0..many, true)).unwrap().len(), PAGE_ENTRIES);

    let body = Some(Body { salt: Salt([0; 32]), json: "x".repeat(PAGE_BYTES + 1) });
    let large = Stored { body, ..entry(many) };
    block_on(store.append(group([large.clone(), entry(many + 1)]))).unwrap();
    assert!(block_on(store.read(many..many + 2, true)) == Ok(vec![large]));
    assert_eq!(block_on(store.read(many..many + 2, false)).unwrap().len(), 2);
}

pub fn entries_are_read_in_the_order_asked_for(open: Open) {
    let store = open();
    append(&*store, 0..5).unwrap();
    assert_eq!(block_on(store.read_at(vec![4, 2, 4, 0])), Ok([4, 2, 4, 0].map(entry).into()));
    assert_eq!(block_on(store.read_at(vec![1, 5])), Err(Error::NoSuchEntry { position: 5 }));
}

pub fn stored_hashes_make_proofs(open: Open) {
    let store = open();
    for range in [0..255, 255..257, 257..1300] {
        append(&*store, range).unwrap();
    }
    let read = |run| block_on(store.hashes(run));
    assert_eq!(read(HashRun { level: 1, indexes: 0..256 }).unwrap().len(), 5);

    let head = frontier(1300).head();
    for position in [0, 255, 256, 1023, 1024, 1299] {
        let proof = ProofPlan::inclusion(position, 1300).unwrap().build(read).unwrap();
        let leaf = leaf_hash(entry(position).leaf.as_bytes());
        assert_eq!(verify_inclusion(leaf, position, &head, &proof), Ok(()));
        let proof = ProofPlan::consistency(position, 1300).unwrap().build(read).unwrap();
        assert_eq!(verify_consistency(&frontier(position).head(), &head, &proof), Ok(()));
    }
}

pub fn of_racing_appends_exactly_one_wins(open: Open) {
    let stores = [open(), open(), open()];
    for position in 0..20 {
        let entries = [0, 1, 2].map(|n| Stored { leaf: format!("by {n}"), ..entry(position) });
        let appends = stores.iter().zip(&entries).map(|(s, e)| s.append(group([e.clone()])));
        let mut outcomes = block_on(futures::future::join_all(appends));

        let winner = outcomes.iter().position(Result::is_ok).unwrap();
        outcomes.remove(winner).unwrap();
        assert_eq!(outcomes, vec![Err(Error::Conflict { position, size: position + 1 }); 2]);
        assert_eq!(block_on(stores[0].read_at(vec![position])).unwrap()[0], entries[winner]);
    }
}

pub fn writers_that_take_the_lock_never_conflict(open: Open) {
    let shared = open();
    thread::scope(|scope| {
        for store in [shared.clone(), shared.clone(), open(), open()] {
            scope.spawn(move || {
                for _ in 0..15 {
                    let _turn = block_on(store.lock()).unwrap();
                    let size = size(&*store);
                    append(&*store, size..size + 2).unwrap();
                }
            });
        }
    });
    assert_eq!(block_on(shared.tip()).unwrap().frontier, frontier(120));
}

pub fn the_lock_excludes_writers_but_not_readers(open: Open) {
    let (first, second) = (open(), open());
    let turn = block_on(first.lock()).unwrap();
    // A wait that is abandoned must not keep the lock once it gets it.
    assert!(second.lock().now_or_never().is_none());
    append(&*first, 0..1).unwrap();
    assert_eq!(size(&*second), 1);

    drop(turn);
    drop(block_on(second.lock()).unwrap());
    drop(block_on(first.lock()).unwrap());
}

pub fn a_record_changes_only_from_the_version_that_was_read(open: Open) {
    let (store, other) = (open(), open());
    let swap = |key, expected, value: Option<&str>| {
        block_on(store.swap(key, expected, value.map(String::from))).unwrap()
    };
    let read = |prefix| block_on(other.records(prefix)).unwrap();
    assert!(
        swap("a/2", None, Some("two"))
            && swap("a/1", None, Some("one"))
            && swap("b", None, Some(""))
    );
    assert_eq!(Vec::from_iter(read("a/").into_iter().map(|record| record.value)), ["one", "two"]);

    let first = Some(read("b")[0].version);
    assert!(!swap("b", None, Some("lost")) && !swap("c", first, Some("lost")));
    assert!(swap("b", first, None) && read("b").is_empty());
    assert!(swap("b", None, Some("again")));
    assert!(!swap("b", first, None));
    assert_eq!(read("b")[0].value, "again");
}
