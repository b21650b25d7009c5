//! What can be typed. The doc comments are the help.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, value_parser};
use warrant_ledger::{Reference, Replaces, Role};
use warrant_log::Id;
use warrant_net::{Allowance, Guard};

/// Answers an evaluation's questions from its documents, on a signed log that anyone can audit.
#[derive(Parser)]
#[command(name = "warrant", version, after_help = "New here? Run `warrant demo`.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

impl Arguments {
    /// Exits after help or a usage error.
    pub fn read() -> Self {
        let matches = Self::command().get_matches();
        let mut arguments = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        let typed = |id| matches.value_source(id) == Some(ValueSource::CommandLine);
        arguments.options.typed = Typed {
            server: typed("server"),
            ledger: typed("ledger"),
            project: typed("project"),
            actor: typed("actor"),
        };
        arguments
    }
}

/// Which options came as flags, rather than from the environment.
#[derive(Default)]
pub struct Typed {
    pub server: bool,
    pub ledger: bool,
    pub project: bool,
    pub actor: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Options {
    /// The ledger's folder [default: the nearest .warrant, here or above]
    #[arg(
        long,
        global = true,
        env = "WARRANT_LEDGER",
        value_name = "FOLDER",
        hide_env_values = true
    )]
    pub ledger: Option<std::ffi::OsString>,
    /// The project, where the ledger holds several
    #[arg(
        long,
        global = true,
        env = "WARRANT_PROJECT",
        value_name = "NAME",
        hide_env_values = true
    )]
    pub project: Option<String>,
    /// Who is acting, for the record [default: your user name]
    #[arg(
        long = "as",
        global = true,
        env = "WARRANT_ACTOR",
        value_name = "NAME",
        hide_env_values = true
    )]
    pub actor: Option<String>,
    /// Work on a server's project, by the server's address or the project's
    #[arg(long, global = true, env = "WARRANT_SERVER", value_name = "URL", hide_env_values = true)]
    pub server: Option<String>,
    /// The token for --server. Prefer the variable, since others can see a command line
    #[arg(long, global = true, env = "WARRANT_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Send the token over plain HTTP to a server that is not on this machine
    #[arg(long, global = true)]
    pub allow_http: bool,
    /// Print JSON, for programs
    #[arg(long, global = true)]
    pub json: bool,
    #[arg(skip)]
    pub typed: Typed,
}

