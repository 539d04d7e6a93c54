//! The results of games in words and tables.

use std::cmp::Ordering;

use super::document::Link;
use super::figures::{Quoted, or_none, percent, with_error};
use super::{Block, Table, plots, ratings};
use crate::stats::{Sprt, SprtVerdict};
use crate::summary::{Means, PairingSummary, PlayerSummary, SprtSummary, Summary};
use crate::text::{counted, joined, non_empty};

/// The normal approximation behind every interval is poor with fewer games than this.
pub const FEW_GAMES: u64 = 30;

/// A larger tournament's pairings get no plots of their own, and no sections in a post or a page.
pub const FEW_PAIRINGS: usize = 6;

pub fn finding(summary: &Summary) -> Option<String> {
    match (&summary.head_to_head, &summary.ratings) {
        (Some(result), _) if result.games > 0 => {
            let repeats = summary.games.as_ref().and_then(|games| games.repeated_games);
            Some(duel_finding(result, repeats.unwrap_or(0)))
        }
        (_, Some(ratings)) => ratings::finding(ratings),
        _ => (summary.runs.is_empty()
            && (summary.head_to_head.is_some() || summary.games.is_some()))
        .then(|| "No game has been counted.".into()),
    }
}

fn forfeits(result: &PairingSummary) -> u64 {
    result.observed.iter().flat_map(|observed| observed.forfeits).sum()
}

/// Whether the first engine is shown to be stronger, weaker or neither. `None` if these games cannot
/// be judged. `repeats` of them have the moves of an earlier one.
pub fn judgement(result: &PairingSummary, repeats: u64) -> Option<Ordering> {
    let is_open =
        |sprt: SprtSummary| sprt.verdict == SprtVerdict::Undecided || sprt.owes_to_forfeits();
    let is_spoilt = 10 * forfeits(result).max(repeats) > result.games;
    if result.games < FEW_GAMES
        || result.lacks_a_colour()
        || is_spoilt
        || result.sprt.is_some_and(is_open)
    {
        return None;
    }
    match (result.quoted_elo().map(|elo| elo.ci), result.estimate.los) {
        (Some(Some([low, _])), _) if low > 0.0 => Some(Ordering::Greater),
        (Some(Some([_, high])), _) if high < 0.0 => Some(Ordering::Less),
        (Some(Some(_)), _) => Some(Ordering::Equal),
        // The interval of the score reaches past 0 or 100%, where Elo has no end.
        (Some(None), Some(los)) if !(0.025..=0.975).contains(&los) => los.partial_cmp(&0.5),
        (Some(None), _) => None,
        // One side has taken every point.
        (None, _) => result.estimate.score?.partial_cmp(&0.5),
    }
}

fn duel_finding(result: &PairingSummary, repeats: u64) -> String {
    let [first, second] =
        result.engines.clone().unwrap_or(["The first engine".into(), "the second".into()]);
    let forfeits = forfeits(result);
    let has_many_forfeits = 10 * forfeits > result.games;
    let owes_to_forfeits = result.sprt.is_some_and(|sprt| sprt.owes_to_forfeits());
    let has_many_repeats = 10 * repeats > result.games;
    let games = counted(result.games, "game");
    let mut finding = match result.quoted_elo() {
        None => format!(
            "{first} scores {} of the points against {second} in {games}.",
            or_none(result.estimate.score, percent)
        ),
        Some(estimate) => {
            let elo = Quoted::elo(estimate);
            let size = format!("{} Elo ({})", elo.value, elo.interval());
            let claim = judgement(result, repeats).map(|side| match side {
                Ordering::Greater => "stronger",
                Ordering::Less => "weaker",
                Ordering::Equal => "not shown to be stronger or weaker",
            });
            match (claim, estimate.ci) {
                (Some(claim), Some(_)) => format!("{first} is {claim} than {second}: {size}."),
                (Some(claim), None) => format!(
                    "{first} is {claim} than {second}: {} Elo (too one-sided for an interval).",
                    elo.value
                ),
                _ => format!("{first} scores {size} against {second} in {games}."),
            }
        }
    };
    if let Some(sprt) = &result.sprt {
        let test = format!("SPRT [{}, {}]", sprt.test.elo0, sprt.test.elo1);
        finding += &match sprt.verdict {
            SprtVerdict::H1 if owes_to_forfeits => {
                format!(" It passes the {test} only through forfeits.")
            }
            SprtVerdict::H1 => format!(" It passes the {test}."),
            SprtVerdict::H0 => format!(" It fails the {test}."),
            SprtVerdict::Undecided if sprt.reached_cap => {
                format!(" The {test} is undecided at its cap on games.")
            }
            SprtVerdict::Undecided => format!(" The {test} is undecided."),
        };
    }
    match result.games_as_white {
        Some(white) if result.lacks_a_colour() => {
            let black = result.games - white;
            let (colour, most) = if white < black { ("Black", black) } else { ("White", white) };
            let share = if most == result.games {
                "every game".into()
            } else {
                format!("{most} of {games}")
            };
            finding += &format!(" It had {colour} in {share}, so that is no measure of strength.");
        }
        Some(white) => {
            finding += &format!(" That allows for its having White in {white} of {games}.")
        }
        None => {}
    }
    if has_many_repeats {
        finding += &format!(
            " But {repeats} of the games repeat an earlier one, so the result is less sure than it looks."
        );
    }
    if has_many_forfeits {
        finding += &format!(" That is with {forfeits} of the games forfeited.");
    } else if result.games < FEW_GAMES && result.estimate.elo_err95.is_some() {
        finding += " With so few games, even the interval is rough.";
    }
    finding
}

