//! The workflow language, its checker and its interpreter.

pub mod account;
pub mod asking;
pub mod coding;
pub mod corpus;
pub mod describe;
pub mod check;
pub mod compute;
pub mod judge;
pub mod language;
pub mod sample;
pub mod code;
pub mod estimate;
pub mod interpreter;
pub mod method;
pub mod product;
pub mod record;
pub mod staleness;
mod tape;
pub mod world;
