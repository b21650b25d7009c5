//! An honest ledger, and the means for whoever holds its key to sign a different one.

use std::collections::HashMap;
use std::fs::File;
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use serde_json::{Value, json};
use warrant_audit::bundle::{self, Bundle};
use warrant_audit::report::Report;
use warrant_audit::scan::{Fault, LogSource, RawEntry};
use warrant_ledger::Home;
use warrant_log::{
    Body, Checkpoint, Entry, Frontier, Hash, Id, Salt, SigningKey, Statement, VerifierKey,
    canonical, leaf_hash,
};
use warrant_models::fake::{Response, Server};

use crate::sandbox::{Ran, Sandbox};

/// The honest ledger's runs, in order. Each was accepted, and the last was then withdrawn.
#[derive(Clone, Copy)]
pub enum Run {
    Model,
    /// The model's run again, with every call reused.
    Reused,
    Keywords,
    Supplied,
}

/// The steps of each run's workflow.
pub const DRAW: u16 = 0;
pub const READ: u16 = 1;
pub const COUNT: u16 = 2;
pub const JUDGE: u16 = 3;

const NAMES: [&str; 4] = ["abena", "bongani", "chipo", "dalia"];
const GAIN: &str = "Our harvest lasted until March.";
const LOSS: &str = "Some of the older grain rotted in the wooden store.";

fn workflow(model: &str) -> String {
    let words =
        |word| if model == "keywords" { format!(", keywords: [{word}]") } else { "".into() };
    let (gain, loss) = (words("lasted"), words("rotted"));
    format!(
        "id: granary
question: Did the sacks help, according to {model}?
steps:
  - id: choose
    type: sample
    spec: {{method: random, n: 3, seed: 7}}
    outputs: [{{name: interviews, type: source_set}}]
  - id: marking
    type: code
    inputs: [interviews]
    spec:
      model: {model}
      instruction: Mark what became of the maize.
      columns:
        - name: finding
          type: category
          means: what happened
          values: [{{name: gain, means: plenty{gain}}}, {{name: loss, means: spoilage{loss}}}]
    outputs: [{{name: findings, type: quotes}}]
  - id: tally
    type: compute
    inputs: [findings]
    spec: {{figures: {{losing: {{reduce: share, over: units, where: {{finding: loss}}}}}}}}
    outputs: [{{name: figures, type: table}}]
  - id: weigh
    type: judge
    inputs: [figures]
    spec:
      rubric:
        verdicts: [{{name: good, means: few lost}}, {{name: poor, means: many lost}}]
        criteria:
          - name: reliability
            standards: [{{verdict: good, rule: {{metric: losing, lte: 0.3}}}}, {{verdict: poor}}]
    outputs: [{{name: verdict, type: judgement}}]
"
    )
}

/// An exact row, a dropped one, a refused one and a near one, whatever the interview.
fn marks(_: &Value) -> Response {
    let rows = [
        (GAIN, "gain"),
        ("We bought a tractor with the profit.", "gain"),
        (GAIN, "windfall"),
        ("Some of the grain rotted in the wooden store.", "loss"),
    ];
    let rows =
        rows.map(|(quote, finding)| json!({"segment": 1, "quote": quote, "finding": finding}));
    Response::content(json!({"quotes": rows}).to_string())
}

/// A project that has had each of [`Run`], and afterwards a source that came, changed and went.
fn honest_project() -> Sandbox {
    let texts = NAMES.map(|name| format!("They call me {name}. {GAIN} {LOSS} Nothing was sold."));
    let sources: Vec<_> = NAMES.into_iter().zip(texts.iter().map(String::as_str)).collect();
    let mut sandbox = Sandbox::with_sources(&sources);
    let server = Server::start(marks);
    sandbox.set("WARRANT_LOCAL_URL", &server.url());
    let rows = NAMES.map(|name| format!("{name},{GAIN},gain\n{name},{LOSS},loss\n"));
    sandbox.write("rows.csv", format!("source,quote,finding\n{}", rows.concat()));
    for model in ["local/marker", "local/marker", "keywords", "supplied"] {
        sandbox.write("workflow.yaml", workflow(model));
        let supply: &[_] =
            if model == "supplied" { &["--supply", "marking=rows.csv"] } else { &[] };
        sandbox.ok(&[&["run", "workflow.yaml"], supply].concat());
        sandbox.ok(&["accept", "last/verdict"]);
    }
    sandbox.ok(&["withdraw", "last/verdict", "--reason", "Muddled spreadsheet"]);
    for text in ["Locusts came.", "Locusts came twice."] {
        sandbox.write("late/zawadi.txt", text);
        sandbox.ok(&["source", "add", "late"]);
    }
    sandbox.write("villages.csv", "name,village\nzawadi,Kisumu\n");
    sandbox.ok(&["source", "add", "late", "--attributes", "villages.csv"]);
    sandbox.ok(&["source", "remove", "zawadi"]);
    sandbox
}

