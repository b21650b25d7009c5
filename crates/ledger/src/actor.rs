//! Who is acting, and whether they may be repeating a request.

use std::sync::Arc;

use serde::Serialize;
use warrant_log::{Hash, Id};

use crate::retry::RetryId;
use crate::signing::Signer;
use crate::{ErrorKind, Result};

/// A person, who is enrolled at their first event.
#[derive(Debug, Clone)]
pub struct Actor {
    name: Arc<str>,
    /// Known where they hold a token.
    pub(crate) id: Option<Id>,
    /// The key that they gave the request, and a hash of what it asks.
    retry: Option<(Arc<str>, Hash)>,
}

impl Actor {
    pub fn named(name: &str) -> Result<Self> {
        let name = name.trim();
        if (1..=200).contains(&name.chars().count()) && !name.contains(char::is_control) {
            return Ok(Self { name: name.into(), id: None, retry: None });
        }
        let message = "a person's name takes from 1 to 200 characters, on one line";
        Err(ErrorKind::Invalid.with(message, "Give another name."))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same person, making a request that is written at most once for this `key`. `request`
    /// is all that it asks, so that the key cannot be used again for something else.
    pub fn with_idempotency_key(&self, key: &str, request: &impl Serialize) -> Self {
        let request = Hash::of(&serde_json::to_vec(request).unwrap_or_default());
        Self { retry: Some((key.into(), request)), ..self.clone() }
    }

    pub fn without_idempotency_key(&self) -> Self {
        Self { retry: None, ..self.clone() }
    }

    pub(crate) fn retry_id(&self, signer: &Signer) -> Option<RetryId> {
        let (key, request) = self.retry.as_ref()?;
        Some(RetryId::derive(&signer.key, &self.name, key, request))
    }
}
