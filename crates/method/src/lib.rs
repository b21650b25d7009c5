//! The workflow language, its checker and its interpreter.

pub mod asking;
pub mod coding;
pub mod corpus;
