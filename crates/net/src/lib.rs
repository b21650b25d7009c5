//! Outgoing HTTP. A URL that the operator did not choose goes through a [`GuardedClient`].

mod guard;
mod guarded;
mod waiting;

pub use guard::{Allowance, Guard, Refusal, Scope};
pub use guarded::{Answered, GuardedClient, Unanswered};
pub use waiting::{Backoff, retry_after};

/// The start of every client. A redirect would carry what is sent elsewhere, and a retry would go
/// unrecorded, so it makes neither.
pub fn client() -> reqwest::ClientBuilder {
    // This fails only if a provider is installed already, and any will do.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far quicker")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
}