/// What testers quote beside a match's Elo.
pub fn figures(result: &PairingSummary) -> [(&'static str, Option<String>); 3] {
    let outcomes = outcomes(result).map(|text| format!(" ({text})")).unwrap_or_default();
    let score = or_none(result.estimate.score, percent);
    [
        ("Games", Some(format!("{}{outcomes}, score {score}", result.games))),
        // Pairs by the first engine's points in them, under the label that fishtest gives them.
        ("Ptnml(0-2)", result.pentanomial.map(|pairs| pairs.to_string())),
        ("LLR", result.sprt.as_ref().map(llr)),
    ]
}

/// `+30 =8 -8`
pub fn outcomes(result: &PairingSummary) -> Option<String> {
    Some(format!("+{} ={} -{}", result.wins?, result.draws?, result.losses?))
}

fn llr(SprtSummary { test, llr, lower, upper, verdict, .. }: &SprtSummary) -> String {
    let verdict = match verdict {
        SprtVerdict::H1 => "H1 accepted",
        SprtVerdict::H0 => "H0 accepted",
        SprtVerdict::Undecided => "undecided",
    };
    format!("{llr:.2} [{lower:.2}, {upper:.2}] ({}): {verdict}", test.model)
}

pub fn results(summary: &Summary) -> Vec<Block> {
    let mut blocks = Vec::new();
    for result in summary.matches().filter(|result| result.games > 0) {
        let names =
            result.engines.as_ref().map(|[first, second]| format!(": {first} against {second}"));
        blocks.push(Block::Heading(format!("Result{}", names.unwrap_or_default())));
        blocks.push(counts(result));
        blocks.extend(result.sprt.iter().map(|sprt| test(sprt, result)));
        blocks.extend((summary.pairings.len() <= FEW_PAIRINGS).then(|| plots::of_match(result)));
    }
    blocks
}

/// Speed as the games show it, where they do. `is_brief` leaves only a row for each engine.
pub fn games(summary: &Summary, is_brief: bool) -> Vec<Block> {
    let has_figures = |means: &Means| means.move_ms.or(means.depth).or(means.nodes).is_some();
    let Some(games) = &summary.games else { return Vec::new() };
    if !games.engines.iter().any(|e| has_figures(&e.means)) {
        return Vec::new();
    }
    let whole = games.engines.iter().map(|e| (e, None, &e.means));
    let by_phase = games
        .engines
        .iter()
        .flat_map(|e| e.phases.iter().map(move |(phase, means)| (e, Some(phase.as_str()), means)));
    let table = |rows: Vec<(&PlayerSummary, Option<&str>, &Means)>| {
        let table = Table::of(
            &rows,
            &[
                ("Engine", &|(e, ..)| Some(e.name.clone())),
                ("Phase", &|(_, phase, _)| phase.map(str::to_owned)),
                ("Games", &|(e, phase, _)| phase.is_none().then(|| e.games.to_string())),
                ("Depth", &|(.., means)| means.depth.map(|depth| format!("{depth:.1}"))),
                ("NPS", &|(.., means)| means.nps.map(|nps| format!("{nps:.0}"))),
                ("Nodes", &|(.., means)| means.nodes.map(|nodes| format!("{nodes:.0}"))),
                ("Move (ms)", &|(.., means)| means.move_ms.map(|ms| format!("{ms:.1}"))),
            ],
        );
        Block::Table(
            table.linked(&rows, |(e, phase, _)| phase.is_none().then(|| Link::games_of([&e.name]))),
        )
    };
    let harness = games.harness_mean_us.zip(games.harness_longest_us).map(|(mean, longest)| {
        format!(" Between moves flagfall itself took {mean:.0} us on average and {longest} us at most, on no clock.")
    });
    let legend = format!(
        "Means over the engines' own moves, without the book's.{}",
        harness.unwrap_or_default()
    );
    let ratios = games.nps_ratios.iter().map(|speeds| {
        // Lc0 against Stockfish is about 0.0006.
        let digits = (3.0 - speeds.ratio.log10().floor()).clamp(0.0, 12.0) as usize;
        let mutual = match speeds.nps {
            [first, second] if games.engines.len() > 2 => {
                format!(", from {first:.0} and {second:.0} in their games with each other")
            }
            _ => String::new(),
        };
        let interval =
            speeds.ratio_ci.map(|[low, high]| format!(" [{low:.digits$}, {high:.digits$}] (95%)"));
        (
            format!("NPS ratio, {}", speeds.engines.join(" to ")),
            format!("{:.digits$}{}{mutual}", speeds.ratio, interval.unwrap_or_default()),
        )
    });
    let by_phase = by_phase.filter(|(.., means)| has_figures(means)).collect();
    let mut blocks = vec![Block::Heading("Speed in the games".into()), table(whole.collect())];
    if !is_brief {
        blocks.extend([table(by_phase), Block::Facts(ratios.collect())]);
    }
    blocks.push(Block::Paragraph(legend));
    blocks
}

fn counts(result: &PairingSummary) -> Block {
    let estimate = &result.estimate;
    let unit = if result.pentanomial.is_some() { "pairs" } else { "games" };
    let caveat = if result.games < FEW_GAMES { "; rough with so few" } else { "" };
    let forfeits = result.observed.as_ref().map(|observed| match observed.forfeits {
        [0, 0] => "none".into(),
        [first, second] => {
            let both = first + second;
            let share = percent(both as f64 / result.games as f64);
            format!("{both} ({share}): {first} by the first engine, {second} by the second")
        }
    });
    let endings = result.observed.iter().flat_map(|observed| &observed.endings);
    let endings = joined(endings.map(|(reason, n)| format!("{n} {}", reason.label())), ", ");
    let elo = with_error(estimate.elo, estimate.elo_err95);
    let mut elo = format!("{elo} (logistic, 95%, from {unit}{caveat})");
    if result.sprt.is_some_and(|sprt| sprt.corrected && !sprt.reached_cap) {
        elo += ", as if the length were fixed";
    }
    let [games, pairs, _] = figures(result);
    Block::facts([
        games,
        pairs,
        ("Elo", Some(elo)),
        ("Normalized Elo", Some(with_error(estimate.nelo, estimate.nelo_err95))),
        ("LOS", Some(or_none(estimate.los, percent))),
        ("Forfeits", forfeits),
        ("Endings", non_empty(endings)),
    ])
}

fn test(sprt: &SprtSummary, result: &PairingSummary) -> Block {
    let Sprt { model, elo0, elo1, alpha, beta } = sprt.test;
    let is_corrected = sprt.corrected && !sprt.reached_cap;
    let is_usable = is_corrected && !sprt.overran && result.estimate.los.is_some();
    let corrected = match sprt.elo.zip(sprt.elo_ci) {
        Some((elo, [low, high])) if is_usable => format!(
            "{elo:+.2} [{low:+.2}, {high:+.2}] (logistic, 95%, allowing for the early stop)"
        ),
        _ if sprt.overran => {
            "none: the games went far past the bound, so quote the Elo above".into()
        }
        _ => "none for these counts and this model".into(),
    };
    Block::facts([
        ("SPRT", Some(format!("[{elo0}, {elo1}] {model} Elo, alpha {alpha}, beta {beta}"))),
        ("Corrected Elo", is_corrected.then_some(corrected)),
        ("Corrected LOS", if is_usable { sprt.los.map(percent) } else { None }),
        ("LLR", Some(llr(sprt))),
    ])
}
