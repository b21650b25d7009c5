//! Views of the log: sources, runs, answers, staleness, costs and lineage.
