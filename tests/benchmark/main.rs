//! Times the built `warrant` on generated ledgers, beside the peers that `docs/performance.md` names.
//!
//! `cargo bench -p warrant-cli` runs it at 10,000 and 1,000,000 events. Other sizes follow `--`,
//! as does `ledger` or `service` to run only that part.

mod material;
mod peers;
mod postgres;
mod service;
mod timing;

use std::time::Duration;

use material::Material;
use service::{CLIENTS, Load, Service};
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
    let wanted = |other: &str| !std::env::args().any(|argument| argument == other);
    if wanted("service") {
        on_a_ledger();
    }
    if wanted("ledger") {
        through_the_service();
    }
}

fn through_the_service() {
    let (service, signing) = (Service::start(), peers::signatures_per_second());
    let single =
        Load { clients: CLIENTS, rows_each: 1, idempotency_keys: false, pause: Duration::ZERO };
    let rates = [single, Load { idempotency_keys: true, ..single }]
        .map(|load| service.rows_per_second(load));
    let bytes = service.event_bytes();
    let inserts = postgres::inserts_per_second(bytes);
    println!(
        "\n| Signed, durable HTTP writes, {CLIENTS} clients | Rows/s | Peer | Against it | Goal |"
    );
    println!("|---|--:|---|--:|---|");
    for (work, rows) in
        ["A row a request", "The same, with idempotency keys"].into_iter().zip(rates)
    {
        let peer = inserts
            .map_or("no PostgreSQL found".into(), |n| rate(&format!("pgbench, {bytes} bytes"), n));
        let ratio = inserts.map(|inserts| format!("{:.2}×", rows / inserts)).unwrap_or_default();
        println!("| {work} | {rows:.0} | {peer} | {ratio} | 2× |");
    }
    let rows = service.rows_per_second(Load { rows_each: BATCH as usize, ..single });
    let (peer, share) = (rate("signing alone", signing), 100.0 * rows / signing);
    println!("| {BATCH} rows a request | {rows:.0} | {peer} | {share:.0}% | 60% |");

    println!(
        "\n| From commit to subscriber | Median ms | 99th percentile ms (goal: 10) |\n|---|--:|--:|"
    );
    let steady = Load { clients: 1, pause: Duration::from_millis(5), ..single };
    let cases = [
        ("100 subscribers, one writer that pauses 5 ms", 100, steady),
        ("One subscriber, 64 writers flat out", 1, single),
    ];
    for (case, subscribers, load) in cases {
        let [median, tail] = service.delays(subscribers, load);
        println!("| {case} | {median:.1} | {tail:.1} |");
    }

    println!("\n| Read, on the log that those writes left | Median ms |\n|---|--:|");
    for path in [
        "questions",
        "runs/last",
        "sources",
        "events?after=5000&limit=100",
        "checkpoint",
        "tile/0/001",
    ] {
        println!("| `GET {path}` | {:.2} |", service.milliseconds_to_get(path));
    }
    let slowest = service.slowest_command(single);
    println!("\nAdding a source, among 64 writers flat out, took at most {slowest:.0} ms.");
}

fn on_a_ledger() {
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
