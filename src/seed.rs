//! Random choices that follow from a run's seed alone, on every machine and in every release.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

/// What the choices are for. Each purpose has a stream of its own.
#[derive(Clone, Copy)]
pub enum Purpose {
    BookOrder,
    BenchRound(u32),
    BookLine(u64),
    RaceRun(u64),
    Perturbation(u64),
    Bracket,
    /// The engines' own books, in the games from one opening.
    OwnBooks(u64),
    SuiteSample,
}

/// Only the cipher's raw output is used: `rand` may change how it samples from one version to
/// the next, and a stored run must keep its order.
pub struct SeededRng(ChaCha8Rng);

impl SeededRng {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        let (kind, index) = match purpose {
            Purpose::BookOrder => (0, 0),
            Purpose::BenchRound(round) => (1, round.into()),
            Purpose::BookLine(line) => (2, line),
            Purpose::RaceRun(run) => (3, run),
            Purpose::Perturbation(pair) => (4, pair),
            Purpose::Bracket => (5, 0),
            Purpose::OwnBooks(opening) => (6, opening),
            Purpose::SuiteSample => (7, 0),
        };
        let mut key = [0; 32];
        for (part, word) in key.chunks_exact_mut(8).zip([seed, kind, index]) {
            part.copy_from_slice(&word.to_le_bytes());
        }
        Self(ChaCha8Rng::from_seed(key))
    }

    /// A number in `0..n`, with a bias below n / 2⁶⁴.
    pub fn below(&mut self, n: usize) -> usize {
        ((u128::from(self.0.next_u64()) * n as u128) >> 64) as usize
    }

    /// Fisher–Yates from the front, stopping once the first `count` items are settled.
    pub fn shuffle_front<T>(&mut self, items: &mut [T], count: usize) {
        for i in 0..count.min(items.len()) {
            items.swap(i, i + self.below(items.len() - i));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_that_stored_runs_rely_on_never_changes() {
        let mut items = [0, 1, 2, 3, 4, 5, 6, 7];
        SeededRng::new(1, Purpose::BookOrder).shuffle_front(&mut items, 8);
        assert_eq!(items, [3, 0, 6, 7, 1, 5, 4, 2]);
    }
}
