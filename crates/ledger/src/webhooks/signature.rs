//! The symmetric signature of Standard Webhooks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use warrant_log::{Id, SigningKey};

pub(super) struct Secret([u8; 32]);

impl Secret {
    /// It is derived and never stored, so a copy of the ledger's folder cannot forge a delivery.
    pub fn of(ledger: &SigningKey, webhook: Id) -> Self {
        let key = blake3::derive_key("warrant 2027-01-04 webhook secrets", &ledger.seed());
        Self(blake3::keyed_hash(&key, &webhook.0).into())
    }

    pub fn shown(&self) -> String {
        format!("whsec_{}", STANDARD.encode(self.0))
    }

    /// `message` holds no full stop, which is what parts the signed fields.
    pub fn headers(
        &self,
        message: String,
        seconds: i64,
        body: &str,
    ) -> Vec<(&'static str, String)> {
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes any key");
        mac.update(format!("{message}.{seconds}.").as_bytes());
        mac.update(body.as_bytes());
        vec![
            ("webhook-id", message),
            ("webhook-timestamp", seconds.to_string()),
            ("webhook-signature", format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))),
        ]
    }
}
