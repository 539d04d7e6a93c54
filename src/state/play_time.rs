//! How long a match has been played, going by the times in its games.

use std::time::Duration;

use crate::chess::GameRecord;

/// The time of play, without the breaks between a stop and a resume.
#[derive(Default)]
pub struct PlayTime {
    /// That of `--max-time`, from the last resume.
    pub limit: Option<Duration>,
    seconds_before_resume: f64,
    /// Since the last resume: the start of the first game and the end of the last, in Unix seconds.
    span: Option<[f64; 2]>,
    games_in_span: u64,
}

impl PlayTime {
    pub fn add(&mut self, game: &GameRecord) {
        let start = game.started.as_millisecond() as f64 / 1000.0;
        let end = start + game.moves.iter().map(|played| played.time.as_secs_f64()).sum::<f64>();
        let [first, last] = self.span.unwrap_or([start, end]);
        self.span = Some([first.min(start), last.max(end)]);
        self.games_in_span += 1;
    }

    pub fn resume(&mut self) {
        *self = Self { seconds_before_resume: self.total().as_secs_f64(), ..Self::default() };
    }

    pub fn total(&self) -> Duration {
        let seconds = self.seconds_before_resume + self.seconds_in_span();
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }

    /// The pace since the last resume, which may have changed the concurrency.
    pub fn games_a_second(&self) -> Option<f64> {
        let seconds = self.seconds_in_span();
        (self.games_in_span >= 2 && seconds > 0.0).then(|| self.games_in_span as f64 / seconds)
    }

    pub fn seconds_to_limit(&self) -> Option<f64> {
        Some((self.limit?.as_secs_f64() - self.seconds_in_span()).max(0.0))
    }

    fn seconds_in_span(&self) -> f64 {
        self.span.map_or(0.0, |[first, last]| last - first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chess::{Ending, Reason};
    use crate::testing::game_ending;

    #[test]
    fn the_break_before_a_resume_is_no_time_of_play() {
        let mut time = PlayTime::default();
        for starts in [[0, 10], [5000, 5004]] {
            time.resume();
            for second in starts {
                let started = jiff::Timestamp::from_second(second).unwrap();
                time.add(&GameRecord { started, ..game_ending(Ending::draw(Reason::MoveCap)) });
            }
        }
        assert_eq!((time.total().as_secs(), time.games_a_second()), (14, Some(0.5)));
    }
}