#[derive(Clone)]
pub struct Event {
    /// Its key, facts and commitment are filled in when it is signed.
    pub statement: Statement<'static>,
    pub facts: Value,
    pub body: Value,
    pub withheld: bool,
    pub key: SigningKey,
    /// Its position in the honest log, by which other events cite it.
    was: Option<u64>,
}

impl Event {
    /// The same event under a fresh id, cited by nothing.
    pub fn copy(&self) -> Self {
        let statement = Statement { id: fresh_id(), ..self.statement.clone() };
        Self { statement, was: None, ..self.clone() }
    }
}

pub fn fresh_id() -> Id {
    Id(fastrand::u128(..).to_be_bytes())
}

/// The events of a log, open to any edit. Citations follow the events that they cite.
#[derive(Clone)]
pub struct Forgery {
    events: Vec<Event>,
    key: SigningKey,
}

impl Deref for Forgery {
    type Target = Vec<Event>;

    fn deref(&self) -> &Vec<Event> {
        &self.events
    }
}

impl DerefMut for Forgery {
    fn deref_mut(&mut self) -> &mut Vec<Event> {
        &mut self.events
    }
}

impl Forgery {
    pub fn unedited() -> Self {
        static HONEST: LazyLock<Forgery> = LazyLock::new(|| Forgery::of(&honest_project()));
        HONEST.clone()
    }

    fn of(sandbox: &Sandbox) -> Self {
        sandbox.audit();
        let mut bundle = Bundle::open(sandbox.path("bundle.zip")).unwrap();
        bundle.checkpoint().unwrap();
        let pages =
            std::iter::from_fn(|| Some(bundle.next_page().unwrap()).filter(|p| !p.is_empty()));
        let entries: Vec<_> = pages.flatten().collect();
        let ledger = Entry::parse(&entries[0].leaf).unwrap().statement.ledger;
        let key = Home::at(sandbox.path("home")).key(ledger).unwrap().unwrap();
        let events = entries.iter().map(|RawEntry { leaf, body }| {
            let Entry { statement, position, .. } = Entry::parse(leaf).unwrap();
            Event {
                facts: serde_json::from_str(&statement.facts).unwrap(),
                body: serde_json::from_str(&body.as_ref().unwrap().json).unwrap(),
                statement: statement.into_owned(),
                withheld: false,
                key: key.clone(),
                was: Some(position),
            }
        });
        Self { events: events.collect(), key }
    }

    pub fn positions(&self, kind: &str) -> Vec<usize> {
        (0..self.len()).filter(|&at| self[at].statement.kind == kind).collect()
    }

    pub fn id_of(&self, run: Run) -> Id {
        self[self.positions("run.started")[run as usize]].statement.subjects.run.unwrap()
    }

    /// The positions of a run's events of one type.
    pub fn all(&self, run: Run, kind: &str) -> Vec<usize> {
        let run = Some(self.id_of(run));
        self.positions(kind)
            .into_iter()
            .filter(|&at| self[at].statement.subjects.run == run)
            .collect()
    }

    pub fn first(&self, run: Run, kind: &str) -> usize {
        self.all(run, kind)[0]
    }

    pub fn result(&self, run: Run, step: u16) -> usize {
        self.all(run, "result.produced")[usize::from(step)]
    }

    pub fn registration(&self, run: Run) -> usize {
        let version = self[self.first(run, "run.started")].statement.subjects.version;
        self.iter().position(|event| event.statement.subjects.version == version).unwrap()
    }

    /// The position at which the source that an event is about was added.
    pub fn source_of(&self, at: usize) -> usize {
        let source = self[at].statement.subjects.source;
        self.iter().position(|event| event.statement.subjects.source == source).unwrap()
    }

