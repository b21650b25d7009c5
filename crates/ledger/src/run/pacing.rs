//! When the next call may be sent. A server that turns one call away gets a pause from them all.

use std::time::Duration;

use tokio::time::Instant;
use warrant_method::asking::Ending;
use warrant_models::backoff;

/// A server that has had this many pauses, and answered nothing between them, is unavailable.
const PAUSES_IN_A_ROW: u32 = 8;

pub(super) struct Pacing {
    pub paused_until: Instant,
    pauses: u32,
    in_flight: usize,
}

impl Pacing {
    pub fn new(now: Instant) -> Self {
        Self { paused_until: now, pauses: 0, in_flight: 0 }
    }

    pub fn send(&mut self) {
        self.in_flight += 1;
    }

    /// Takes the outcome of a call that was `sent` then and has ended `now`.
    pub fn hear(
        &mut self,
        ending: Ending,
        asked_for: Option<Duration>,
        sent: Instant,
        now: Instant,
    ) {
        self.in_flight -= 1;
        if ending == Ending::Throttled {
            // Calls that were turned away together share one pause.
            self.pauses += u32::from(sent >= self.paused_until);
        } else {
            self.pauses = 0;
        }
        if ending == Ending::Throttled || asked_for.is_some() {
            self.paused_until = self.paused_until.max(now + backoff(self.pauses, asked_for));
        }
    }

    /// A server that is at work on one call may well turn the others away, however long it takes.
    pub fn is_hopeless(&self) -> bool {
        self.pauses >= PAUSES_IN_A_ROW && self.in_flight == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends `calls` as soon as it may. They end at once, and this gives the pause that follows.
    fn round(pacing: &mut Pacing, calls: usize, ending: Ending) -> Duration {
        let now = pacing.paused_until;
        (0..calls).for_each(|_| pacing.send());
        (0..calls).for_each(|_| pacing.hear(ending, None, now, now));
        pacing.paused_until - now
    }

    #[test]
    fn pauses_grow_by_the_round_however_many_calls_it_has() {
        for calls in [1, 6] {
            let mut pacing = Pacing::new(Instant::now());
            let mut last = Duration::ZERO;
            for _ in 0..PAUSES_IN_A_ROW {
                assert!(!pacing.is_hopeless());
                let pause = round(&mut pacing, calls, Ending::Throttled);
                assert!(pause > last);
                last = pause;
            }
            assert!(pacing.is_hopeless());
            assert_eq!(round(&mut pacing, 1, Ending::Complete), Duration::ZERO);
            assert!(!pacing.is_hopeless());
        }
    }

    #[test]
    fn a_server_that_is_at_work_on_a_call_is_waited_for() {
        let mut pacing = Pacing::new(Instant::now());
        pacing.send();
        for _ in 0..2 * PAUSES_IN_A_ROW {
            round(&mut pacing, 5, Ending::Throttled);
        }
        assert!(!pacing.is_hopeless());
    }
}
