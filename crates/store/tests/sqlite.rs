#[macro_use]
mod conformance;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use conformance::{append, entry, size};
use futures::FutureExt;
use futures::executor::block_on;
use rusqlite::Connection;
use tempfile::TempDir;
use warrant_store::{Error, SqliteStore, Store};

conformance_suite!({
    let (folder, _) = log_of(0);
    move || Arc::new(SqliteStore::open(folder.path().join("log")).unwrap()) as Arc<dyn Store>
});

fn log_of(entries: u64) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    append(&SqliteStore::create(&path).unwrap(), 0..entries).unwrap();
    (folder, path)
}

fn alter(path: &PathBuf, sql: &str) {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn other_files_are_named_as_such_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let [absent, text, database] = ["absent", "text", "database"].map(|n| folder.path().join(n));
    fs::write(&text, "Minutes of the meeting. ".repeat(50)).unwrap();
    alter(&database, "CREATE TABLE other (x)");

    assert!(matches!(SqliteStore::open(&absent), Err(Error::NotFound { .. })));
    assert!(matches!(SqliteStore::open(folder.path()), Err(Error::NotALedger { .. })));
    for path in [text, database] {
        let before = fs::read(&path).unwrap();
        assert!(matches!(SqliteStore::open(&path), Err(Error::NotALedger { .. })));
        assert!(matches!(SqliteStore::create(&path), Err(Error::AlreadyExists { .. })));
        assert_eq!(fs::read(&path).unwrap(), before);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn creating_finishes_an_interrupted_attempt_but_never_replaces_a_log() {
    let (folder, path) = log_of(1);
    assert!(matches!(SqliteStore::create(&path), Err(Error::AlreadyExists { .. })));

    let blank = folder.path().join("blank");
    fs::write(&blank, "").unwrap();
    assert_eq!(size(&SqliteStore::create(&blank).unwrap()), 0);
}

#[test]
fn a_newer_layout_is_refused() {
    let (_folder, path) = log_of(1);
    alter(&path, "PRAGMA user_version = 2");
    assert!(matches!(SqliteStore::open(&path), Err(Error::Newer { found: 2, known: 1, .. })));
}

#[test]
fn a_truncated_file_is_damaged() {
    let (_folder, path) = log_of(2000);
    File::options().write(true).open(&path).unwrap().set_len(20_000).unwrap();
    assert!(matches!(SqliteStore::open(&path), Err(Error::Corrupt { .. })));
}

#[test]
fn a_damaged_entry_is_named_after_those_before_it_are_read() {
    for damage in [
        "DELETE FROM entries WHERE position = 3",
        "DELETE FROM entries WHERE position >= 3",
        "UPDATE bodies SET salt = x'00' WHERE position = 3",
        "UPDATE bodies SET json = CAST(x'ff' AS TEXT) WHERE position = 3",
    ] {
        let (_folder, path) = log_of(6);
        alter(&path, damage);
        let store = SqliteStore::open(&path).unwrap();
        assert_eq!(block_on(store.read(0..6, true)), Ok((0..3).map(entry).collect()));
        let error = block_on(store.read(3..6, true)).unwrap_err();
        assert!(error.to_string().contains("is damaged: entry 3 "), "{error}");
    }
}

#[test]
fn a_failure_at_any_write_leaves_the_log_as_it_was() {
    for write in ["INSERT ON entries", "INSERT ON bodies", "INSERT ON subtrees", "UPDATE ON tip"] {
        let (_folder, path) = log_of(250);
        let store = SqliteStore::open(&path).unwrap();
        let before = block_on(store.tip());

        alter(
            &path,
            &format!("CREATE TRIGGER fault AFTER {write} BEGIN SELECT RAISE(FAIL, ''); END"),
        );
        assert!(append(&store, 250..260).is_err());
        assert_eq!(block_on(store.tip()), before);

        alter(&path, "DROP TRIGGER fault");
        assert_eq!(append(&store, 250..260), Ok(()));
    }
}

#[test]
fn a_waiting_writer_goes_before_the_one_that_just_had_the_turn() {
    let (folder, path) = log_of(0);
    let [busy, other] = [(); 2].map(|()| SqliteStore::open(&path).unwrap());
    let turn = block_on(busy.lock()).unwrap();
    let mut waiting = other.lock();
    assert!((&mut waiting).now_or_never().is_none());
    while File::open(folder.path().join("log-queue")).unwrap().try_lock().is_ok() {
        std::thread::yield_now();
    }

    drop(turn);
    assert!(busy.lock().now_or_never().is_none());
    drop(block_on(waiting).unwrap());
}

/// Runs itself as the writer, which appends under the lock until it is killed.
#[test]
fn a_killed_writer_loses_nothing_acknowledged_and_frees_the_lock() {
    const WRITER: &str = "WARRANT_TEST_WRITE_UNTIL_KILLED";
    if let Some(path) = std::env::var_os(WRITER) {
        let store = SqliteStore::open(path).unwrap();
        let _turn = block_on(store.lock()).unwrap();
        for start in (size(&store)..).step_by(10) {
            append(&store, start..start + 10).unwrap();
            println!("\nacknowledged {}", start + 10);
        }
    }

    let (_folder, path) = log_of(0);
    for groups in [1, 4, 9] {
        let mut writer = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "a_killed_writer"])
            .env(WRITER, &path)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut acknowledgements = BufReader::new(writer.stdout.take().unwrap())
            .lines()
            .filter_map(|line| line.ok()?.strip_prefix("acknowledged ")?.parse::<u64>().ok());
        let early = acknowledgements.nth(groups).unwrap();
        writer.kill().unwrap();
        writer.wait().unwrap();
        let acknowledged = acknowledgements.last().unwrap_or(early);

        let store = SqliteStore::open(&path).unwrap();
        let _turn = block_on(store.lock()).unwrap();
        let size = size(&store);
        assert!(size >= acknowledged && size.is_multiple_of(10), "{size} after {acknowledged}");
        let read = block_on(store.read_at((0..size).collect()));
        assert_eq!(read, Ok((0..size).map(entry).collect()));
    }
}
