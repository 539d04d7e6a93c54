//! A knockout's bracket. Its ties are played one after another, and a game is listed only once it
//! is sure to be needed, so the games do not depend on how many run at once.

use crate::seed::{Purpose, SeededRng};

/// The games between two engines of a knockout, whose winner goes through.
#[derive(Clone, Copy, Debug)]
pub struct Tie {
    pub first: usize,
    /// `None` is a bye.
    pub second: Option<usize>,
    pub half_points: [u64; 2],
    listed: u64,
    /// A test has ended it, whatever its length was to be.
    pub is_cut_short: bool,
}

/// The ties of a knockout so far, round by round.
pub struct Bracket {
    pub rounds: Vec<Vec<Tie>>,
    length: TieLength,
}

/// How long the ties of a knockout last.
#[derive(Clone, Copy, Debug)]
pub struct TieLength {
    /// The games that a tie is the best of.
    pub best_of: u64,
    /// After this many extra games, a level tie goes to the engine that is higher in the bracket.
    pub tie_break: Option<u64>,
    /// A test may end a tie after any game.
    pub is_tested: bool,
}

impl Tie {
    fn new(first: usize, second: Option<usize>) -> Self {
        Self { first, second, half_points: [0; 2], listed: 0, is_cut_short: false }
    }

    fn pending(&self) -> u64 {
        self.listed - self.half_points.iter().sum::<u64>() / 2
    }

    /// Whether the tie needs another game at this score in half points. A tie of even length is
    /// won by a lead after an even number of games, or by a lead that one more game could not undo.
    fn goes_on(&self, length: TieLength, [a, b]: [u64; 2]) -> bool {
        let TieLength { best_of, tie_break, .. } = length;
        if self.is_cut_short || tie_break.is_some_and(|extra| self.listed >= best_of + extra) {
            return false;
        }
        let awaits_return_game = best_of.is_multiple_of(2) && self.listed % 2 == 1;
        self.second.is_some()
            && (a.max(b) <= best_of || a == b || awaits_return_game && a.abs_diff(b) < 3)
    }
}

impl Bracket {
    /// The first `seeds` engines meet as late as can be and get the byes; the rest are drawn.
    pub fn new(engines: usize, seeds: usize, length: TieLength, seed: u64) -> Self {
        let mut ranked: Vec<usize> = (0..engines).collect();
        SeededRng::new(seed, Purpose::Bracket)
            .shuffle_front(&mut ranked[seeds.min(engines)..], engines);
        // The rank in each place of the bracket: its halves hold the odd and the even ranks.
        let size = engines.next_power_of_two();
        let rank_at = |place: usize| place.reverse_bits() >> (usize::BITS - size.ilog2());
        let (half, byes) = (size / 2, size - engines);
        // A rank meets the one half a bracket below it, or whoever a bye displaced to there.
        let ties = (0..size).step_by(2).map(|place| {
            let rank = rank_at(place);
            Tie::new(ranked[rank], (rank >= byes).then(|| ranked[half + rank % (half - byes)]))
        });
        Self { rounds: vec![ties.collect()], length }
    }

    /// `None` while the tie is open.
    pub fn winner(&self, tie: &Tie) -> Option<usize> {
        let is_over = tie.pending() == 0 && !tie.goes_on(self.length, tie.half_points);
        match tie.second {
            _ if !is_over => None,
            Some(second) if tie.half_points[1] > tie.half_points[0] => Some(second),
            _ => Some(tie.first),
        }
    }

    /// Lists a game, and returns its round and its two engines.
    pub fn next_game(&mut self) -> Option<(u64, [usize; 2])> {
        let (number, length) = (self.rounds.len() as u64, self.length);
        for tie in self.rounds.last_mut()? {
            let ([a, b], open) = (tie.half_points, 2 * tie.pending());
            let mut outcomes = (0..=open).map(|won| tie.goes_on(length, [a + won, b + open - won]));
            match (outcomes.clone().any(|goes_on| goes_on), outcomes.all(|goes_on| goes_on)) {
                // A verdict takes back the games that were listed after it, which must all be this tie's.
                (false, _) if length.is_tested && open > 0 => return None,
                (false, _) => {}
                (true, false) => return None,
                (true, true) => {
                    tie.listed += 1;
                    return Some((number, [tie.first, tie.second?]));
                }
            }
        }
        let winners = self.rounds.last()?.iter().map(|tie| self.winner(tie));
        let winners = winners.collect::<Option<Vec<_>>>().filter(|winners| winners.len() > 1)?;
        self.rounds.push(winners.chunks(2).map(|two| Tie::new(two[0], Some(two[1]))).collect());
        self.next_game()
    }

    /// Records the half points that `engine` made in a game of the present round.
    pub fn score(&mut self, engine: usize, half_points: u64) {
        if let Some(tie) = self.tie_of(engine) {
            let side = usize::from(tie.first != engine);
            tie.half_points[side] += half_points;
            tie.half_points[1 - side] += 2 - half_points;
        }
    }

    /// Ends the present tie of `engine` with the games that have been counted.
    pub fn cut_short(&mut self, engine: usize) {
        if let Some(tie) = self.tie_of(engine) {
            tie.listed -= tie.pending();
            tie.is_cut_short = true;
        }
    }

    fn tie_of(&mut self, engine: usize) -> Option<&mut Tie> {
        let ties = self.rounds.last_mut()?;
        ties.iter_mut().find(|tie| tie.first == engine || tie.second == Some(engine))
    }

    /// The winner of the final, once that has been played.
    pub fn champion(&self) -> Option<usize> {
        let [last] = &self.rounds.last()?[..] else { return None };
        self.winner(last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEST_OF_4: TieLength = TieLength { best_of: 4, tie_break: Some(40), is_tested: false };

    #[test]
    fn every_engine_is_in_the_bracket_once_and_the_best_wins_it() {
        for (engines, seeds) in (2..20).flat_map(|engines| [(engines, 0), (engines, engines)]) {
            let mut bracket = Bracket::new(engines, seeds, BEST_OF_4, 7);
            let ties = bracket.rounds[0].iter();
            let mut entered: Vec<_> =
                ties.flat_map(|tie| [Some(tie.first), tie.second]).flatten().collect();
            entered.sort();
            assert_eq!(entered, Vec::from_iter(0..engines));

            let mut games = 0;
            while let Some((_, [a, b])) = bracket.next_game() {
                bracket.score(a.min(b), 2);
                games += 1;
            }
            assert_eq!(games, 3 * (engines - 1));
            assert_eq!(bracket.winner(&bracket.rounds.last().unwrap()[0]), Some(0));
        }
    }

    #[test]
    fn no_game_is_listed_that_a_result_could_make_needless() {
        let mut bracket = Bracket::new(2, 2, BEST_OF_4, 7);
        assert_eq!(std::iter::from_fn(|| bracket.next_game()).count(), 3);
        for half_points in [2, 2, 0] {
            bracket.score(0, half_points);
        }
        assert_eq!(std::iter::from_fn(|| bracket.next_game()).count(), 1);
    }

    #[test]
    fn a_tie_that_stays_level_goes_to_the_higher_seed() {
        let (mut bracket, mut games) = (Bracket::new(2, 2, BEST_OF_4, 7), 0);
        while bracket.next_game().is_some() {
            bracket.score(0, 1);
            games += 1;
        }
        assert_eq!((games, bracket.champion()), (44, Some(0)));
    }
}
