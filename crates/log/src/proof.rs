//! Proofs of inclusion (RFC 6962 §2.1.1) and of consistency (§2.1.2).
//!
//! A proof is the roots of some ranges of leaves, from the bottom of the tree up. Making and
//! verifying one walk the same path.

use std::ops::Range;

use crate::tree::join;
use crate::{Error, Frontier, Hash, Head, TILE_HEIGHT, node_hash};

/// Neighbouring stored hashes, all within one tile. See [`crate::StoredHash`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HashRun {
    pub level: u32,
    pub indexes: Range<u64>,
}

/// The ranges of leaves whose roots make up a proof.
#[derive(Clone, Debug)]
pub struct ProofPlan(Vec<Range<u64>>);

impl ProofPlan {
    /// That the leaf at `position` is in the log of `size` entries.
    pub fn inclusion(position: u64, size: u64) -> Result<Self, Error> {
        if position >= size {
            return Err(Error::BeyondTree { wanted: position, size });
        }
        Ok(Self(descend(position, size, |node| node.end - node.start == 1).1))
    }

    /// That the log of `size` entries extends the log of `old_size`.
    pub fn consistency(old_size: u64, size: u64) -> Result<Self, Error> {
        if old_size > size {
            return Err(Error::BeyondTree { wanted: old_size, size });
        }
        let Some(last) = old_size.checked_sub(1) else { return Ok(Self(Vec::new())) };
        let (node, mut ranges) = descend(last, size, |node| node.end == old_size);
        // A node that starts at zero is the old root, which the verifier has already.
        if node.start > 0 {
            ranges.insert(0, node);
        }
        Ok(Self(ranges))
    }

    /// What [`Self::build`] will read, so that an asynchronous store can fetch it first.
    pub fn runs(&self) -> impl Iterator<Item = HashRun> {
        self.0.iter().cloned().flat_map(complete_subtrees)
    }

    pub fn build<E>(
        &self,
        mut read: impl FnMut(HashRun) -> Result<Vec<Hash>, E>,
    ) -> Result<Vec<Hash>, E> {
        let mut subtree_root = |run| {
            let mut subtree = Frontier::new();
            read(run)?.into_iter().for_each(|hash| subtree.push(hash));
            Ok(subtree.root())
        };
        let roots = self.0.iter().cloned().map(|range| {
            let subtrees = complete_subtrees(range).map(&mut subtree_root);
            Ok(join(&subtrees.collect::<Result<Vec<_>, E>>()?))
        });
        roots.collect()
    }

    fn pair<'a>(
        &'a self,
        proof: &'a [Hash],
    ) -> Result<impl Iterator<Item = (&'a Range<u64>, &'a Hash)>, Error> {
        if proof.len() != self.0.len() {
            return Err(Error::ProofLength { expected: self.0.len(), found: proof.len() });
        }
        Ok(self.0.iter().zip(proof))
    }
}

pub fn verify_inclusion(
    leaf: Hash,
    position: u64,
    head: &Head,
    proof: &[Hash],
) -> Result<(), Error> {
    let plan = ProofPlan::inclusion(position, head.size)?;
    let root = plan.pair(proof)?.fold(leaf, |hash, (range, sibling)| {
        if range.start > position { node_hash(&hash, sibling) } else { node_hash(sibling, &hash) }
    });
    if root == head.root { Ok(()) } else { Err(Error::BadProof) }
}

pub fn verify_consistency(old: &Head, new: &Head, proof: &[Hash]) -> Result<(), Error> {
    let plan = ProofPlan::consistency(old.size, new.size)?;
    let (mut old_root, mut new_root) = (old.root, old.root);
    for (range, hash) in plan.pair(proof)? {
        (old_root, new_root) = if range.end == old.size {
            (*hash, *hash)
        } else if range.end < old.size {
            (node_hash(hash, &old_root), node_hash(hash, &new_root))
        } else {
            (old_root, node_hash(&new_root, hash))
        };
    }
    let holds = match old.size {
        // Every log extends the empty one.
        0 => old.root == join(&[]) && (new.size > 0 || new.root == old.root),
        _ => old_root == old.root && new_root == new.root,
    };
    if holds { Ok(()) } else { Err(Error::BadProof) }
}

/// Walks from the root towards a leaf. Gives the node it stopped at and the siblings, lowest first.
fn descend(
    leaf: u64,
    size: u64,
    stop: impl Fn(&Range<u64>) -> bool,
) -> (Range<u64>, Vec<Range<u64>>) {
    let (mut node, mut siblings) = (0..size, Vec::new());
    while !stop(&node) {
        let split = node.start + (1 << (node.end - node.start - 1).ilog2());
        let (left, right) = (node.start..split, split..node.end);
        let sibling;
        (node, sibling) = if leaf < split { (left, right) } else { (right, left) };
        siblings.push(sibling);
    }
    siblings.reverse();
    (node, siblings)
}

/// Splits a node's leaves into complete subtrees, largest first, each as the stored hashes under it.
fn complete_subtrees(mut leaves: Range<u64>) -> impl Iterator<Item = HashRun> {
    std::iter::from_fn(move || {
        let height = (leaves.end - leaves.start).checked_ilog2()?;
        let level = height / TILE_HEIGHT;
        let first = leaves.start >> (level * TILE_HEIGHT);
        leaves.start += 1 << height;
        Some(HashRun { level, indexes: first..first + (1 << (height % TILE_HEIGHT)) })
    })
}
