//! The application: commands, queries, the sequencer and the runner.
