//! The application: commands, queries, the sequencer and the runner.
//!
//! Data goes one way: command → event → sign → admit → append → project → view. Commands and
//! replies carry content and never paths, so every interface can use the same ones. A command
//! blocks until what it wrote is durable, and a query sees everything written before it began.

mod answers;
mod error;
mod feed;
mod folder;
mod home;
mod project;
mod reading;
mod rows;
mod run;
mod sequencer;
mod show;
mod signing;
mod sources;
mod status;
mod tiles;
mod workflows;

pub use answers::{Accepted, Withdrawn};
pub use error::{Error, ErrorKind, Result};
pub use feed::{CloudEvent, FeedEvent, Selection};
pub use folder::{FOLDER_NAME, Ledger};
pub use home::Home;
pub use project::{Actor, Project};
pub use reading::{EventFilter, Log, POLL_INTERVAL};
pub use rows::{RowView, Rows};
pub use run::{Progress, RunCommand, Sitting, SuppliedTable};
pub use show::{Reference, ResultView, RunView};
pub use sources::{AddSources, Described, MAX_SOURCES, NewText, SourceView, SourcesChanged};
pub use status::{AnswerView, QuestionView, StatusView};
pub use tiles::Tile;
pub use workflows::{Checked, Registered, check_alone};
