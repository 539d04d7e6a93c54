//! Which plots a report has, and what they show. [`super::svg`] draws them.

use super::Block;
use super::figures::{Quoted, rounded};
use super::svg::{Bar, Curve, Marks, Plot, Series};
use crate::experiment::Objective;
use crate::journal::Basis;
use crate::privacy;
use crate::stats::Parameter;
use crate::summary::history::Measure;
use crate::summary::series::Estimate;
use crate::summary::{
    AgreementSummary, BenchSummary, CurveSummary, PairingSummary, RatingsSummary, SolveSummary,
    Summary, TuneSummary,
};

/// A plot with more lines or bars would be unreadable. The tables have the rest.
const MAX_LINES: usize = 8;
const MAX_BARS: usize = 24;
/// Only so many of SPSA's parameters get a plot each.
const MAX_PATHS: usize = 200;

fn bars(title: &str, x_label: &str, bars: impl Iterator<Item = Bar>) -> Option<Plot> {
    let bars: Vec<Bar> = bars.take(MAX_BARS).collect();
    (!bars.is_empty()).then(|| Plot {
        title: title.into(),
        x_label: x_label.into(),
        marks: Marks::Bars(bars),
    })
}

fn lines(
    title: &str,
    x_label: &str,
    series: impl IntoIterator<Item = Series>,
    band: Vec<(f64, [f64; 2])>,
    rules: &[f64],
) -> Option<Plot> {
    let series: Vec<Series> =
        series.into_iter().filter(|series| series.points.len() > 1).take(MAX_LINES).collect();
    (!series.is_empty()).then(|| Plot {
        title: title.into(),
        x_label: x_label.into(),
        marks: Marks::Lines { series, band, rules: rules.into() },
    })
}

fn row(plots: impl IntoIterator<Item = Option<Plot>>) -> Block {
    Block::Plots(plots.into_iter().flatten().collect())
}

fn scaled(label: String, value: f64, interval: Option<[f64; 2]>, scale: f64) -> Bar {
    let interval = interval.map(|ends| ends.map(|end| scale * end));
    Bar { label, figures: String::new(), value: scale * value, interval }
}

/// The plot that shows each answer best, for the top of a page.
pub fn main(summary: &Summary) -> Block {
    let has_only_agreement =
        summary.bench.is_none() && summary.solve.is_none() && summary.games.is_none();
    let rows = [
        summary.tune.as_ref().map(of_tune),
        summary.curve.as_ref().map(of_curve),
        summary.bench.as_ref().map(of_bench),
        summary.head_to_head.as_ref().map(of_match),
        match (&summary.curve, summary.common_opponent()) {
            (Some(_), _) => None,
            (None, Some(baseline)) => Some(against_baseline(summary, baseline)),
            (None, None) => summary.ratings.as_ref().map(of_ratings),
        },
        summary.solve.as_ref().map(of_suite),
        summary.solve.as_ref().map(by_rating),
        if has_only_agreement { summary.agreement.as_ref().map(of_agreement) } else { None },
    ];
    let first_plot = |row| match row {
        Block::Plots(plots) => plots.into_iter().next(),
        _ => None,
    };
    Block::Plots(rows.into_iter().flatten().filter_map(first_plot).take(2).collect())
}

/// What a title says if a plot has no room for all its lines.
fn first_of(lines: usize) -> String {
    if lines > MAX_LINES {
        format!(" (the first {MAX_LINES} of {lines} lines)")
    } else {
        String::new()
    }
}

fn of_curve(curve: &CurveSummary) -> Block {
    let lines = curve.lines.iter().take(MAX_LINES).map(|line| Curve {
        name: line.name.clone(),
        points: line.points.iter().map(|point| (point.x, point.elo)).collect(),
    });
    let title =
        format!("Elo against {}, with 95% intervals{}", curve.against, first_of(curve.lines.len()));
    let marks = Marks::Curves { curves: lines.collect(), is_logarithmic: curve.doubles };
    Block::Plots(vec![Plot { title, x_label: curve.axis.clone(), marks }])
}

fn of_suite(found: &SolveSummary) -> Block {
    let shares = found.engines.iter().filter_map(|solver| {
        let bar = scaled(solver.name.clone(), solver.share?, solver.share_ci, 100.0);
        Some(Bar { figures: format!(": {} of {}", solver.solved, found.positions), ..bar })
    });
    row([bars("Solved", "% of the positions, with 95% intervals", shares)])
}

