use std::fs;
use std::io::{self, Cursor, Read, Write};

use warrant_audit::bundle::{self, Bundle, WriteError, Written};
use warrant_audit::scan::{Fault, LogSource, RawEntry, Scanned};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::logs::{Draft, Log, assert_fault, verify};

const CHECKPOINT: usize = 0;
const ENTRIES: usize = 1;
const BODIES: usize = 2;

type Members = Vec<(&'static str, Vec<u8>)>;

fn export(mut log: Log) -> Vec<u8> {
    let mut zip = Cursor::new(Vec::new());
    bundle::write(&mut log, &mut zip).unwrap();
    zip.into_inner()
}

fn members(log: Log) -> Members {
    let mut archive = ZipArchive::new(Cursor::new(export(log))).unwrap();
    let read = |name| {
        let mut bytes = Vec::new();
        archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        (name, bytes)
    };
    ["checkpoint", "entries.jsonl", "bodies.jsonl"].map(read).into()
}

fn zip(members: &Members) -> Vec<u8> {
    let stored = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, stored).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn with_bundle<T>(zip: &[u8], read: impl FnOnce(Bundle) -> Result<T, Fault>) -> Result<T, Fault> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(zip).unwrap();
    read(Bundle::open(file.path())?)
}

fn audit(zip: &[u8]) -> Result<Scanned, Fault> {
    with_bundle(zip, verify)
}

fn contents(mut bundle: Bundle) -> Result<(String, Vec<RawEntry>), Fault> {
    let pages = std::iter::repeat_with(|| bundle.next_page());
    let pages = pages.take_while(|page| page != &Ok(vec![])).collect::<Result<Vec<_>, _>>()?;
    Ok((bundle.checkpoint()?, pages.concat()))
}

/// Audits a log of six entries after an edit to the lines of one member.
fn audit_edited(member: usize, edit: impl FnOnce(&mut Vec<String>)) -> Result<Scanned, Fault> {
    let mut members = members(Log::of(6));
    let text = String::from_utf8(members[member].1.clone()).unwrap();
    let mut lines = text.split_inclusive('\n').map(str::to_owned).collect();
    edit(&mut lines);
    members[member].1 = lines.concat().into_bytes();
    audit(&zip(&members))
}

fn replace_name(zip: &mut [u8], from: &str, to: &str, times: usize) {
    for _ in 0..times {
        let at = zip.windows(from.len()).position(|bytes| bytes == from.as_bytes()).unwrap();
        zip[at..at + to.len()].copy_from_slice(to.as_bytes());
    }
}

#[test]
fn a_log_comes_back_byte_for_byte() {
    let large = Draft { json: format!("\"{}\"", "é ".repeat(1_500_000)), ..Draft::new(4) };
    let mut log = Log::of(9).with(large);
    [0, 2, 3, 8].into_iter().for_each(|withheld| log.entries[withheld].body = None);

    let mut zip = Cursor::new(Vec::new());
    assert_eq!(
        bundle::write(&mut log.clone(), &mut zip).unwrap(),
        Written { entries: 9, bodies: 5 }
    );
    assert_eq!(audit(zip.get_ref()).unwrap().bodies_missing, 4);
    assert!(with_bundle(zip.get_ref(), contents) == Ok((log.checkpoint, log.entries)));
}

#[test]
fn members_may_come_in_any_order_and_bodies_may_all_be_withheld() {
    let mut members = members(Log::of(3));
    members[BODIES].1.clear();
    members.reverse();
    assert_eq!(audit(&zip(&members)).unwrap().bodies_missing, 3);
}

#[test]
fn no_byte_of_any_member_can_change() {
    let honest = members(Log::of(2));
    assert!(audit(&zip(&honest)).is_ok());
    for (member, (name, bytes)) in honest.iter().enumerate() {
        // These reach a neighbouring digit, the slack bits of base64, and a letter's other case.
        for (at, flip) in (0..bytes.len()).flat_map(|at| [(at, 0x01), (at, 0x20)]) {
            let mut changed = honest.clone();
            changed[member].1[at] ^= flip;
            assert!(audit(&zip(&changed)).is_err(), "byte {at} of {name}, flipped by {flip}");
        }
    }
}

#[test]
fn a_damaged_zip_fails_or_gives_the_same_log() {
    let log = Log::of(2);
    let (honest, expected) = (export(log.clone()), (log.checkpoint, log.entries));
    for at in 0..honest.len() {
        let mut changed = honest.clone();
        changed[at] ^= 0x81;
        assert!(with_bundle(&changed, contents).ok().is_none_or(|read| read == expected), "{at}");
        assert!(with_bundle(&honest[..at], contents).is_err(), "cut at {at}");
    }
}

