//! Verification and replay of a log.
