//! The `warrant` command line.

fn main() {}
