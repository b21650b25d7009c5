//! Bundles and scans, on logs whose events mean nothing.

mod bundle;
mod logs;
mod scan;