    /// The interview that every draw leaves out.
    pub fn undrawn(&self) -> Id {
        let drawn = &self[self.result(Run::Keywords, DRAW)].body["result"]["source_set"]["sources"];
        let mut sources = self.iter().filter_map(|event| event.statement.subjects.source);
        sources.find(|id| !drawn.as_array().unwrap().contains(&json!(id))).unwrap()
    }

    /// Gives a registration the version that its edited method hashes to.
    pub fn rehash(&mut self, registration: usize) {
        let body = &mut self[registration].body;
        let method = canonical::to_string(&body["method"]).unwrap();
        body["version"] = json!(Hash::of(method.as_bytes()));
    }

    /// Audits the signed bundle through the command line, under the ledger's key.
    pub fn audit(&self, arguments: &[&str]) -> Ran {
        let sandbox = Sandbox::empty();
        bundle::write(&mut self.sign(), File::create(sandbox.path("bundle.zip")).unwrap()).unwrap();
        let key = self.verifier().to_string();
        sandbox.run(&[&["audit", "bundle.zip", "--key", &key], arguments].concat())
    }

    /// The exit code and the JSON report.
    pub fn report(&self, arguments: &[&str]) -> (Option<i32>, Value) {
        let ran = self.audit(&[arguments, &["--json"]].concat());
        (ran.code, serde_json::from_str(&ran.stdout).unwrap())
    }

    /// Quicker, for a test that audits hundreds.
    pub fn audit_in_process(&self) -> Report {
        warrant_audit::audit(Ok(self.sign()), Some(&self.verifier()), None)
    }

    fn verifier(&self) -> VerifierKey {
        VerifierKey::of_ledger(self[0].statement.ledger, self.key.public())
    }

    fn sign(&self) -> Signed {
        let places = self.iter().zip(0..).filter_map(|(event, now)| Some((event.was?, now)));
        let places: HashMap<u64, u64> = places.collect();
        let moved = places.iter().any(|(was, now)| was != now);
        let mut tree = Frontier::new();
        let entries = self.iter().cloned().zip(0..).map(|(mut event, position)| {
            if moved {
                renumber(&mut event, &places);
            }
            let json = canonical::to_string(&event.body).unwrap();
            let body = Body { salt: Salt([7; 32]), json };
            let statement = Statement {
                body: body.commitment(),
                facts: canonical::to_string(&event.facts).unwrap().into(),
                key: event.key.public(),
                ..event.statement
            };
            let leaf =
                statement.sign(&event.key).unwrap().leaf(position, "2027-01-04T12:00:00.000Z");
            tree.push(leaf_hash(leaf.as_bytes()));
            RawEntry { leaf, body: (!event.withheld).then_some(body) }
        });
        let entries = entries.collect();
        let checkpoint = Checkpoint { origin: self.verifier().name, head: tree.head() };
        Signed { checkpoint: checkpoint.sign(&self.key), entries }
    }
}

fn renumber(event: &mut Event, places: &HashMap<u64, u64>) {
    let follow = |cited: &mut Value| {
        if let Some(now) = cited.as_u64().and_then(|was| places.get(&was)) {
            *cited = json!(now);
        }
    };
    for (name, fact) in event.facts.as_object_mut().unwrap() {
        match name.as_str() {
            "reused" | "result" | "replaces" | "accepted" => follow(fact),
            "inputs" => fact.as_array_mut().unwrap().iter_mut().for_each(follow),
            _ => {}
        }
    }
    if let Some(cites) = event.body.pointer_mut("/result/quotes/cites") {
        let ranges: Vec<(u64, u64)> = serde_json::from_value(cites.take()).unwrap();
        let rows = ranges.into_iter().flat_map(|(start, end)| start..end);
        let rows: Vec<u64> = rows.filter_map(|was| places.get(&was).copied()).collect();
        let stretches = rows.chunk_by(|a, b| a + 1 == *b);
        *cites = stretches.map(|rows| json!([rows[0], rows[0] + rows.len() as u64])).collect();
    }
}

struct Signed {
    checkpoint: String,
    entries: Vec<RawEntry>,
}

impl LogSource for Signed {
    fn checkpoint(&mut self) -> Result<String, Fault> {
        Ok(self.checkpoint.clone())
    }

    fn next_page(&mut self) -> Result<Vec<RawEntry>, Fault> {
        Ok(std::mem::take(&mut self.entries))
    }
}