fn by_rating(found: &SolveSummary) -> Block {
    // With fewer positions, a share is mostly noise.
    let bands = || found.ratings.iter().filter(|band| band.positions >= 10);
    let series = found.engines.iter().enumerate().map(|(engine, solver)| {
        let points = bands().filter_map(|band| {
            Some((band.middle?, 100.0 * band.solved[engine] as f64 / band.positions as f64))
        });
        Series { name: solver.name.clone(), points: points.collect() }
    });
    let title = format!("% solved by rating{}", first_of(found.engines.len()));
    row([lines(&title, "rating, where there are 10 puzzles or more", series, Vec::new(), &[0.0])])
}

fn against_baseline(summary: &Summary, baseline: &str) -> Block {
    let each = summary.pairings.iter().filter_map(|result| {
        let (elo, label) = (result.quoted_elo()?, result.engines.as_ref()?[0].clone());
        let figures = format!(": {}", Quoted::elo(elo).value);
        Some(Bar { label, figures, value: elo.value, interval: elo.ci })
    });
    let mut each = Vec::from_iter(each);
    each.sort_by(|a, b| b.value.total_cmp(&a.value));
    row([bars(&format!("Against {baseline}"), "Elo, with 95% intervals", each.into_iter())])
}

pub fn of_agreement(agreement: &AgreementSummary) -> Block {
    let plot = |basis, title| {
        let series = agreement.engines.iter().filter(|found| found.basis == basis).map(|found| {
            let mut gaps = found.gaps.clone();
            gaps.sort_by(|a, b| b.total_cmp(a));
            Series { name: found.name.clone(), points: (1..).map(f64::from).zip(gaps).collect() }
        });
        lines(title, "positions, the worst first", series, Vec::new(), &[0.0])
    };
    row([
        plot(Basis::Network, "Largest gap in value"),
        plot(Basis::Tree, "Gap in nodes, as a share"),
    ])
}

pub fn of_bench(bench: &BenchSummary) -> Block {
    let compared = if bench.engines.len() > 1 { &bench.engines[..] } else { &[] };
    let gains = compared.iter().filter_map(|engine| {
        let gain = engine.gain().map_or("baseline".into(), |gain| Quoted::gain(gain).value);
        let bar =
            scaled(engine.name.clone(), engine.speedup.unwrap_or(0.0), engine.speedup_ci, 100.0);
        Some(Bar { figures: format!(": {} NPS, {gain}", engine.paired_nps?), ..bar })
    });
    let by_round = bench.engines.iter().map(|engine| Series {
        name: engine.name.clone(),
        points: (1..).map(f64::from).zip(engine.samples.iter().map(|run| run.nps)).collect(),
    });
    let by_size = bench.engines.iter().map(|engine| Series {
        name: engine.name.clone(),
        points: engine.batches.iter().map(|batch| (batch.size.into(), batch.nps)).collect(),
    });
    row([
        bars("Speed by configuration", "% against the baseline, with any 95% interval", gains),
        lines("Nodes per second over time", "round", by_round, Vec::new(), &[]),
        lines("Throughput by batch size", "batch size", by_size, Vec::new(), &[0.0]),
    ])
}

pub fn of_match(result: &PairingSummary) -> Block {
    let series = |points| [Series { name: String::new(), points }];
    let llr = result.history.iter().filter_map(|point| Some((point.games as f64, point.llr?)));
    let llr = result.sprt.as_ref().and_then(|sprt| {
        let path = series(std::iter::once((0.0, 0.0)).chain(llr).collect());
        let title = format!("LLR ({}) between its bounds", sprt.test.model);
        lines(&title, "games", path, Vec::new(), &[sprt.lower, sprt.upper])
    });
    // The first few games would stretch the scale until the rest was flat.
    let settled = result.history.iter().filter(|point| 10 * point.games >= result.games);
    let settled = settled.filter_map(|point| {
        Some((point.games as f64, point.estimate.elo?, point.estimate.elo_ci?))
    });
    let band = settled.clone().map(|(games, _, ends)| (games, ends)).collect();
    let elo = series(settled.map(|(games, elo, _)| (games, elo)).collect());

    let count = |label: &str, n: u64| Bar {
        label: label.into(),
        figures: format!(": {n}"),
        value: n as f64,
        interval: None,
    };
    let worth = ["0 points", "0.5 points", "1 point", "1.5 points", "2 points"];
    let pairs = worth.into_iter().zip(result.pentanomial.into_iter().flat_map(|pairs| pairs.0));
    let endings = result.observed.iter().flat_map(|observed| &observed.endings);
    row([
        llr,
        lines("Elo with its fixed-length 95% band", "games", elo, band, &[0.0]),
        bars("Pairs by the first engine's score", "pairs", pairs.map(|(label, n)| count(label, n))),
        bars("How games ended", "games", endings.map(|(reason, &n)| count(reason.label(), n))),
    ])
}

