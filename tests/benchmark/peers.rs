//! What the same machine does in the same run, when it does only the bare work.

use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::{Duration, Instant};

use ed25519_dalek::{Signature, VerifyingKey};
use warrant_log::{Entry, STATEMENT_DOMAIN, SigningKey};

const SAMPLE: usize = 10_000;

/// Ed25519 signatures of 500 bytes, on every core.
pub fn signatures_per_second() -> f64 {
    let key = SigningKey::from_seed([7; 32]);
    on_every_core(|index| {
        black_box(key.sign(&[index as u8; 500]));
    })
}

/// The bundle's own signatures, one at a time, on every core. Parsing and the key are not timed.
pub fn verifications_per_second(bundle: &Path) -> f64 {
    let mut signed = Vec::new();
    each_line(bundle, "entries.jsonl", SAMPLE, |leaf| {
        let entry = Entry::parse(leaf).unwrap();
        let key = VerifyingKey::from_bytes(&entry.statement.key.0).unwrap();
        let message = [STATEMENT_DOMAIN, entry.statement_json()].concat();
        signed.push((key, message, Signature::from_bytes(&entry.signature.0)));
    });
    on_every_core(|index| {
        let (key, message, signature) = &signed[index % signed.len()];
        ed25519_dalek::Verifier::verify(key, message.as_bytes(), signature).unwrap();
    })
}

/// Every entry and body into a `serde_json::Value`, on one core. Reading and unzipping are not timed.
pub fn seconds_to_parse(bundle: &Path) -> f64 {
    let mut spent = Duration::ZERO;
    for member in ["entries.jsonl", "bodies.jsonl"] {
        each_line(bundle, member, usize::MAX, |line| {
            let started = Instant::now();
            black_box(serde_json::from_str::<serde_json::Value>(line).unwrap());
            spent += started.elapsed();
        });
    }
    spent.as_secs_f64()
}

fn on_every_core(work: impl Fn(usize) + Sync) -> f64 {
    let cores = std::thread::available_parallelism().unwrap().get();
    let started = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..cores {
            scope.spawn(|| (0..3 * SAMPLE).for_each(&work));
        }
    });
    (cores * 3 * SAMPLE) as f64 / started.elapsed().as_secs_f64()
}

fn each_line(bundle: &Path, member: &str, most: usize, mut take: impl FnMut(&str)) {
    let mut zip = zip::ZipArchive::new(std::fs::File::open(bundle).unwrap()).unwrap();
    let lines = BufReader::new(zip.by_name(member).unwrap()).lines();
    lines.take(most).for_each(|line| take(&line.unwrap()));
}