#[test]
fn only_the_three_members_are_allowed_and_each_once() {
    let honest = members(Log::of(2));
    for missing in 0..3 {
        let mut members = honest.clone();
        let (name, _) = members.remove(missing);
        assert_fault(audit(&zip(&members)), None, &format!("it has no {name}"));
    }

    let mut extra = zip(&[honest.clone(), vec![("entries.other", vec![])]].concat());
    assert_fault(audit(&extra), None, "an unknown file, entries.other");
    replace_name(&mut extra, "entries.other", "entries.jsonl", 2);
    assert_fault(audit(&extra), None, "two files of one name");

    let mut two_faced = zip(&honest);
    replace_name(&mut two_faced, "bodies.jsonl", "hidden.jsonl", 1);
    assert_fault(audit(&two_faced), None, "headers disagree");
}

#[test]
fn other_files_are_not_bundles() {
    let folder = tempfile::tempdir().unwrap();
    let open = |name| Bundle::open(folder.path().join(name)).and_then(verify);
    fs::write(folder.path().join("notes"), "We got 3 goats.").unwrap();
    assert_fault(open("notes"), None, "is not a bundle");
    assert_fault(open("absent"), None, "could not read");
    assert_fault(open("."), None, "it is not a file");
}

#[test]
fn bodies_come_in_order_once_each_and_within_the_log() {
    assert_fault(audit_edited(BODIES, |lines| lines.swap(2, 3)), Some(4), "it is for entry 2");
    let repeat = |at: usize| move |lines: &mut Vec<String>| lines.insert(at, lines[at].clone());
    assert_fault(audit_edited(BODIES, repeat(1)), Some(2), "line 3 of bodies.jsonl is repeated");
    assert_fault(audit_edited(BODIES, repeat(5)), None, "line 7 of bodies.jsonl is repeated");
    let beyond = |lines: &mut Vec<String>| lines.push(lines[5].replace(":5,", ":6,"));
    assert_fault(audit_edited(BODIES, beyond), None, "entry 6, which is beyond the log");
}

#[test]
fn entries_that_are_cut_removed_or_swapped_fail() {
    let cut = audit_edited(ENTRIES, |lines| lines.truncate(4));
    assert_fault(cut, None, "the checkpoint covers 6 entries and the log holds 4");
    assert_fault(audit_edited(ENTRIES, |lines| drop(lines.remove(2))), Some(2), "missing");
    assert_fault(audit_edited(ENTRIES, |lines| lines.swap(1, 4)), Some(1), "out of order");
}

#[test]
fn every_line_ends_in_a_bare_line_break() {
    for (member, position) in [(CHECKPOINT, None), (ENTRIES, Some(5)), (BODIES, Some(5))] {
        let ending = |end: &'static str| {
            audit_edited(member, |lines| {
                let last = lines.pop().unwrap();
                lines.push(last.replace('\n', end));
            })
        };
        assert_fault(ending(""), position, "does not end in a line break");
        assert_fault(ending("\r\n"), position, "carriage return");
        assert!(ending("\n\n").is_err());
    }
}

#[test]
fn an_overlong_line_is_refused_by_its_limit() {
    for (member, position, words) in [
        (CHECKPOINT, None, "longer than 65536 bytes"),
        (ENTRIES, Some(1), "longer than 65535 bytes"),
    ] {
        let outcome = audit_edited(member, |lines| lines[1].insert_str(0, &" ".repeat(70_000)));
        assert_fault(outcome, position, words);
    }
}

#[test]
fn writing_tells_a_failed_source_from_a_failed_disk() {
    struct Broken;
    impl LogSource for Broken {
        fn checkpoint(&mut self) -> Result<String, Fault> {
            Ok(String::new())
        }
        fn next_page(&mut self) -> Result<Vec<RawEntry>, Fault> {
            Err(Fault::at(0, "it is missing"))
        }
    }
    assert!(matches!(bundle::write(&mut Broken, Cursor::new(vec![])), Err(WriteError::Source(_))));

    let log = Log::of(3);
    for room in (0..export(log.clone()).len()).rev().step_by(97) {
        let outcome =
            bundle::write(&mut log.clone(), Cursor::new(vec![0; room].into_boxed_slice()));
        assert!(
            matches!(outcome, Err(WriteError::Output(e)) if e.kind() == io::ErrorKind::WriteZero)
        );
    }
}
