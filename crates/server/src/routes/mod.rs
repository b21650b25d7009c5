//! The table of routes, a module for each subject.

pub(crate) mod answers;
mod feed;
pub(crate) mod keeping;
pub(crate) mod runs;
pub(crate) mod service;
pub(crate) mod sources;
mod steps;
mod tiles;
pub(crate) mod tokens;
pub(crate) mod webhooks;
mod workflows;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::problem::{Problem, Result};
use crate::route::Route;

pub(crate) fn all() -> Vec<Route> {
    let subjects = [
        service::routes,
        sources::routes,
        workflows::routes,
        runs::routes,
        steps::routes,
        answers::routes,
        feed::routes,
        tiles::routes,
        keeping::routes,
        tokens::routes,
        webhooks::routes,
    ];
    subjects.into_iter().flat_map(|routes| routes()).collect()
}

const DEFAULT_PAGE: u32 = 1000;
const MAX_PAGE: u32 = 10_000;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Paging<T> {
    /// The `next` of the page before.
    pub after: Option<T>,
    /// The most items on the page. By default, 1000.
    #[schemars(range(min = 1, max = MAX_PAGE))]
    limit: Option<u32>,
}

impl<T> Paging<T> {
    /// One more than fits the page, which tells whether there is another.
    pub fn to_fetch(&self) -> Result<u32> {
        Ok(page_size(self.limit)? + 1)
    }

    /// Cuts `fetched` to the page, and gives what `after` should be for the next one, if any.
    pub fn cut<Item>(&self, fetched: &mut Vec<Item>, cursor: impl Fn(&Item) -> T) -> Option<T> {
        let more =
            fetched.len() > self.limit.unwrap_or(DEFAULT_PAGE) as usize && fetched.pop().is_some();
        fetched.last().filter(|_| more).map(cursor)
    }
}

fn page_size(limit: Option<u32>) -> Result<u32> {
    match limit.unwrap_or(DEFAULT_PAGE) {
        limit @ 1..=MAX_PAGE => Ok(limit),
        _ => Err(Problem::malformed(format!("`limit` is from 1 to {MAX_PAGE}"))),
    }
}

/// A position as the views can take it. No log reaches beyond this.
pub(crate) fn position(after: Option<u64>) -> u64 {
    after.unwrap_or(0).min(i64::MAX as u64)
}
