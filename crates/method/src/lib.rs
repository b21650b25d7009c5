//! The workflow language, its checker and its interpreter.

pub mod account;
pub mod asking;
pub mod check;
pub mod code;
pub mod coding;
pub mod compute;
pub mod corpus;
pub mod describe;
pub mod estimate;
pub mod interpreter;
pub mod judge;
pub mod language;
pub mod method;
pub mod product;
pub mod record;
pub mod sample;
pub mod staleness;
mod tape;
pub mod world;
