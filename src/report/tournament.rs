//! How a tournament ended: its tests, and a knockout's bracket.

use super::document::Link;
use super::figures::Quoted;
use super::{Block, Table, games};
use crate::stats::SprtVerdict;
use crate::summary::{EndedBy, KnockoutSummary, PlayerSummary, SprtSummary, Summary, TieSummary};
use crate::text::listed_up_to;

/// At most this many of the pairings that failed their test are named.
const MAX_NAMED: usize = 4;

/// The winner of a knockout, the verdicts of any tests, and a gauntlet's score.
pub fn findings(summary: &Summary) -> Vec<String> {
    let mut findings = Vec::new();
    if let Some(winner) = summary.knockout.as_ref().and_then(|knockout| knockout.winner.as_ref()) {
        findings.push(format!("{winner} wins the knockout."));
    }
    let Some(games) = &summary.games else { return findings };
    let tests: Vec<&SprtSummary> =
        summary.pairings.iter().filter_map(|pairing| pairing.sprt.as_ref()).collect();
    if let (Some(sprt), Some(first)) =
        (&games.field_sprt, summary.run.as_ref().and_then(|run| run.engines.first()))
    {
        let outcome = match sprt.verdict {
            SprtVerdict::H1 => "passes",
            SprtVerdict::H0 => "fails",
            SprtVerdict::Undecided => "has not decided",
        };
        findings.push(format!(
            "Against all the others together, {} {outcome} the SPRT [{}, {}], with an LLR of {:.2}.",
            first.name, sprt.test.elo0, sprt.test.elo1, sprt.llr
        ));
    } else if let Some(SprtSummary { test, .. }) = tests.first() {
        let failed: Vec<String> = summary
            .pairings
            .iter()
            .filter(|pairing| pairing.sprt.is_some_and(|sprt| sprt.verdict == SprtVerdict::H0))
            .filter_map(|pairing| Some(pairing.engines.as_ref()?.join(" against ")))
            .collect();
        if !failed.is_empty() {
            findings.push(format!("Failed: {}.", listed_up_to(&failed, MAX_NAMED)));
        }
        let count = |verdict| tests.iter().filter(|sprt| sprt.verdict == verdict).count();
        let ended = if games.ended_by == Some(EndedBy::FirstVerdict) {
            " The first verdict ended all play."
        } else {
            ""
        };
        findings.push(format!(
            "The pairings' SPRTs [{}, {}]: {} passed, {} failed, {} undecided.{ended}",
            test.elo0,
            test.elo1,
            count(SprtVerdict::H1),
            count(SprtVerdict::H0),
            count(SprtVerdict::Undecided)
        ));
    }
    let challenger =
        summary.challenger().and_then(|name| games.engines.iter().find(|e| e.name == name));
    if let Some(PlayerSummary { name, points, games, .. }) = challenger {
        let elo = summary.elo_against_field().map(Quoted::elo);
        let elo = elo.map(|elo| {
            format!(" That is {} Elo against the field ({}).", elo.value, elo.interval())
        });
        findings.push(format!(
            "{name} scores {:.1}% in the gauntlet, with {points} of {games} points.{}",
            100.0 * points / *games as f64,
            elo.unwrap_or_default()
        ));
    }
    findings
}

/// A test's verdict in one word.
pub fn outcome(sprt: SprtSummary) -> &'static str {
    match sprt.verdict {
        SprtVerdict::H1 => "pass",
        SprtVerdict::H0 => "fail",
        SprtVerdict::Undecided => "open",
    }
}

/// A row for each pairing that has a result, the first engine's worst first.
pub fn pairings(summary: &Summary) -> Block {
    let mut rows: Vec<_> = summary.pairings.iter().filter(|pairing| pairing.games > 0).collect();
    rows.sort_by(|a, b| {
        a.estimate.score.unwrap_or(0.0).total_cmp(&b.estimate.score.unwrap_or(0.0))
    });
    let is_gauntlet = summary.challenger().is_some();
    let table = Table::of(
        &rows,
        &[
            (if is_gauntlet { "Against" } else { "Pairing" }, &|row| {
                Some(row.engines.as_ref()?[usize::from(is_gauntlet)..].join(" - "))
            }),
            ("Games", &|row| games::outcomes(row)),
            ("Elo", &|row| Some(Quoted::elo(row.quoted_elo()?).value)),
            ("95% interval", &|row| Quoted::elo(row.quoted_elo()?).range()),
            ("SPRT", &|row| Some(outcome(row.sprt?).into())),
        ],
    );
    Block::Table(table.linked(&rows, |row| Some(Link::games_of(row.engines.as_ref()?))))
}

pub fn bracket(knockout: &KnockoutSummary) -> Vec<Block> {
    let rounds = knockout.rounds.iter().zip(1..);
    let ties: Vec<(u32, &TieSummary)> =
        rounds.flat_map(|(ties, round)| ties.iter().map(move |tie| (round, tie))).collect();
    let score = |tie: &TieSummary| match tie.points {
        _ if tie.engines.len() == 1 => "bye".into(),
        [a, b] if a == b && tie.winner.is_some() => format!("{a} - {b}, by seeding"),
        [a, b] => format!("{a} - {b}"),
    };
    let table = Table::of(
        &ties,
        &[
            ("Round", &|(round, _)| Some(round.to_string())),
            ("Tie", &|(_, tie)| Some(tie.engines.join(" - "))),
            ("Score", &|(_, tie)| Some(score(tie))),
            ("Winner", &|(_, tie)| tie.winner.clone()),
        ],
    );
    let table = table
        .linked(&ties, |(_, tie)| (tie.engines.len() > 1).then(|| Link::games_of(&tie.engines)));
    vec![Block::Heading("Bracket".into()), Block::Table(Table { names_at: 1, ..table })]
}
