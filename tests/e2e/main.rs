//! Drives the built `warrant` as its users do. A test that writes a ledger ends by auditing it.

mod access;
mod answers;
mod api;
mod calls;
mod corpora;
#[cfg(unix)]
mod crashes;
mod forger;
mod forgeries;
mod looping;
mod models;
mod operating;
mod projects;
mod races;
mod remote;
mod sandbox;
mod scripted;
mod served;
mod story;
mod subscriber;
mod subscriptions;
mod supplied;
mod tampering;
mod telling;
mod webhooks;
