//! A workflow with one coding, and a model whose every reply a test decides.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use warrant_models::fake::{Response, Server};

use crate::sandbox::Sandbox;

pub const RUN: &[&str] = &["run", "coding.yaml"];
pub const CALLS_IN_FLIGHT: usize = 6;
/// Every source of [`villages`] holds these words.
pub const TROUBLE: &str = "the pump broke";

/// Writes `coding.yaml`. Each of `keys` is a further line of the coding's `spec`.
pub fn write_workflow(sandbox: &Sandbox, model: &str, keys: &[&str]) {
    let keys = keys.join("\n      ");
    let workflow = format!(
        "id: pumps
question: Do the pumps work?
steps:
  - id: frame
    type: sample
    spec: {{method: all}}
    outputs: [{{name: villages, type: source_set}}]
  - id: read
    type: code
    inputs: [villages]
    spec:
      model: {model}
      {keys}
      instruction: Mark what is said about the pump.
      columns:
        - name: state
          type: category
          means: how the pump is
          values:
            - {{name: broken, means: it gives no water}}
            - {{name: working, means: it gives water}}
        - {{name: days, type: number, means: for how long, required: false}}
    outputs: [{{name: quotes, type: quotes}}]
  - id: count
    type: compute
    inputs: [quotes]
    spec:
      figures:
        broken: {{reduce: share, over: units, where: {{state: broken}}}}
    outputs: [{{name: figures, type: table}}]
  - id: weigh
    type: judge
    inputs: [figures]
    spec:
      rubric:
        verdicts: [{{name: good, means: most work}}, {{name: poor, means: most do not}}]
        criteria:
          - name: upkeep
            standards:
              - {{verdict: good, means: half at most broke, rule: {{metric: broken, lte: 0.5}}}}
              - {{verdict: poor, means: more than that}}
        overall: {{combine: worst}}
    outputs: [{{name: verdict, type: judgement}}]
"
    );
    sandbox.write("coding.yaml", workflow);
}

/// A project with the sources `v0`, `v1` and so on. Each text names its own source.
pub fn villages(count: usize) -> Sandbox {
    let sources: Vec<_> =
        (0..count).map(|n| (format!("v{n}"), format!("In v{n}, {TROUBLE} in May."))).collect();
    Sandbox::with_sources(&sources.iter().map(|(n, t)| (&**n, &**t)).collect::<Vec<_>>())
}

/// A reply that codes each quote as `broken`.
pub fn broken(quotes: &[&str]) -> Response {
    rows(quotes.iter().map(|quote| json!({"quote": quote, "state": "broken"})).collect())
}

pub fn rows(rows: Value) -> Response {
    Response::content(json!({"quotes": rows}).to_string())
}

/// Each row of a run's coding as `source start..end`.
pub fn places(run: &Value) -> Vec<String> {
    let place = |row: &Value| {
        format!("{} {}..{}", row["source"].as_str().unwrap(), row["start"], row["end"])
    };
    run["results"]["quotes"]["rows"].as_array().unwrap().iter().map(place).collect()
}

/// Each unread chunk of a run's coding as `source why`.
pub fn unread(run: &Value) -> Vec<String> {
    let chunks = run["results"]["quotes"]["unread"].as_array().unwrap().iter();
    chunks.map(|c| ["source", "why"].map(|key| c[key].as_str().unwrap()).join(" ")).collect()
}

/// The limit only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub struct Asked<'a> {
    pub text: &'a str,
    /// How often this text was sent before.
    pub before: usize,
}

impl Asked<'_> {
    pub fn is_about(&self, village: &str) -> bool {
        self.text.contains(&format!("In {village},"))
    }
}

pub struct Model {
    pub server: Server,
    shared: Arc<(Mutex<Traffic>, Condvar)>,
}

#[derive(Default)]
struct Traffic {
    requests: Vec<Value>,
    by_text: HashMap<String, usize>,
    /// Requests beyond this many wait for their answers.
    limit: Option<usize>,
}

impl Model {
    /// Starts a server, and points the sandbox and its `coding.yaml` at it.
    pub fn serve(
        sandbox: &mut Sandbox,
        keys: &[&str],
        script: impl Fn(Asked) -> Response + Send + Sync + 'static,
    ) -> Self {
        let shared = Arc::<(Mutex<Traffic>, Condvar)>::default();
        let theirs = shared.clone();
        let server = Server::start(move |request| {
            let text = request["messages"][1]["content"].as_str().unwrap();
            let mut traffic = theirs.0.lock().unwrap();
            let number = traffic.requests.len();
            traffic.requests.push(request.clone());
            let before = *traffic.by_text.entry(text.into()).and_modify(|n| *n += 1).or_default();
            drop(theirs.1.wait_while(traffic, |t| t.limit.is_some_and(|limit| number >= limit)));
            script(Asked { text, before })
        });
        sandbox.set("WARRANT_LOCAL_URL", &server.url());
        write_workflow(sandbox, "local/reader", keys);
        Self { server, shared }
    }

    /// A model that finds [`TROUBLE`] in every text.
    pub fn faultless(sandbox: &mut Sandbox, keys: &[&str]) -> Self {
        Self::serve(sandbox, keys, |_| broken(&[TROUBLE]))
    }

    pub fn requests(&self) -> Vec<Value> {
        self.shared.0.lock().unwrap().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.shared.0.lock().unwrap().requests.len()
    }

    /// Holds back the answer to every request after the first `limit`, or to none.
    pub fn answer_only(&self, limit: Option<usize>) {
        self.shared.0.lock().unwrap().limit = limit;
        self.shared.1.notify_all();
    }

    #[track_caller]
    pub fn wait_for(&self, requests: usize) {
        wait_until(&format!("{requests} requests came"), || self.count() >= requests);
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.answer_only(None);
    }
}
