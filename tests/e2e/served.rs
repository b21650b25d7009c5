//! A `warrant serve` of a test's own, on a free port of loopback, and a client for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::scripted::wait_until;

/// The server is killed when this is dropped.
pub struct Served {
    pub process: Child,
    /// Such as `http://127.0.0.1:40123`.
    pub origin: String,
}

/// One person's way into one project.
#[derive(Clone)]
pub struct Api {
    client: Client,
    /// The project's address, without a final slash.
    pub url: String,
    pub token: Option<String>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Sandbox {
    /// `role` may be followed by other options of `token create`.
    pub fn token(&self, role: &[&str]) -> String {
        self.ok(&[&["token", "create", "--role"], role].concat()).trim().to_owned()
    }

    pub fn serve(&self) -> Served {
        self.serve_with(&["--listen", "127.0.0.1:0"])
    }

    /// The server's own log goes to `server.log`.
    pub fn serve_with(&self, options: &[&str]) -> Served {
        let log = std::fs::File::options().append(true).create(true).open(self.path("server.log"));
        let mut command = self.command(&[&["serve", "--json"], options].concat());
        let mut process = command.stdout(Stdio::piped()).stderr(log.unwrap()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let origin =
            serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().expect(&line).into();
        Served { process, origin }
    }
}

impl Served {
    /// The project that [`Sandbox::with_sources`] makes.
    pub fn api(&self, token: Option<&str>) -> Api {
        Api::at(format!("{}/v1/projects/trial", self.origin), token)
    }

    /// Asks the server to shut down, as a service manager would.
    pub fn stop(&mut self) -> std::process::ExitStatus {
        let pid = self.process.id().to_string();
        std::process::Command::new("sh").args(["-c", "kill -TERM $0", &pid]).status().unwrap();
        self.process.wait().unwrap()
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    /// Where to listen, so that clients find the server again after a restart.
    pub fn address(&self) -> String {
        self.origin.trim_start_matches("http://").into()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Api {
    pub fn at(url: String, token: Option<&str>) -> Self {
        let client = warrant_net::client().no_proxy();
        Self {
            client: reqwest::blocking::ClientBuilder::from(client).build().unwrap(),
            url,
            token: token.map(String::from),
        }
    }

    /// `path` follows the project's address, as in `/runs`.
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.request("GET", path))
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Reply {
        Reply::to(self.request("POST", path).body(body.to_string()))
    }

    /// Registers the workflow and starts a run of it. Gives the run's path.
    pub fn start(&self, workflow: &str) -> String {
        let version = &self.post("/workflows", workflow).ok()["version"];
        let started = self.post("/runs", serde_json::json!({"version": version})).ok();
        format!("/runs/{}", started["run"].as_str().unwrap())
    }

    /// The run at `path`, once it has this status.
    pub fn once(&self, path: &str, status: &str) -> Value {
        wait_until(status, || self.get(&format!("{path}?rows=0")).ok()["status"] == status);
        self.get(path).ok()
    }
}

impl Reply {
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().unwrap(),
        }
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    /// The detail of a problem that must have this status.
    #[track_caller]
    pub fn refused(&self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        serde_json::from_str::<Value>(&self.text).unwrap()["detail"].as_str().unwrap().into()
    }
}
