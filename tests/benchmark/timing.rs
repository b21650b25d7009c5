//! Runs the binary on a ledger of its own, and measures the whole process.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;
use wait4::Wait4;

use crate::material::Material;

const REPEATS: usize = 21;

pub struct Bench {
    folder: TempDir,
    model_url: String,
}

pub struct Timed {
    pub seconds: f64,
    pub peak_megabytes: u64,
}

impl Bench {
    /// The ledger lies in the build's folder, since a temporary one may be memory and never sync.
    pub fn new(material: &Material) -> Self {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        material.write(folder.path()).unwrap();
        let bench = Self { folder, model_url: String::new() };
        bench.time(&["init", "--name", "benchmark"]);
        bench.time(&["source", "add", "docs", "--attributes", "attributes.csv"]);
        bench
    }

    pub fn asking(self, model_url: impl Into<String>) -> Self {
        Self { model_url: model_url.into(), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn time(&self, arguments: &[&str]) -> Timed {
        let started = Instant::now();
        let ended = self.command(arguments).stdout(Stdio::null()).spawn().unwrap().wait4().unwrap();
        assert!(ended.status.success(), "{arguments:?}");
        Timed {
            seconds: started.elapsed().as_secs_f64(),
            peak_megabytes: ended.rusage.maxrss / 1_000_000,
        }
    }

    /// Also gives how many events the command wrote.
    pub fn writing(&self, arguments: &[&str]) -> (u64, Timed) {
        let (before, timed) = (self.entries(), self.time(arguments));
        (self.entries() - before, timed)
    }

    /// The median seconds of the command that `turn` gives each time.
    pub fn median<'a>(&self, turn: impl Fn(usize) -> &'a [&'a str]) -> f64 {
        let mut seconds: Vec<_> =
            (0..REPEATS).map(|index| self.time(turn(index)).seconds).collect();
        seconds.sort_by(f64::total_cmp);
        seconds[REPEATS / 2]
    }

    pub fn printed(&self, arguments: &[&str]) -> String {
        String::from_utf8(self.command(arguments).output().unwrap().stdout).unwrap()
    }

    pub fn entries(&self) -> u64 {
        let status: serde_json::Value =
            serde_json::from_str(&self.printed(&["status", "--json"])).unwrap();
        status["entries"].as_u64().unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warrant"));
        command.args(arguments).current_dir(self.folder.path()).env_clear();
        command.env("WARRANT_HOME", self.path("home")).env("WARRANT_LOCAL_URL", &self.model_url);
        command
    }
}
