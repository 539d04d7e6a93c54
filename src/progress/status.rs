//! The lines that say how far a run has come, and what it is likely to cost.

use std::time::Duration;

use indicatif::HumanDuration;

use crate::experiment::{Objective, Stage};
use crate::names;
use crate::report::{elo_estimate, gain_estimate, progress_line};
use crate::state::{BenchState, GamesState, Pairing, RunState, TuneState};
use crate::stats::{EloEstimate, Sprt};
use crate::summary::series::Estimate;
use crate::summary::{PlayerSummary, RunProgress, Summary};
use crate::text::{clipped, counted, joined};

/// What a line may fill of 80 columns, after the spinner and the clock or after its indent.
const FIRST_LINE_CHARS: usize = 66;
const LINE_CHARS: usize = 77;

/// Names are cut to this, so that the figures after them stay in view.
const NAME_CHARS: usize = 28;
const ROWS: usize = 10;

/// The lines for the present stage. `pace` is in games a second, once that is known.
pub fn lines(state: &RunState, pace: Option<f64>) -> Vec<String> {
    let lines = match state.stage() {
        Some(Stage::Tune) => state.tune.as_ref().map(tune_lines),
        Some(Stage::Agreement) => state.agreement.as_ref().and_then(|agreement| {
            let [engine, reference] = agreement.due()?.map(|engine| state.experiment.name(engine));
            Some(vec![format!("Agreement: comparing {engine} with {reference}")])
        }),
        Some(Stage::Worth) => None,
        Some(Stage::Bench) => state.bench.as_ref().map(|bench| bench_lines(state, bench)),
        Some(Stage::Solve) => state
            .solve
            .as_ref()
            .map(|solve| vec![format!("Suite: {}", progress_line(&RunProgress::of_suite(solve)))]),
        Some(Stage::Games) | None => {
            state.games.as_ref().map(|games| games_lines(state, games, pace))
        }
    };
    lines.unwrap_or_default()
}

/// The lines clipped and indented for a terminal.
pub fn fitted(lines: &[String]) -> String {
    let widths = std::iter::once(FIRST_LINE_CHARS).chain(std::iter::repeat(LINE_CHARS));
    joined(lines.iter().zip(widths).map(|(line, width)| clipped(line, width)), "\n  ")
}

fn games_lines(state: &RunState, games: &GamesState, pace: Option<f64>) -> Vec<String> {
    let (played, forfeits) = (games.crosstable.games(), games.crosstable.forfeits());
    let total =
        games.plan.max_games.map(|cap| format!(" of {}", cap * games.pairings.len() as u64));
    let mut parts = vec![format!("Games {played}{}", total.unwrap_or_default())];
    parts.extend((forfeits > 0).then(|| format!("{forfeits} forfeited")));
    parts.extend(pace.map(|pace| format!("{:.1} games/min", 60.0 * pace)));
    let mut lines = vec![parts.join(", ")];
    lines.extend(pace.and_then(|pace| time_left(games, pace)));
    if games.pairings.len() == 1 {
        lines.extend(duel_line(state, games));
    } else {
        lines.extend(standings(state, games));
    }
    lines.extend(games.plan.sprt().into_iter().flat_map(|test| test_lines(state, games, &test)));
    lines
}

fn time_left(games: &GamesState, pace: f64) -> Option<String> {
    // Until the results vary, they say nothing of a test's length.
    let planned = || {
        Some(games.plan.expected_games()?[0] - games.crosstable.games() as f64)
            .filter(|&left| left > 0.0)
    };
    let left = games.games_left().or_else(planned)?;
    let time = HumanDuration(Duration::try_from_secs_f64(left / pace).ok()?);
    let count = games.plan.sprt().map(|_| counted(roughly(left) as u64, "game") + " and ");
    Some(format!("about {}{time} left", count.unwrap_or_default()))
}

fn duel_line(state: &RunState, games: &GamesState) -> Option<String> {
    let tally = games.pairings[0].head_to_head.tally;
    let [losses, draws, wins] = tally.games.filter(|games| *games != [0; 3])?;
    let elo = Estimate::of_elo(EloEstimate::new(tally.counts())).filter(|elo| elo.ci.is_some());
    let elo = elo.map(|elo| format!(", {}", elo_estimate(elo)));
    let name = &names::shortened(&state.experiment.names(), NAME_CHARS)[games.plan.pairings[0][0]];
    Some(format!("{name}: +{wins} ={draws} -{losses}{}", elo.unwrap_or_default()))
}

/// The leaders, by their share of the points.
fn standings(state: &RunState, games: &GamesState) -> Vec<String> {
    let short = names::shortened(&state.experiment.names(), NAME_CHARS);
    let mut players = games.crosstable.players(&Vec::from_iter(short.iter().map(String::as_str)));
    let share = |player: &PlayerSummary| player.points / player.games as f64;
    players.sort_by(|a, b| share(b).total_cmp(&share(a)));
    let width = players.iter().map(|player| player.name.chars().count()).max().unwrap_or(0);
    let rows = players.iter().zip(1..).take(ROWS).map(|(player, rank): (_, u32)| {
        let (name, percent) = (&player.name, 100.0 * share(player));
        format!("{rank:>2}. {name:width$} {percent:5.1}%  {}/{}", player.points, player.games)
    });
    rows.collect()
}