#[derive(Subcommand)]
pub enum Command {
    /// Go through the whole story on an invented programme, offline
    Demo,
    /// Start a project, with a workflow to build on
    Init {
        /// The project's name [default: this folder's]
        #[arg(long)]
        name: Option<String>,
    },
    /// Add, list, read or remove the project's documents
    #[command(subcommand)]
    Source(SourceCommand),
    /// Show what a workflow would do and cost, or why it is refused
    Check { file: PathBuf },
    /// Fix a workflow on the log, so that it is seen to come before its results
    Register { file: PathBuf },
    /// Run a workflow, registering it if need be. An unfinished run goes on from where it stopped
    Run(RunArguments),
    /// Show a run, or one of its results in full
    Show {
        /// RUN is a run's id, the start of it, or `last`
        #[arg(value_name = "RUN[/NAME]")]
        what: Reference,
    },
    /// Make a result the standing answer to its question
    Accept {
        #[arg(value_name = "RUN/NAME")]
        result: Reference,
        /// Refuse unless this answer is the one standing: RUN/NAME, its position, or `none`
        #[arg(long, value_name = "ANSWER", value_parser = replaced)]
        replaces: Option<Replaces>,
    },
    /// Take back the standing answer
    Withdraw {
        #[arg(value_name = "RUN/NAME")]
        result: Reference,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Show each question, its standing answer, and whether that is stale
    Status,
    /// List the log's events
    Events {
        /// Start after this position
        #[arg(long, value_name = "POSITION")]
        after: Option<u64>,
        /// Only events of this type, such as answer.accepted, run.* or answer.stale; may be repeated
        #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
        types: Vec<String>,
        /// Stop after this many
        #[arg(long, value_name = "COUNT")]
        limit: Option<u64>,
        /// Keep waiting for new events
        #[arg(long, short)]
        follow: bool,
    },
    /// Make every view again from the log
    Rebuild,
    /// Write the whole log, with the text of every source, to one file for an auditor
    Export {
        #[arg(short, long, value_name = "BUNDLE")]
        output: PathBuf,
    },
    /// Print the ledger's public key, which an auditor needs
    Key,
    /// Verify a log and work out its results again. Exits 0 verified, 1 failed, 3 incomplete
    Audit(AuditArguments),
    /// Find a table's quotes in a folder of documents. Needs no ledger
    Match {
        /// A CSV with the columns `source` and `quote`, and perhaps `start`
        table: PathBuf,
        #[arg(long, value_name = "FOLDER")]
        sources: PathBuf,
    },
    /// Serve the ledger's projects over HTTP
    Serve(ServeArguments),
    /// Create, list or revoke the tokens that a server accepts
    #[command(subcommand)]
    Token(TokenCommand),
    /// Add, list, remove or retry the URLs that a server sends events to
    #[command(subcommand)]
    Webhook(WebhookCommand),
    /// Show or choose whether a server lets anyone read the project without a token
    Share {
        audience: Option<Audience>,
        /// The public may also read source text, prompts, replies and quotes
        #[arg(long, requires = "audience")]
        words: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Audience {
    Public,
    Private,
}

#[derive(Args)]
pub struct ServeArguments {
    /// Where to listen. Port 0 takes any that is free
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8421")]
    pub listen: String,
    /// Beyond this many requests at once, the rest are told to come back
    #[arg(long, value_name = "COUNT", default_value_t = 1024, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub max_requests: u32,
    /// The most runs to work on at once
    #[arg(long, value_name = "COUNT", default_value_t = 16, value_parser = value_parser!(u32).range(1..=10_000))]
    pub max_runs: u32,
    /// Let the owner of any project start another, over the API
    #[arg(long)]
    pub allow_new_projects: bool,
    #[command(flatten)]
    pub reach: WebhookReach,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token, which cannot be shown again
    Create {
        /// reader, writer or owner
        #[arg(long, value_parser = role)]
        role: Role,
        /// Whose name its events carry [default: yours]
        #[arg(long, visible_alias = "name", value_name = "NAME")]
        person: Option<String>,
        /// How long it lasts, such as 45s, 30m, 12h or 7d [default: 90d]
        #[arg(long, value_name = "TIME", value_parser = seconds)]
        expires: Option<u32>,
        /// Let a reader see source text, prompts, replies and quotes
        #[arg(long)]
        words: bool,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token at once
    Revoke { id: String },
}

#[derive(Subcommand)]
pub enum WebhookCommand {
    /// Send events to a URL, and print the secret that signs them, which cannot be shown again
    Add(Box<WebhookArguments>),
    /// List the webhooks, with their backlogs and last errors
    List,
    /// Stop sending to a webhook, for good
    Remove { id: String },
    /// Try a failing or disabled webhook again now
    Retry { id: String },
}

#[derive(Args)]
pub struct WebhookArguments {
    pub url: String,
    /// Only events of this type, such as answer.accepted, run.* or answer.stale; may be repeated
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    pub types: Vec<String>,
    /// Only events about this person, question, run, source or version
    #[arg(long, value_name = "ID")]
    pub subject: Option<Id>,
    /// Only this run's events, and those that make its answer stale or fresh
    #[arg(long, value_name = "ID")]
    pub run: Option<Id>,
    /// Only this question's events, its runs', and those that make its answer stale or fresh
    #[arg(long, value_name = "ID")]
    pub question: Option<Id>,
    /// Only events about this source
    #[arg(long, value_name = "ID")]
    pub source: Option<Id>,
    /// Start after this position, or at the first event with -1 [default: from now on]
    #[arg(long, value_name = "POSITION", allow_negative_numbers = true)]
    pub after: Option<i64>,
    /// Also send source text, prompts, replies and quotes
    #[arg(long)]
    pub words: bool,
    #[command(flatten)]
    pub reach: WebhookReach,
}

#[derive(Args)]
pub struct WebhookReach {
    /// Let webhooks go to addresses that are not public: a range such as 10.1.0.0/16, loopback or private; may be repeated
    #[arg(
        long,
        env = "WARRANT_ALLOW_WEBHOOKS_TO",
        value_name = "CIDR",
        value_delimiter = ',',
        value_parser = allowance,
        hide_env_values = true
    )]
    allow_webhooks_to: Vec<Option<Allowance>>,
}

impl WebhookReach {
    pub fn guard(&self) -> Guard {
        Guard::allowing(self.allow_webhooks_to.iter().flatten().copied().collect())
    }
}

#[derive(Subcommand)]
pub enum SourceCommand {
    /// Add text and Markdown files or folders. A name that is already there is revised
    Add(AddArguments),
    /// List the sources and their attributes
    List,
    /// Print a source's stored text
    Text { name: String },
    /// Leave sources out of later runs. Their text stays on the log
    Remove {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
}

#[derive(Args)]
pub struct AddArguments {
    /// Files and folders. Each source is named by its file's stem
    #[arg(required_unless_present = "attributes", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A CSV with a row for each source: its name, then its attributes
    #[arg(long, value_name = "TABLE")]
    pub attributes: Option<PathBuf>,
    /// These set the standard, like terms of reference, and are never evidence
    #[arg(long, requires = "paths")]
    pub background: bool,
    /// These are evidence, even if they were background
    #[arg(long, requires = "paths", conflicts_with = "background")]
    pub evidence: bool,
}

#[derive(Args)]
pub struct RunArguments {
    pub file: PathBuf,
    /// The rows of a `model: supplied` step, as a CSV; may be repeated
    #[arg(long, value_name = "STEP=TABLE", value_parser = step_and_table)]
    pub supply: Vec<(String, PathBuf)>,
    /// The suppliers read every source, so one with no row said nothing
    #[arg(long, requires = "supply")]
    pub all_read: bool,
    /// Stop after sending this many model calls [default: twice the estimate, plus ten]
    #[arg(long, value_name = "COUNT")]
    pub max_calls: Option<u64>,
    /// Start a new run even where an unfinished one could go on
    #[arg(long)]
    pub restart: bool,
}

#[derive(Args)]
pub struct AuditArguments {
    /// A file from `warrant export` [default: this ledger]
    pub bundle: Option<PathBuf>,
    /// What `warrant key` printed, or a file that holds it. Get it apart from the bundle
    #[arg(long)]
    pub key: Option<String>,
    /// Replay only this result and what it rests on. The whole log is still verified
    #[arg(long, value_name = "RUN/NAME", value_parser = named_result)]
    pub answer: Option<Reference>,
}

fn role(text: &str) -> Result<Role, &'static str> {
    serde_json::from_value(text.to_lowercase().into()).map_err(|_| "choose reader, writer or owner")
}

/// A variable that is set and empty allows nothing.
fn allowance(text: &str) -> Result<Option<Allowance>, &'static str> {
    Some(text).filter(|text| !text.is_empty()).map(str::parse).transpose()
}

fn seconds(text: &str) -> Result<u32, &'static str> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let counted =
        |(letter, each)| text.strip_suffix(letter)?.parse::<u32>().ok()?.checked_mul(each);
    units.into_iter().find_map(counted).ok_or("write a whole number and s, m, h or d, such as 7d")
}

fn replaced(text: &str) -> Result<Replaces, &'static str> {
    match text.parse() {
        Ok(position) => Ok(Replaces::Position(position)),
        Err(_) if text == "none" => Ok(Replaces::Nothing),
        Err(_) => named_result(text)
            .map(|_| Replaces::Result(text.into()))
            .map_err(|_| "write RUN/NAME, the position of its acceptance, or none"),
    }
}

fn step_and_table(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(step, table)| !step.is_empty() && !table.is_empty());
    let (step, table) = parts.ok_or("write the step's id, =, and the file: coders=codings.csv")?;
    Ok((step.into(), table.into()))
}

fn named_result(text: &str) -> Result<Reference, &'static str> {
    let Ok(reference) = text.parse::<Reference>();
    let whole = !reference.run.is_empty() && reference.name.is_some();
    whole.then_some(reference).ok_or("write the run's id, /, and the result's name: 3fa9c1/verdict")
}
