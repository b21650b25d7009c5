//! The application: commands, queries, the sequencer and the runner.
//!
//! Data goes one way: command → event → sign → admit → append → project → view. Commands and
//! replies carry content and never paths, so every interface can use the same ones. A command
//! blocks until what it wrote is durable, and a query sees everything written before it began.

mod access;
mod actor;
mod answers;
mod error;
mod feed;
mod files;
mod folder;
mod home;
mod locating;
mod project;
mod reading;
mod retry;
mod rows;
mod run;
mod sequencer;
mod show;
mod signing;
mod sources;
mod status;
mod tiles;
mod webhooks;
mod workflows;

pub use access::{Grant, IssuedToken, NewToken, Role, Sharing, TokenView};
pub use actor::Actor;
pub use answers::{Accepted, Replaces, Withdrawn};
pub use error::{Error, ErrorKind, Result};
pub use feed::{Audience, CloudEvent, FeedEvent, FeedPage, Selection, Subscription};
pub use files::{AttributeReader, Files};
pub use folder::{FOLDER_NAME, Ledger, slug};
pub use home::Home;
pub use locating::{Located, LocatedQuote, locate};
pub use project::Project;
pub use reading::{EventFilter, Log, POLL_INTERVAL};
pub use rows::{RowView, Rows};
pub use run::{
    Begun, Closed, GivenRow, Interruption, OpenStep, Posted, Posting, Progress, ReadSources,
    ReportedCall, RowOutcome, RunCommand, Sitting, SuppliedTable, Target,
};
pub use sequencer::Appended;
pub use show::{Reference, ResultView, RunView};
pub use sources::{AddSources, Described, MAX_SOURCES, NewText, SourceView, SourcesChanged};
pub use status::{AnswerState, AnswerView, QuestionView, StatusView, withhold_words};
pub use tiles::Tile;
pub use webhooks::{AddedWebhook, NewWebhook, Setback, Webhook, WebhookState, WebhookView};
pub use workflows::{Checked, Registered, check_alone};
