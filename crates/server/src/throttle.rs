//! Slows an address that tries one wrong token after another.
//!
//! A valid token is never throttled, so nobody can lock out those who share their proxy. Nor is a
//! client that only repeats one stale token, which is better told plainly that it is stale.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use warrant_log::Hash;

const WINDOW: Duration = Duration::from_secs(60);
const WRONG_TOKENS: usize = 10;
const MAX_ADDRESSES: usize = 10_000;

#[derive(Default)]
pub(crate) struct Throttle(Mutex<HashMap<Option<IpAddr>, Failures>>);

struct Failures {
    until: Instant,
    tokens: HashSet<Hash>,
}

impl Throttle {
    /// Notes a failed sign-in. Gives how long the address must wait, if it has failed too often.
    pub fn fail(&self, peer: Option<IpAddr>, token: &str, now: Instant) -> Option<Duration> {
        let mut by_address = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if by_address.len() >= MAX_ADDRESSES {
            by_address.retain(|_, failures| failures.until > now);
        }
        // Once the table is full, newcomers share one row.
        let peer =
            peer.filter(|_| by_address.len() < MAX_ADDRESSES || by_address.contains_key(&peer));
        let fresh = || Failures { until: now + WINDOW, tokens: HashSet::new() };
        let failures = by_address.entry(peer).or_insert_with(fresh);
        if failures.until <= now {
            *failures = fresh();
        }
        let token = Hash::of(token.as_bytes());
        if failures.tokens.len() < WRONG_TOKENS {
            failures.tokens.insert(token);
        }
        (!failures.tokens.contains(&token)).then(|| failures.until - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guessing_is_throttled_by_address_until_its_window_ends() {
        let (throttle, now) = (Throttle::default(), Instant::now());
        let [here, there] =
            [[10, 0, 0, 1], [10, 0, 0, 2]].map(|address| Some(IpAddr::from(address)));
        assert!(
            (0..WRONG_TOKENS).all(|guess| throttle.fail(here, &guess.to_string(), now).is_none())
        );
        assert_eq!(throttle.fail(here, "another", now), Some(WINDOW));
        assert_eq!(throttle.fail(here, "0", now), None);
        assert_eq!(throttle.fail(there, "another", now), None);
        assert_eq!(throttle.fail(here, "another", now + WINDOW), None);
    }
}