/// Where each test that is still open stands between its bounds.
fn test_lines(state: &RunState, games: &GamesState, test: &Sprt) -> Vec<String> {
    let text_plot = |llr: f64| {
        let [lower, upper] = test.llr_bounds();
        let place = (20.0 * (llr - lower) / (upper - lower)).round().clamp(0.0, 20.0) as usize;
        let [left, right] = [place, 20 - place].map(|dashes| "-".repeat(dashes));
        format!("LLR {llr:5.2}  {lower:.2} |{left}o{right}| {upper:.2}")
    };
    if let Some(llr) = games.field_llr {
        return vec![format!("{} against the field", text_plot(llr))];
    }
    let open = games
        .pairings
        .iter()
        .zip(&games.plan.pairings)
        .filter(|(pairing, _)| pairing.head_to_head.games() > 0 && pairing.verdict.is_none());
    let short = names::shortened(&state.experiment.names(), NAME_CHARS / 2);
    let line = |(pairing, engines): (&Pairing, &[usize; 2])| {
        let names = engines.map(|engine| short[engine].as_str());
        let label =
            if games.pairings.len() > 1 { names.join(" - ") } else { format!("({})", test.model) };
        format!("{} {label}", text_plot(pairing.llr))
    };
    open.take(ROWS / 2).map(line).collect()
}

/// Rounds to two significant digits, since a forecast is no more exact than that.
fn roughly(games: f64) -> f64 {
    let step = 10f64.powf((games.log10().floor() - 1.0).max(0.0));
    (games / step).round() * step
}

/// What the games of a run that has played none are likely to cost.
pub fn cost(state: &RunState) -> Option<String> {
    let games = state.games.as_ref().filter(|games| games.is_empty())?;
    let of_search = state.tune.as_ref().map_or(0, |tune| {
        tune.plan.games(tune.heats.len() + tune.queue.left()).saturating_sub(tune.runs)
    });
    let [usual, longest] = games.plan.expected_games()?.map(|games| games + of_search as f64);
    let game = state.experiment.game_time();
    let with_time = |count: f64| {
        let seconds = game.map(|game| game.as_secs_f64() * count / games.plan.concurrency as f64);
        let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let count = if games.plan.sprt().is_some() { roughly(count) } else { count };
        let time = time.map(|time| format!(" and {}", HumanDuration(time)));
        format!("{count:.0} games{}", time.unwrap_or_default())
    };
    let if_midway = if longest > usual {
        format!(", or {} if the truth lies between the bounds", with_time(longest))
    } else {
        String::new()
    };
    let untimed =
        if game.is_none() { " The first games will show how long that takes." } else { "" };
    Some(format!("Expect about {}{if_midway}.{untimed}", with_time(usual)))
}

fn tune_lines(tune: &TuneState) -> Vec<String> {
    let found = tune.summary(None, None, false);
    let unit = if found.objective == Objective::Speed { "run" } else { "game" };
    let best = if found.changes.is_empty() { "untuned".into() } else { found.changes.join(" ") };
    vec![
        format!("Tune: {}, {} rejected", counted(found.runs, unit), found.rejected.len()),
        format!("leading: {best}"),
    ]
}

fn bench_lines(state: &RunState, bench: &BenchState) -> Vec<String> {
    let Some(found) = Summary::of(state).bench else {
        return vec!["Bench: warming up, with one run of each engine".into()];
    };
    let short = names::shortened(&state.experiment.names(), NAME_CHARS);
    let figures = found.engines.iter().zip(short).filter_map(|(engine, name)| {
        let speedup = gain_estimate(engine.gain()?);
        let caveat = if engine.speedup_ci.is_none() { " (no interval yet)" } else { "" };
        Some(format!("{name} {speedup}{caveat}"))
    });
    let limit = match bench.plan.max_time {
        Some(time) => HumanDuration(time).to_string(),
        None => counted(bench.plan.max_rounds.into(), "round"),
    };
    let done = counted(bench.rounds.into(), "round");
    std::iter::once(format!("Bench: {done} done, with a limit of {limit}"))
        .chain(figures.take(ROWS))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chess::{Ending, Reason};
    use crate::journal::{Event, Header};
    use crate::testing::{experiment_of, game_ending};

    #[test]
    fn a_tournament_shows_its_standings_tests_and_time_left_in_80_columns() {
        let experiment =
            experiment_of(12, "[match]\ngames = 100000\nsprt = { elo0 = 0, elo1 = 5 }");
        let mut state = RunState::new(&Header::new(&experiment).unwrap()).unwrap();
        for engine in &mut state.experiment.engines {
            engine.spec.name += &" with a long name".repeat(9);
        }
        for _ in 0..66 {
            for scheduled in state.games.as_ref().unwrap().order().due().unwrap() {
                let game = game_ending(Ending::draw(Reason::MoveCap));
                state.apply(Event::Game { id: scheduled.id, game }).unwrap();
            }
            state.count_next().unwrap();
        }
        let shown = format!("x [00:00:00] {}", fitted(&lines(&state, Some(2.0))));
        assert!(shown.lines().all(|line| line.chars().count() < 80), "{shown}");
        for part in ["Games 132 of", " left", "10. ", " 50.0%  11/22", "LLR "] {
            assert!(shown.contains(part), "{shown}");
        }
    }
}
