//! Verifies many signatures at once, which is several times cheaper when one key made them all.
//!
//! This is for the ledger's own signatures only. It follows ZIP 215, under which a signer can
//! craft a signature that strict verification refuses. The ledger gains nothing by that, because
//! its strictly verified checkpoint covers the same bytes.

use std::convert::Infallible;

use ed25519_zebra::VerificationKeyBytes;
use ed25519_zebra::batch::{Item, Verifier};
use rand_core::{TryCryptoRng, TryRng, utils};

use crate::Entry;

#[derive(Default)]
pub struct SignatureBatch {
    items: Vec<(u64, Item)>,
    message: Vec<u8>,
}

impl SignatureBatch {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, entry: &Entry<'_>) {
        let key = VerificationKeyBytes::from(entry.statement.key.0);
        let signature = ed25519_zebra::Signature::from_bytes(&entry.signature.0);
        let item = Item::from((key, signature, entry.message(&mut self.message)));
        self.items.push((entry.position, item));
    }

    /// The position of the first entry whose signature is bad, if there is one.
    ///
    /// Whoever made the entries must not be able to predict `random`.
    pub fn first_bad(self, random: [u8; 32]) -> Option<u64> {
        let mut verifier = Verifier::new();
        self.items.iter().for_each(|(_, item)| verifier.queue(item.clone()));
        let stream = Stream(blake3::Hasher::new_keyed(&random).finalize_xof());
        if self.items.is_empty() || verifier.verify(stream).is_ok() {
            return None;
        }
        let mut items = self.items.into_iter();
        items.find_map(|(position, item)| item.verify_single().is_err().then_some(position))
    }
}

/// BLAKE3's extendable output, which stretches the caller's randomness.
struct Stream(blake3::OutputReader);

impl TryRng for Stream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.fill(bytes);
        Ok(())
    }
}

impl TryCryptoRng for Stream {}
