//! A folder, a home and a ledger of a test's own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Sandbox {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// A project that holds these sources, each a name and a text.
    pub fn with_sources(sources: &[(&str, &str)]) -> Self {
        let sandbox = Self::empty();
        sandbox.ok(&["init", "--name", "trial"]);
        for (name, text) in sources {
            sandbox.write(&format!("docs/{name}.txt"), text);
        }
        if !sources.is_empty() {
            sandbox.ok(&["source", "add", "docs"]);
        }
        sandbox
    }

    /// Sets a variable for every later command.
    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// The command sees nothing of the caller's environment.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warrant"));
        command.args(arguments).current_dir(self.folder.path()).stdin(Stdio::null()).env_clear();
        command.env("WARRANT_HOME", self.path("home")).env("WARRANT_ACTOR", "Ada");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let ran = Ran {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!(!ran.stderr.contains("panicked"), "{arguments:?}: {ran:?}");
        ran
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(0), "{arguments:?}\n{}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// The message of a command that must be refused.
    #[track_caller]
    pub fn refused(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(1), "{arguments:?}\n{}{}", ran.stdout, ran.stderr);
        ran.stderr
    }

    /// Every event of this type, each with its body.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let lines = self.ok(&["events", "--json", "--type", kind]);
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn key(&self) -> String {
        self.ok(&["key"]).trim().to_owned()
    }

    /// Exports `bundle.zip`, which must verify, and gives the audit's report.
    #[track_caller]
    pub fn audit(&self) -> Value {
        self.ok(&["export", "-o", "bundle.zip"]);
        self.json(&["audit", "bundle.zip", "--key", &self.key()])
    }
}
