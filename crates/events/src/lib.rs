//! Event types, and who may write what and when.
