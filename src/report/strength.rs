//! The results of games in words and tables.

use super::figures::{or_none, percent, with_error};
use super::{Block, Table};
use crate::stats::SprtVerdict;
use crate::summary::{MatchSummary, PlaySummary, PlayerSummary, SprtSummary, Summary};
use crate::text::counted;

/// The normal approximation behind every interval is poor with fewer games than this.
const FEW_GAMES: u64 = 30;

pub fn finding(summary: &Summary, is_finished: bool) -> Option<String> {
    if summary.matches().next().is_some() && summary.matches().all(|result| result.games == 0) {
        return Some("No game has been counted.".into());
    }
    if let Some(result) = &summary.duel {
        return Some(duel_finding(result, is_finished));
    }
    let share = |player: &&PlayerSummary| player.points / player.games.max(1) as f64;
    let leader =
        summary.play.as_ref()?.engines.iter().max_by(|a, b| share(a).total_cmp(&share(b)))?;
    Some(format!(
        "{} has the best score: {} of {} points.",
        leader.name, leader.points, leader.games
    ))
}

fn duel_finding(result: &MatchSummary, is_finished: bool) -> String {
    let [first, second] =
        result.engines.clone().unwrap_or(["The first engine".into(), "the second".into()]);
    let games = counted(result.games, "game");
    let corrected =
        result.sprt.as_ref().filter(|sprt| !sprt.overran && result.estimate.los.is_some());
    let size = match (corrected.and_then(|sprt| sprt.elo.zip(sprt.elo_ci)), result.estimate.elo) {
        (Some((elo, [low, high])), _) => format!("{elo:+.1} Elo [{low:+.1}, {high:+.1}]"),
        (None, Some(elo)) => match result.estimate.elo_err95 {
            Some(error) => format!("{elo:+.1} +/- {error:.1} Elo"),
            None => format!("{elo:+.1} Elo, with no error bar,"),
        },
        (None, None) => format!("{} of the points", or_none(result.estimate.score, percent)),
    };
    let test = result.sprt.as_ref().map_or(String::new(), |sprt| {
        let bounds = format!("the SPRT [{}, {}]", sprt.test.elo0, sprt.test.elo1);
        match sprt.verdict {
            SprtVerdict::H1 => format!(", and passes {bounds}"),
            SprtVerdict::H0 => format!(", and fails {bounds}"),
            SprtVerdict::Undecided if is_finished && result.engines.is_some() => {
                format!(", and {bounds} reached its cap undecided")
            }
            SprtVerdict::Undecided => format!(", and {bounds} is undecided"),
        }
    });
    format!("{first} scores {size} against {second} in {games}{test}.")
}

pub fn blocks(summary: &Summary) -> Vec<Block> {
    let mut blocks = Vec::new();
    blocks.extend(summary.play.iter().filter(|play| play.games > 0).flat_map(games));
    for result in summary.matches().filter(|result| result.games > 0) {
        let names =
            result.engines.as_ref().map(|[first, second]| format!(": {first} against {second}"));
        blocks.push(Block::Heading(format!("Result{}", names.unwrap_or_default())));
        blocks.push(counts(result));
        blocks.extend(result.sprt.iter().map(|sprt| test(sprt, result)));
    }
    blocks
}

fn games(play: &PlaySummary) -> [Block; 3] {
    let table = Table::of(
        &play.engines,
        &[
            ("Engine", &|e| Some(e.name.clone())),
            ("Games", &|e| Some(e.games.to_string())),
            ("Points", &|e| Some(format!("{:.1}", e.points))),
            ("Depth", &|e| e.depth.map(|depth| format!("{depth:.1}"))),
            ("NPS", &|e| e.nps.map(|nps| format!("{nps:.0}"))),
            ("Nodes", &|e| e.nodes.map(|nodes| format!("{nodes:.0}"))),
            ("Move (ms)", &|e| e.move_ms.map(|ms| format!("{ms:.1}"))),
            ("Forfeits", &|e| Some(e.forfeits.to_string())),
        ],
    );
    let harness = play.harness_mean_us.zip(play.harness_longest_us).map(|(mean, longest)| {
        format!(" Between moves flagfall itself took {mean:.0} us on average and {longest} us at most, on no clock.")
    });
    let legend = format!("Means over the engines' own moves.{}", harness.unwrap_or_default());
    [Block::Heading("Games".into()), Block::Table(table), Block::Paragraph(legend)]
}

fn counts(result: &MatchSummary) -> Block {
    let estimate = &result.estimate;
    let outcomes = result.wins.zip(result.draws).zip(result.losses);
    let outcomes = outcomes.map(|((wins, draws), losses)| format!(" (+{wins} ={draws} -{losses})"));
    let unit = if result.pentanomial.is_some() { "pairs" } else { "games" };
    let caveat = if result.games < FEW_GAMES { "; rough with so few" } else { "" };
    let endings = result.endings.as_ref();
    let forfeits = endings.map(|endings| {
        let ([first, second], games) = (endings.forfeits, result.games as f64);
        match first + second {
            0 => "none".into(),
            both => format!(
                "{both} ({}): {first} by the first engine, {second} by the second",
                percent(both as f64 / games)
            ),
        }
    });
    let reasons = endings.map(|endings| {
        endings
            .endings
            .iter()
            .map(|(reason, n)| format!("{n} {}", reason.label()))
            .collect::<Vec<_>>()
            .join(", ")
    });
    let for_fixed_sample = |text: String| {
        Some(text + if result.sprt.is_some() { ", as if the length were fixed" } else { "" })
    };
    Block::facts([
        (
            "Games",
            Some(format!(
                "{}{}, score {}",
                result.games,
                outcomes.unwrap_or_default(),
                or_none(estimate.score, percent)
            )),
        ),
        ("Pairs 0 to 2", result.pentanomial.map(|pairs| format!("{pairs:?}"))),
        (
            "Elo",
            for_fixed_sample(format!(
                "{} (logistic, 95%, from {unit}{caveat})",
                with_error(estimate.elo, estimate.elo_err95)
            )),
        ),
        ("Normalized Elo", Some(with_error(estimate.nelo, estimate.nelo_err95))),
        ("LOS", Some(or_none(estimate.los, percent))),
        ("Forfeits", forfeits),
        ("Endings", reasons),
    ])
}

fn test(sprt: &SprtSummary, result: &MatchSummary) -> Block {
    let SprtSummary { test, llr, lower, upper, .. } = sprt;
    let verdict = match sprt.verdict {
        SprtVerdict::H1 => "H1 accepted",
        SprtVerdict::H0 => "H0 accepted",
        SprtVerdict::Undecided => "undecided",
    };
    let is_usable = !sprt.overran && result.estimate.los.is_some();
    let corrected = match sprt.elo.zip(sprt.elo_ci).filter(|_| is_usable) {
        Some((elo, [low, high])) => format!(
            "{elo:+.2} [{low:+.2}, {high:+.2}] (logistic, 95%, allowing for the early stop)"
        ),
        None if sprt.overran => {
            "none: the games went far past the bound, so quote the Elo above".into()
        }
        None => "none for these counts and this model".into(),
    };
    Block::facts([
        (
            "SPRT",
            Some(format!(
                "[{}, {}] {} Elo, alpha {}, beta {}",
                test.elo0, test.elo1, test.model, test.alpha, test.beta
            )),
        ),
        ("Corrected Elo", Some(corrected)),
        ("Corrected LOS", sprt.los.filter(|_| is_usable).map(percent)),
        ("LLR", Some(format!("{llr:.2} [{lower:.2}, {upper:.2}] ({}): {verdict}", test.model))),
    ])
}
