//! A bench's samples, an agreement's gaps, a suite's attempts and a rating list as CSV, for people's own analysis.

use crate::journal::Likeness;
use crate::state::RunState;
use crate::summary::{AgreementSummary, BenchSummary, RatingsSummary};
use crate::text::{csv_row, joined};

/// If any engine was compared with another, a last column has the verdict.
pub fn of_benches(benches: &[&BenchSummary]) -> String {
    let engines = || benches.iter().flat_map(|bench| &bench.engines);
    let has_agreement = engines().any(|engine| engine.agreement.is_some());
    let has_groups = engines().flat_map(|it| &it.samples).any(|it| it.baseline_nps.is_some());
    // These columns are there only if some row has a value for them.
    let ended = |row: &str, verdict: &str, baseline_nps: &str| {
        let more = [has_agreement.then_some(verdict), has_groups.then_some(baseline_nps)];
        let cells: Vec<&str> =
            [row.trim_end()].into_iter().chain(more.into_iter().flatten()).collect();
        cells.join(",") + "\n"
    };
    let mut table = ended(
        "round,engine,nps,nodes,time_ms,batch_size,cpu_ms,peak_memory_bytes,joules",
        "agreement",
        "baseline_nps",
    );
    for engine in engines() {
        for (sample, round) in engine.samples.iter().zip(1u32..) {
            let measured = [sample.nps, sample.nodes as f64, sample.time_ms].map(Some);
            let optional = [
                sample.batch_size.map(f64::from),
                sample.cpu_ms,
                sample.peak_memory_bytes.map(|n| n as f64),
                sample.joules,
            ];
            let row =
                csv_row(&[&round.to_string(), &engine.name], measured.into_iter().chain(optional));
            let baseline_nps = sample.baseline_nps.map_or(String::new(), |nps| format!("{nps:.3}"));
            table += &ended(&row, engine.agreement.map_or("", Likeness::word), &baseline_nps);
        }
    }
    table
}

pub fn of_agreements(agreements: &[&AgreementSummary]) -> String {
    let mut table = "engine,against,verdict,positions,differing,batched,not_numbers,value_max,value_mean,policy_max,draw_max,moves_left_max\n".to_owned();
    for found in agreements.iter().flat_map(|agreement| &agreement.engines) {
        let counts = [found.positions, found.differing, found.batched, found.not_numbers]
            .map(|count| count.to_string());
        // As text, since a row's figures are rounded to three places.
        let gaps = [
            found.value_max,
            found.value_mean,
            found.policy_max,
            found.draw_max,
            found.moves_left_max,
        ]
        .map(|gap| gap.map(|gap| gap.to_string()).unwrap_or_default());
        let mut cells =
            vec![&*found.name, &found.against, found.verdict.map_or("", Likeness::word)];
        cells.extend(counts.iter().chain(&gaps).map(String::as_str));
        table += &csv_row(&cells, []);
    }
    table
}

/// A row for each engine in each position that all have tried. `fen` and `history` are what it was sent.
pub fn of_attempts(runs: &[&RunState]) -> String {
    let mut table =
        "id,engine,fen,history,moves,themes,fault,line,rating,solved,points,nodes,time_ms\n"
            .to_owned();
    // An extension has the attempts of the earlier engines too.
    let is_restated = |run: &RunState| {
        let mut others = runs.iter().filter(|other| !std::ptr::eq(**other, run));
        others.any(|other| run.experiment.is_continued_by(&other.experiment))
    };
    for run in runs.iter().filter(|run| !is_restated(run)) {
        for (problem, attempts) in run.solve.iter().flat_map(|solve| solve.tried()) {
            let written = |moves: &[_]| joined(moves.iter().map(ToString::to_string), " ");
            let (id, history, themes) =
                (problem.label(), written(&problem.start.moves), problem.themes.join(" "));
            for (engine, attempt) in attempts.into_iter().enumerate() {
                let [fen, fault] = [&problem.start.fen, &attempt.fault]
                    .map(|it| it.as_deref().unwrap_or_default());
                let texts = [
                    &id,
                    run.experiment.name(engine),
                    fen,
                    &history,
                    &written(&attempt.moves),
                    &themes,
                    fault,
                ];
                let counts = [
                    Some(problem.line),
                    problem.rating.map(u64::from),
                    Some(attempt.solved.is_some().into()),
                    problem
                        .solution
                        .points(attempt.moves.first().copied())
                        .map(|[own, _]| own.into()),
                    attempt.solved.and_then(|effort| effort.nodes),
                    attempt.solved.map(|effort| effort.ms),
                ];
                table += &csv_row(&texts, counts.map(|count| Some(count? as f64)));
            }
        }
    }
    table
}

pub fn of_ratings(ratings: Option<&RatingsSummary>) -> String {
    let mut table = "player,rating,err95,points,games,wins,draws,losses,cfs_next,pool\n".to_owned();
    for player in ratings.iter().flat_map(|ratings| &ratings.players) {
        let counts = [player.games, player.wins, player.draws, player.losses]
            .map(|count| Some(count as f64));
        let figures = [player.rating, player.err95, Some(player.points)].into_iter().chain(counts);
        table += &csv_row(
            &[&player.name],
            figures.chain([player.cfs_next, player.pool.map(|pool| pool as f64)]),
        );
    }
    table
}
