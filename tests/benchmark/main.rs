//! Times the built `warrant` on generated ledgers, beside the peers that `docs/performance.md` names.
//!
//! `cargo bench -p warrant-cli` runs it at 10,000 and 1,000,000 events. Other sizes follow `--`.

mod material;
mod peers;
mod timing;

use material::Material;
use timing::{Bench, Timed};
use warrant_models::fake::{Response, Server};

/// The keyword run keeps this many sources at every size, so that only the log grows.
const SOURCES: u64 = 1000;
const BATCH: u64 = 100;
const MODEL_SOURCES: u64 = 500;

const QUICK_COMMANDS: &[&[&str]] = &[
    &["key"],
    &["status"],
    &["show", "last"],
    &["show", "last/verdict", "--json"],
    &["source", "list"],
    &["check", "keywords.yaml"],
    &["events", "--after", "5000", "--limit", "100", "--json"],
    &["register", "keywords.yaml"],
];

fn main() {
    let sizes: Vec<u64> = std::env::args().filter_map(|size| size.parse().ok()).collect();
    let sizes = if sizes.is_empty() { vec![10_000, 1_000_000] } else { sizes };
    println!("| Work | Events | Seconds | Events/s | Peak MB | Peer | Against it | Goal |");
    println!("|---|--:|--:|--:|--:|---|--:|---|");
    let starts: Vec<_> = sizes.iter().map(|&size| at_size(size)).collect();
    with_a_model();

    let headings: String = sizes.iter().map(|size| format!(" ms at {size} |")).collect();
    println!("\n| Command |{headings} Growth (goal: within 2×) |");
    println!("|---|{}--:|", "--:|".repeat(sizes.len()));
    for (index, (command, first)) in starts[0].iter().enumerate() {
        let times: String =
            starts.iter().map(|at| format!(" {:.1} |", at[index].1 * 1e3)).collect();
        println!("| `{command}` |{times} {:.2}× |", starts[starts.len() - 1][index].1 / first);
    }
}

/// Prints the bulk work's rows, and gives each quick command's seconds.
fn at_size(size: u64) -> Vec<(String, f64)> {
    let bench = Bench::new(&Material::new(size / BATCH, BATCH));
    let signing = peers::signatures_per_second();
    let (events, timed) = bench.writing(&["run", "supplied.yaml", "--supply", "coding=rows.csv"]);
    let share = format!("{:.0}%", 100.0 * events as f64 / timed.seconds / signing);
    row("Append, batches of 100", events, &timed, [&rate("signing alone", signing), &share, "60%"]);

    let bench = Bench::new(&Material::new(SOURCES, (size / SOURCES).saturating_sub(2).max(1)));
    let (events, timed) = bench.writing(&["run", "keywords.yaml"]);
    row("Run, by keywords", events, &timed, [""; 3]);
    bench.time(&["accept", "last/verdict"]);
    let events = bench.entries();
    row("Export", events, &bench.time(&["export", "-o", "bundle.zip"]), ["", "", "500 MB"]);

    let (key, bundle) = (bench.printed(&["key"]), bench.path("bundle.zip"));
    let verifying = peers::verifications_per_second(&bundle);
    let timed = bench.time(&["audit", "bundle.zip", "--key", key.trim()]);
    let ratio = format!("{:.1}× as fast", events as f64 / timed.seconds / verifying);
    row(
        "Audit with replay",
        events,
        &timed,
        [&rate("verifying alone", verifying), &ratio, "2×, 500 MB"],
    );

    let (parsing, timed) = (peers::seconds_to_parse(&bundle), bench.time(&["rebuild"]));
    let ratio = format!("{:.1}× as long", timed.seconds / parsing);
    row(
        "Rebuild",
        events,
        &timed,
        [&rate("parsing alone", events as f64 / parsing), &ratio, "within 5×"],
    );

    let quick =
        QUICK_COMMANDS.iter().map(|&command| (command.join(" "), bench.median(|_| command)));
    let mut quick: Vec<_> = quick.collect();
    let accept =
        |turn: usize| [&["accept", "last/figures"][..], &["accept", "last/verdict"]][turn % 2];
    quick.push(("accept".into(), bench.median(accept)));
    quick
}

/// A run's own overhead: the model answers at once, with the first sentences of each text.
fn with_a_model() {
    let server = Server::start(|request| {
        let text = request["messages"][1]["content"].as_str().unwrap_or_default();
        let row = |quote| serde_json::json!({"segment": 1, "quote": quote, "topic": "water"});
        let quotes: Vec<_> = text.split_inclusive(". ").skip(1).take(5).map(row).collect();
        Response::content(serde_json::json!({"quotes": quotes}).to_string())
    });
    let bench = Bench::new(&Material::new(MODEL_SOURCES, 30)).asking(server.url());
    let (events, timed) = bench.writing(&["run", "model.yaml"]);
    assert_eq!(server.requests() as u64, MODEL_SOURCES);
    row("Run, 500 calls answered at once", events, &timed, [""; 3]);
}

fn rate(work: &str, per_second: f64) -> String {
    format!("{work}, {per_second:.0}/s")
}

fn row(work: &str, events: u64, timed: &Timed, [peer, against, goal]: [&str; 3]) {
    let Timed { seconds, peak_megabytes } = timed;
    let rate = events as f64 / seconds;
    println!(
        "| {work} | {events} | {seconds:.2} | {rate:.0} | {peak_megabytes} | {peer} | {against} | {goal} |"
    );
}
