//! Prometheus metrics. No label names a project, a person or a source.

use std::time::Duration;

use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub(crate) const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Outcome, Counter>,
    seconds: Family<OfRoute, Histogram>,
    pub in_flight: Gauge,
    pub runs: Gauge,
    pub backlog: Gauge,
}

type OfRoute = [(&'static str, &'static str); 1];

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Outcome {
    route: &'static str,
    status: u16,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("warrant"),
            requests: Family::default(),
            seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.0005, 4.0, 9))
            }),
            in_flight: Gauge::default(),
            runs: Gauge::default(),
            backlog: Gauge::default(),
        };
        let Self { registry, requests, seconds, in_flight, runs, backlog } = &mut metrics;
        registry.register("requests", "Requests answered", requests.clone());
        registry.register("request_seconds", "Time until a reply began", seconds.clone());
        registry.register("requests_in_flight", "Requests being handled", in_flight.clone());
        registry.register("runs_under_way", "Runs that this server is working on", runs.clone());
        registry.register("webhook_backlog", "Entries that webhooks have to pass", backlog.clone());
        metrics
    }
}

impl Metrics {
    pub fn count(&self, route: &'static str, status: u16, elapsed: Duration) {
        self.requests.get_or_create(&Outcome { route, status }).inc();
        self.seconds.get_or_create(&[("route", route)]).observe(elapsed.as_secs_f64());
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