pub fn of_ratings(ratings: &RatingsSummary) -> Block {
    let players = if ratings.players.len() > 2 { &ratings.players[..] } else { &[] };
    if players.iter().any(|player| player.rating.is_none()) {
        // A plot of ratings would leave out an engine that won every game.
        let mut scores = Vec::from_iter(players.iter().map(|player| Bar {
            label: player.name.clone(),
            figures: format!(": {}/{}", player.points, player.games),
            value: 100.0 * player.points / player.games as f64,
            interval: None,
        }));
        scores.sort_by(|a, b| b.value.total_cmp(&a.value));
        return row([bars("Scores", "% of the points", scores.into_iter())]);
    }
    let rated = players.iter().filter(|player| player.pool == Some(1)).filter_map(|player| {
        let figures = format!(": {:.0}", rounded(player.rating?, 0));
        let Estimate { value, ci } =
            Estimate::around(player.rating? - ratings.anchor_rating, player.err95);
        Some(Bar { label: player.name.clone(), figures, value, interval: ci })
    });
    row([bars("Ratings", "against the anchor, with 95% intervals", rated)])
}

pub fn of_tune(tune: &TuneSummary) -> Block {
    let (scale, unit) =
        if tune.objective == Objective::Speed { (100.0, "% in speed") } else { (1.0, "Elo") };
    let last = tune.ranking.last().map(|row| row.stage);
    let last_stage = tune.ranking.iter().filter(|row| Some(row.stage) == last);
    let ranking = last_stage.filter_map(|row| {
        Some(scaled(privacy::settings(&row.settings), row.gain?, row.gain_ci, scale))
    });
    let effects = tune.effects.iter().map(|effect| {
        let on =
            effect.backend.as_ref().map(|backend| format!(" on {backend}")).unwrap_or_default();
        scaled(privacy::setting(&effect.to) + &on, effect.gain, effect.gain_ci, scale)
    });
    let paths = tune.spsa.iter().take(MAX_PATHS).map(|row| {
        let points = row.path.iter().map(|&(pairs, value)| (pairs as f64, value)).collect();
        let path = Series { name: String::new(), points };
        let Parameter { name, min, max, .. } = &row.parameter;
        lines(&format!("SPSA: {name}"), "pairs", [path], Vec::new(), &[*min, *max])
    });
    row([bars("Ranking", unit, ranking), bars("Effect of each change", unit, effects)]
        .into_iter()
        .chain(paths))
}

/// A few results are bars with their labels, and many are a line within its band.
pub fn of_trend(title: &str, measure: Measure, results: Vec<(String, Estimate)>) -> Block {
    let (scale, unit) = if measure == Measure::Elo {
        (1.0, "Elo, with 95% intervals")
    } else {
        (100.0, "% in speed, with 95% intervals")
    };
    let bar = |(label, Estimate { value, ci })| scaled(label, value, ci, scale);
    let all: Vec<Bar> = results.into_iter().map(bar).collect();
    if all.len() <= MAX_BARS {
        return row([bars(title, unit, all.into_iter())]);
    }
    let numbered = || (1..).map(f64::from).zip(&all);
    let line =
        Series { name: unit.into(), points: numbered().map(|(x, bar)| (x, bar.value)).collect() };
    let band = numbered().filter_map(|(x, bar)| Some((x, bar.interval?))).collect();
    row([lines(title, "in order, the oldest first", [line], band, &[0.0])])
}
