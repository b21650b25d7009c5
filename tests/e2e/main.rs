//! Drives the built `warrant` as its users do. A test that writes a ledger ends by auditing it.

mod sandbox;
mod story;
mod answers;
mod corpora;
mod projects;
mod calls;
#[cfg(unix)]
mod crashes;
mod models;
mod races;
mod scripted;
mod supplied;
mod forger;
mod forgeries;
mod tampering;
