use std::convert::Infallible;

use warrant_log::{
    Error, Frontier, Hash, HashRun, Head, ProofPlan, leaf_hash, node_hash, verify_consistency,
    verify_inclusion,
};

/// A tree with its stored hashes, and its head at every size.
pub struct Tree {
    pub levels: [Vec<Hash>; 3],
    pub heads: Vec<Head>,
}

impl Tree {
    pub fn of<L: AsRef<[u8]>>(leaves: impl IntoIterator<Item = L>) -> Self {
        let mut frontier = Frontier::new();
        let mut tree = Self { levels: Default::default(), heads: vec![frontier.head()] };
        for leaf in leaves {
            frontier.push_storing(leaf_hash(leaf.as_ref()), |stored| {
                let level = &mut tree.levels[stored.level as usize];
                assert_eq!(stored.index, level.len() as u64);
                level.push(stored.hash);
            });
            tree.heads.push(frontier.head());
        }
        tree
    }

    pub fn prove(&self, plan: Result<ProofPlan, Error>) -> Vec<Hash> {
        let plan = plan.unwrap();
        let mut announced = plan.runs();
        let Ok(proof) = plan.build(|run| {
            assert_eq!(announced.next().as_ref(), Some(&run));
            let HashRun { level, indexes } = run;
            let hashes = &self.levels[level as usize][indexes.start as usize..indexes.end as usize];
            Ok::<_, Infallible>(hashes.to_vec())
        });
        proof
    }
}

fn numbered(size: u32) -> Tree {
    Tree::of((0..size).map(u32::to_be_bytes))
}

/// RFC 6962 §2.1, as written.
fn reference_root(leaves: &[Hash]) -> Hash {
    match leaves {
        [] => Hash::of(b""),
        [leaf] => *leaf,
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            node_hash(&reference_root(left), &reference_root(right))
        }
    }
}

/// The proof with each hash changed in turn, then lengthened, then shortened.
fn broken(proof: &[Hash]) -> Vec<Vec<Hash>> {
    let changed =
        (0..proof.len()).map(|at| [&proof[..at], &[Hash([0; 32])], &proof[at + 1..]].concat());
    let shorter = proof.split_last().map(|(_, rest)| rest.to_vec());
    changed.chain([[proof, &[Hash([0; 32])]].concat()]).chain(shorter).collect()
}

#[test]
fn roots_and_stored_hashes_follow_the_definition() {
    let Tree { levels, heads } = numbered(600);
    for size in (0..70).chain([255, 256, 257, 600]) {
        assert_eq!(heads[size].root, reference_root(&levels[0][..size]));
    }
    assert_eq!(levels[1], levels[0].chunks_exact(256).map(reference_root).collect::<Vec<_>>());
}

#[test]
fn a_frontier_is_restored_from_its_bytes_and_no_others() {
    let mut frontier = Frontier::new();
    for n in 0..20u8 {
        let bytes = frontier.to_bytes();
        assert_eq!(Frontier::from_bytes(&bytes).as_ref(), Ok(&frontier));
        assert!(Frontier::from_bytes(&bytes[..bytes.len() - 1]).is_err());
        assert!(Frontier::from_bytes(&[&bytes[..], &[0; 32]].concat()).is_err());
        frontier.push(leaf_hash(&[n]));
    }
}

fn check_proofs(tree: &Tree, earlier: usize, size: usize) {
    let (old, new, leaf) = (tree.heads[earlier], tree.heads[size], tree.levels[0][earlier]);
    let forked = |head: Head| Head { root: Hash([0; 32]), ..head };

    let proof = tree.prove(ProofPlan::inclusion(old.size, new.size));
    assert_eq!(verify_inclusion(leaf, old.size, &new, &proof), Ok(()));
    assert!(verify_inclusion(leaf, old.size ^ 1, &new, &proof).is_err());
    assert!(broken(&proof).iter().all(|bad| verify_inclusion(leaf, old.size, &new, bad).is_err()));

    let proof = tree.prove(ProofPlan::consistency(old.size, new.size));
    assert_eq!(verify_consistency(&old, &new, &proof), Ok(()));
    assert_eq!(verify_consistency(&forked(old), &new, &proof), Err(Error::BadProof));
    assert_eq!(verify_consistency(&old, &forked(new), &proof).is_ok(), earlier == 0);
    assert!(broken(&proof).iter().all(|bad| verify_consistency(&old, &new, bad).is_err()));

    assert_eq!(verify_consistency(&new, &new, &[]), Ok(()));
    assert_eq!(verify_consistency(&new, &forked(new), &[]), Err(Error::BadProof));
    assert!(matches!(verify_consistency(&new, &old, &proof), Err(Error::BeyondTree { .. })));
}

#[test]
fn every_proof_in_a_small_tree_holds_until_it_is_broken() {
    let tree = numbered(34);
    for size in 1..=34 {
        (0..size).for_each(|earlier| check_proofs(&tree, earlier, size));
    }
}

#[test]
fn proofs_hold_across_levels_of_stored_hashes() {
    let (tree, mut rng) = (numbered(66_000), fastrand::Rng::with_seed(6962));
    for size in [256, 257, 65_535, 65_536, 65_537, 66_000] {
        for earlier in [0, size - 1, rng.usize(..size), rng.usize(..size)] {
            check_proofs(&tree, earlier, size);
        }
    }
}

#[test]
fn the_largest_sizes_overflow_nothing() {
    let head = |size| Head { size, root: Hash([0; 32]) };
    assert!(verify_inclusion(Hash([0; 32]), u64::MAX - 1, &head(u64::MAX), &[]).is_err());
    assert!(verify_consistency(&head(u64::MAX - 1), &head(u64::MAX), &[]).is_err());
}
