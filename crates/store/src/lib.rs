//! Where entries and bodies live.
