//! Verification and replay of a log.

pub mod bundle;
pub mod scan;
