//! Chunks, segments, keywords and quote matching.
