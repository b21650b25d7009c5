//! The Merkle tree of RFC 6962 §2.1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Error, Hash};

/// A store keeps the hashes at heights that are multiples of this, as C2SP tiles do.
pub const TILE_HEIGHT: u32 = 8;

/// A log at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Head {
    pub size: u64,
    pub root: Hash,
}

/// The root of the `index`th complete subtree of 256^`level` leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredHash {
    pub level: u32,
    pub index: u64,
    pub hash: Hash,
}

pub fn leaf_hash(leaf: &[u8]) -> Hash {
    Hash(Sha256::new().chain_update([0]).chain_update(leaf).finalize().into())
}

pub fn node_hash(left: &Hash, right: &Hash) -> Hash {
    let hasher = Sha256::new().chain_update([1]).chain_update(left.0).chain_update(right.0);
    Hash(hasher.finalize().into())
}

/// The root over complete subtrees that lie side by side, largest first.
pub(crate) fn join(subtrees: &[Hash]) -> Hash {
    let root = subtrees.iter().rev().copied().reduce(|right, left| node_hash(&left, &right));
    root.unwrap_or_else(|| Hash::of(b""))
}

/// The right edge of a tree: all that is needed to extend it and to give its root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frontier {
    size: u64,
    /// A complete subtree for each bit that is set in `size`, largest first.
    subtrees: Vec<Hash>,
}

impl Frontier {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, leaf: Hash) {
        self.push_storing(leaf, |_| {});
    }

    /// Adds a leaf's hash, and passes on each hash to be stored that this completes, its own first.
    pub fn push_storing(&mut self, leaf: Hash, mut store: impl FnMut(StoredHash)) {
        store(StoredHash { level: 0, index: self.size, hash: leaf });
        let kept = self.subtrees.len() - self.size.trailing_ones() as usize;
        let mut hash = leaf;
        for (height, left) in (1..u64::BITS).zip(self.subtrees.drain(kept..).rev()) {
            hash = node_hash(&left, &hash);
            if height % TILE_HEIGHT == 0 {
                store(StoredHash { level: height / TILE_HEIGHT, index: self.size >> height, hash });
            }
        }
        self.subtrees.push(hash);
        self.size += 1;
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn root(&self) -> Hash {
        join(&self.subtrees)
    }

    pub fn head(&self) -> Head {
        Head { size: self.size, root: self.root() }
    }

    /// The size in eight big-endian bytes, then the subtrees' hashes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let hashes = self.subtrees.iter().flat_map(|hash| hash.0);
        self.size.to_be_bytes().into_iter().chain(hashes).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let frontier = bytes.split_first_chunk().and_then(|(size, hashes)| {
            let (size, (hashes, rest)) = (u64::from_be_bytes(*size), hashes.as_chunks());
            let fits = rest.is_empty() && hashes.len() == size.count_ones() as usize;
            (fits && size <= crate::canonical::MAX_INTEGER)
                .then(|| Self { size, subtrees: hashes.iter().copied().map(Hash).collect() })
        });
        frontier.ok_or(Error::Malformed {
            what: "a frontier",
            form: "a size and a hash for each of its bits",
        })
    }
}
