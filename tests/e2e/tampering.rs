//! What someone without the key can do to a bundle or a ledger: change it, or withhold from it.

use std::io::{Cursor, Read, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::forger::Run::{Keywords, Model, Reused};
use crate::forger::{Forgery, JUDGE};
use crate::sandbox::{Ran, Sandbox};

const MEMBERS: [&str; 3] = ["checkpoint", "entries.jsonl", "bodies.jsonl"];
const ENTRIES: usize = 1;
const BODIES: usize = 2;

const GOATS: &str = "id: goats
question: How many households got goats?
steps:
  - id: read
    type: code
    spec:
      instruction: Mark each gift.
      columns:
        - {name: gift, type: category, means: a gift, values: [{name: goat, means: goats, keywords: [goats]}]}
    outputs: [{name: gifts, type: quotes}]
  - id: count
    type: compute
    inputs: [gifts]
    spec: {figures: {share: {reduce: share, over: units, where: {gift: goat}}}}
    outputs: [{name: figures, type: table}]
";

/// An exported project, of which one source in eleven speaks of goats.
struct Exported {
    sandbox: Sandbox,
    key: String,
    members: [Vec<u8>; 3],
}

impl Exported {
    fn new() -> Self {
        let names: Vec<_> = (1..=10).map(|number| format!("farm{number}")).collect();
        let mut sources: Vec<_> =
            names.iter().map(|name| (name.as_str(), "We got hens.")).collect();
        sources.push(("herder", "We got 3 goats."));
        let sandbox = Sandbox::with_sources(&sources);
        sandbox.write("goats.yaml", GOATS);
        sandbox.ok(&["run", "goats.yaml"]);
        sandbox.ok(&["accept", "last/figures"]);
        sandbox.audit();
        let mut zip =
            ZipArchive::new(std::fs::File::open(sandbox.path("bundle.zip")).unwrap()).unwrap();
        let members = MEMBERS.map(|name| {
            let mut bytes = Vec::new();
            zip.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
            bytes
        });
        Self { key: sandbox.key(), sandbox, members }
    }

    /// Zips the edited members soundly, so that no checksum of the zip's does the audit's work.
    fn audit(&self, edit: impl FnOnce(&mut [Vec<u8>; 3])) -> Ran {
        let mut members = self.members.clone();
        edit(&mut members);
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in MEMBERS.into_iter().zip(members) {
            zip.start_file(name, SimpleFileOptions::DEFAULT).unwrap();
            zip.write_all(&bytes).unwrap();
        }
        self.audit_file(zip.finish().unwrap().get_ref())
    }

    fn audit_file(&self, bytes: &[u8]) -> Ran {
        self.sandbox.write("edited.zip", bytes);
        self.sandbox.run(&["audit", "edited.zip", "--key", &self.key])
    }
}

fn edit_lines(member: &mut Vec<u8>, edit: impl FnOnce(&mut Vec<&[u8]>)) {
    let mut lines = member.split_inclusive(|&byte| byte == b'\n').collect();
    edit(&mut lines);
    *member = lines.concat();
}

#[track_caller]
fn assert_failed(ran: Ran, words: &str) {
    assert!(ran.code == Some(1) && ran.stdout.contains(words), "{ran:?}");
}

#[test]
fn a_changed_byte_fails() {
    let exported = Exported::new();
    assert_eq!(exported.audit(|_| {}).code, Some(0));
    let mut random = fastrand::Rng::with_seed(1);
    for member in 0..MEMBERS.len() {
        for _ in 0..20 {
            let (at, bit) = (random.usize(..exported.members[member].len()), random.u8(..8));
            let ran = exported.audit(|members| members[member][at] ^= 1 << bit);
            assert_eq!(ran.code, Some(1), "byte {at} of {}: {ran:?}", MEMBERS[member]);
        }
    }
}

#[test]
fn entries_removed_swapped_or_cut_off_fail() {
    let exported = Exported::new();
    let entries = |edit: fn(&mut Vec<&[u8]>)| exported.audit(|m| edit_lines(&mut m[ENTRIES], edit));
    assert_failed(entries(|lines| _ = lines.remove(5)), "FAILED at entry 5");
    assert_failed(entries(|lines| lines.swap(5, 6)), "FAILED at entry 5");
    assert_failed(entries(|lines| lines.insert(5, lines[4])), "FAILED at entry 5");
    let cut = exported.audit(|members| {
        for member in [ENTRIES, BODIES] {
            edit_lines(&mut members[member], |lines| lines.truncate(20));
        }
    });
    assert_failed(cut, "and the log holds 20");
}

#[test]
fn a_file_that_is_not_a_whole_zip_fails() {
    let exported = Exported::new();
    let whole = std::fs::read(exported.sandbox.path("bundle.zip")).unwrap();
    for bytes in [b"", &b"source,quote\n"[..], &whole[..whole.len() / 2]] {
        assert_failed(exported.audit_file(bytes), "FAILED");
    }
}

#[test]
fn only_the_ledgers_own_key_verifies() {
    let Exported { sandbox, .. } = Exported::new();
    let keyless = sandbox.run(&["audit", "bundle.zip"]);
    assert!(keyless.code == Some(3) && keyless.stdout.contains("NOT verified"), "{keyless:?}");
    let other = Sandbox::with_sources(&[]).key();
    assert_failed(sandbox.run(&["audit", "bundle.zip", "--key", &other]), "not the trusted key");
}

#[test]
fn a_share_of_one_in_eleven_survives_export() {
    let Exported { sandbox, members, .. } = Exported::new();
    let bodies = std::str::from_utf8(&members[BODIES]).unwrap();
    assert!(bodies.contains(r#""value":0.09090909090909091"#));
    assert_eq!(sandbox.audit()["questions"][0]["answers"][0]["verified"], true);
}

#[test]
fn a_text_changed_in_the_ledgers_own_file_fails_by_name() {
    let Exported { sandbox, .. } = Exported::new();
    assert_eq!(sandbox.run(&["audit"]).code, Some(0));
    let file =
        rusqlite::Connection::open(sandbox.path(".warrant/projects/trial/log.sqlite")).unwrap();
    let edit = "UPDATE bodies SET json = replace(json, '3 goats', '8 goats') \
                WHERE json LIKE '%\"herder\"%'";
    assert_eq!(file.execute(edit, []).unwrap(), 1);
    drop(file);
    assert_failed(sandbox.run(&["audit"]), "source.added for source herder");
}

/// Whether each acceptance is verified, in the order of [`crate::forger::Run`].
fn verified(report: &Value) -> Vec<bool> {
    let questions = report["questions"].as_array().unwrap().iter();
    let answers = questions.flat_map(|question| question["answers"].as_array().unwrap());
    answers.map(|answer| answer["verified"] == true).collect()
}

#[test]
fn a_withheld_body_leaves_unverified_what_rests_on_it() {
    let honest = Forgery::unedited();
    let row = honest.first(Keywords, "quote.matched");
    for (at, expected) in [
        (row, [true, true, false, true]),
        (honest.result(Keywords, JUDGE), [true, true, false, true]),
        (honest.registration(Keywords), [true, true, false, true]),
        (honest.first(Model, "model.called"), [false, false, true, true]),
        (honest.source_of(row), [false; 4]),
    ] {
        let mut log = honest.clone();
        log[at].withheld = true;
        let (code, report) = log.report(&[]);
        assert_eq!((code, verified(&report)), (Some(3), expected.into()), "entry {at}");
        assert_eq!(report["proves"], json!([]));
    }
}

#[test]
fn with_an_answer_named_only_its_lineage_counts() {
    let mut log = Forgery::unedited();
    let code = |log: &Forgery, run, name| {
        log.audit(&["--answer", &format!("{}/{name}", log.id_of(run).short())]).code
    };
    let (call, verdict) = (log.first(Model, "model.called"), log.result(Keywords, JUDGE));
    log[call].withheld = true;
    assert_eq!(code(&log, Keywords, "verdict"), Some(0));
    assert_eq!(code(&log, Reused, "verdict"), Some(3));
    assert_eq!(code(&log, Reused, "interviews"), Some(0));
    assert_eq!(code(&log, Keywords, "no_such_result"), Some(1));

    log[verdict].body["result"]["judgement"]["verdict"] = json!("good");
    assert_eq!(code(&log, Keywords, "figures"), Some(0));
    assert_eq!(code(&log, Keywords, "verdict"), Some(1));

    let last = log.len() - 1;
    log[last].statement.id = log[0].statement.id;
    assert_eq!(code(&log, Keywords, "figures"), Some(1));
}

#[test]
fn withholding_an_edit_does_not_make_an_answer_look_fresh() {
    let mut log = Forgery::unedited();
    let source = log.source_of(log.first(Keywords, "quote.matched"));
    let mut edit = log[source].copy();
    (edit.statement.kind, edit.withheld) = ("source.revised".into(), true);
    log.push(edit);
    let told = log.audit(&["--answer", &format!("{}/verdict", log.id_of(Keywords))]).stdout;
    let name = log[source].body["name"].as_str().unwrap();
    assert!(told.contains(&format!("source {name} may have changed")), "{told}");
}
