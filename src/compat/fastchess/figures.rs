//! fastchess's statistics lines, in its own format and in its imitation of cutechess-cli's.

use crate::chess::Limits;
use crate::compat::console::{MatchView, acceptance, elo_line};
use crate::engine::EngineInfo;
use crate::state::points;
use crate::stats::{Classic, Counts, Pentanomial, Sprt};

/// As C++ writes it, where a NaN has a sign.
pub fn fixed(number: f64, decimals: usize) -> String {
    match number.is_nan() {
        true if number.is_sign_negative() => "-nan".into(),
        true => "nan".into(),
        false => format!("{number:.decimals$}"),
    }
}

pub fn bounds(test: &Sprt) -> String {
    format!("[{:.2}, {:.2}]", test.elo0, test.elo1)
}

pub fn like_fastchess(pairing: usize, view: &MatchView) -> String {
    let rule = "-".repeat(50);
    let results = if view.plan.engines > 2 { ranking(view, true) } else { duel(view) };
    let test = view.plan.sprt().map(|test| {
        let (llr, [lower, upper]) = (view.games.pairings[pairing].llr, test.llr_bounds());
        let share = 100.0 * llr / if llr < 0.0 { -lower } else { upper };
        format!("LLR: {llr:.2} ({share:.1}%) ({lower:.2}, {upper:.2}) {}\n", bounds(&test))
    });
    format!("{rule}\n{results}{}{rule}\n", test.unwrap_or_default())
}

pub fn like_cutechess(pairing: usize, view: &MatchView) -> String {
    let figures = Classic::fastchess(Counts::Games(view.games.results(0, None)));
    let duel = elo_line(figures, |number| fixed(number, 2));
    let test = view.plan.sprt().map(|test| {
        let (llr, [lower, upper]) = (view.games.pairings[pairing].llr, test.llr_bounds());
        let share = 100.0 * llr / if llr < 0.0 { lower } else { upper };
        let verdict = acceptance(test.verdict(llr));
        format!("SPRT: llr {llr:.2} ({share:.1}%), lbound {lower:.2}, ubound {upper:.2}{verdict}\n")
    });
    (if view.plan.engines > 2 { ranking(view, false) } else { duel }) + &test.unwrap_or_default()
}

fn duel(view: &MatchView) -> String {
    let pairing = &view.games.pairings[0];
    let Classic { score, elo, elo_err95, nelo, nelo_err95, los, level } =
        Classic::fastchess(pairing.head_to_head.tally.counts());
    let [elo, error, nelo, nerror, los, level, percent] =
        [elo, elo_err95, nelo, nelo_err95, 100.0 * los, 100.0 * level, 100.0 * score]
            .map(|number| fixed(number, 2));
    let [losses, draws, wins] = view.games.results(0, None);
    let ratio = |a: u64, b: u64| fixed(a as f64 / b as f64, 2);
    let (mut pairs_ratio, mut pentanomial) = (String::new(), String::new());
    if let Some(Pentanomial(pairs)) = pairing.head_to_head.tally.pairs {
        let split = ratio(pairing.split_pairs, pairs[2] - pairing.split_pairs);
        pairs_ratio = format!(", PairsRatio: {}", ratio(pairs[3] + pairs[4], pairs[0] + pairs[1]));
        pentanomial = format!("Ptnml(0-2): {pairs:?}, WL/DD Ratio: {split}\n");
    }
    format!(
        "Results of {} vs {} ({}):\nElo: {elo} +/- {error}, nElo: {nelo} +/- {nerror}\nLOS: {los} %, DrawRatio: {level} %{pairs_ratio}\n\
         Games: {}, Wins: {wins}, Losses: {losses}, Draws: {draws}, Points: {:.1} ({percent} %)\n{pentanomial}",
        view.name(0),
        view.name(1),
        conditions(view),
        wins + losses + draws,
        points([losses, draws, wins])
    )
}

/// `10+0.1, 1t, 16MB - 32MB, book.pgn`
fn conditions(view: &MatchView) -> String {
    let both = |said: &dyn Fn(usize) -> String| {
        if said(0) == said(1) { said(0) } else { format!("{} - {}", said(0), said(1)) }
    };
    let limit = |Limits { depth, nodes, .. }: Limits| {
        depth.map(|plies| format!("{plies} plies")).or(nodes.map(|nodes| format!("{nodes} nodes")))
    };
    let option = |value: fn(&EngineInfo) -> Option<u64>, unit: &str| {
        both(&|engine| {
            let value = view.state.info.engines.get(engine).and_then(value);
            value.map_or("NULL".into(), |value| format!("{value}{unit}"))
        })
    };
    let limits = |engine: usize| view.state.experiment.engines[engine].limits;
    let mut settings = vec![
        both(&|engine| limits(engine).pgn_control().or(limit(limits(engine))).unwrap_or_default()),
        option(|info| info.threads, "t"),
        option(|info| info.hash_mb, "MB"),
    ];
    if let (Some(book), Some(_)) = (&view.state.info.book, &view.plan.book.file) {
        settings.push(book.name.clone());
    }
    settings.join(", ")
}

fn ranking(view: &MatchView, has_pairs_column: bool) -> String {
    let games = view.games;
    let counts = |engine| {
        games.pairs(engine).map_or(Counts::Games(games.results(engine, None)), Counts::from)
    };
    let mut rows: Vec<_> =
        (0..view.plan.engines).map(|engine| (engine, Classic::fastchess(counts(engine)))).collect();
    // The strongest come first, and those without an Elo last.
    rows.sort_by(|(_, a), (_, b)| {
        b.elo.partial_cmp(&a.elo).unwrap_or(a.elo.is_nan().cmp(&b.elo.is_nan()))
    });
    let width = rows.iter().map(|&(engine, _)| view.name(engine).len()).fold(25, usize::max);
    let line = |rank: &str, name: &str, cells: [String; 7], pairs: &str| {
        let pairs = if has_pairs_column { format!(" {pairs:>20}") } else { String::new() };
        let cells = cells.map(|cell| format!(" {cell:>10}")).concat();
        format!("{rank:>4} {name:<width$}{cells}{pairs}\n")
    };
    let headings = ["Elo", "+/-", "nElo", "+/-", "Games", "Score", "Draw"].map(String::from);
    let mut text = line("Rank", "Name", headings, "Ptnml(0-2)");
    for ((engine, row), rank) in rows.into_iter().zip(1..) {
        let [elo, error, nelo, nerror] =
            [row.elo, row.elo_err95, row.nelo, row.nelo_err95].map(|number| fixed(number, 2));
        let [score, level] = [row.score, row.level].map(|share| fixed(100.0 * share, 1) + "%");
        let cells = [elo, error, nelo, nerror, counts(engine).games().to_string(), score, level];
        let pairs = games.pairs(engine).map(|pairs| pairs.to_string());
        text += &line(&rank.to_string(), view.name(engine), cells, &pairs.unwrap_or_default());
    }
    text
}
