//! The workflow language, its checker and its interpreter.

pub mod asking;
pub mod coding;
pub mod corpus;
pub mod check;
pub mod compute;
pub mod judge;
pub mod language;
pub mod sample;
