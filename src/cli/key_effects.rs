//! Every key of the experiment file changes what a command does, or is refused, or draws a warning.

use clap::Parser;
use serde_json::{Value, json};

use super::{Cli, Command};
use crate::experiment::{
    AgreementTable, BenchTable, Config, EngineConfig, Experiment, GamesTable, SolveTable,
    TuneTable, WorthTable,
};

/// For each table, a value of each key that is not its default.
const ENGINE: &str = "name = 'x'; cmd = 'no-such'; git = 'no-such'; ref = 'no-such'; build = 'x'; binary = 'x'; evalfile = 'x'; args = ['x']; dir = '..'; kind = 'uci'; backend = 'x'; backend_opts = 'x=1'; gpus = [1]; head = 'value'; \
    tc = '7'; movetime = 7; nodes = 7; depth = 7; time_odds = 7; time_margin = 7; ponder = true; restart = true; lenient = true; init = ['x']; \
    stderr = 'x'; outputs = ['x']; own_book = 'x'; own_book_moves = 7; white_scores = true; trust_mates = true; start_timeout = 7; \
    load_timeout = 7; env = { X = 1 }; options = { X = 1 }";
const BENCH: &str = "precision = 0.07; method = 'uci'; turns = 'run'; rounds = 7; max_rounds = 7; max_time = 7; margin = 0.7; movetime = 7; nodes = 7; depth = 7; positions = 7; \
    book = 'x'; full = true; batches = 7; max_batch_size = 7; peak_tflops = 7; counters = true; timeout = 7";
const MATCH: &str = "adjudicate = 'fast'; tc = '7'; movetime = 7; nodes = 7; depth = 7; games = 8; concurrency = 7; tournament = 'pyramid'; seeds = 2; newcomers = 1; eco = 'x'; variant = 'chess960'; \
    max_moves = 7; time_margin = 7; watchdog = 7; max_forfeits = 0.7; gpus = [1]; affinity = true; cores = [1]; recover = false; reference_nps = 7; \
    pause = 7; check_pvs = 'legal'; notes = ['x']; epd = true; log = true; book = { plies = 2 }; sprt = { elo0 = 0, elo1 = 7 }; \
    draw = { movenumber = 7, movecount = 7, score = 7 }; resign = { movecount = 7, score = 7 }; syzygy = { paths = ['x'] }; \
    schedule = { reverse = true }; rules = { first_increment = true }";
const AGREEMENT: &str = "enabled = false; positions = 7; depth = 7; max_time = 7";
const TUNE: &str = "params_form = 'fishtest'; heat_size = 7;  objective = 'strength'; budget = 7; games = 7; space = { options = { Threads = [1, 2] } }";
const SOLVE: &str = "suite = 'y'; movetime = 7; nodes = 7; depth = 7; positions = 7; concurrency = 7; variant = 'chess960'; watchdog = 7";
const WORTH: &str = "odds = 7; games = 8; speedup = 0.7";

/// All that a runner can see of an experiment. The engines' settings for games reach only games.
fn effect(command: &str, file: &toml::Table) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.toml");
    std::fs::write(&path, file.to_string()).unwrap();
    let made: anyhow::Result<Experiment> =
        match Cli::parse_from(["flagfall", command, path.to_str().unwrap()]).command {
            Command::Run(args) => args.plan().map(|plan| plan.0),
            Command::Bench(args) => args.plan().map(|plan| plan.0),
            Command::Agree(args) => args.plan().map(|plan| plan.0),
            Command::Match(args) => args.plan().map(|plan| plan.0),
            Command::Tune(args) => args.plan().map(|plan| plan.0),
            Command::Worth(args) => args.plan().map(|plan| plan.0),
            _ => unreachable!(),
        };
    let seen = match made {
        Err(error) => format!("{error:#}"),
        Ok(experiment) => {
            let Experiment { engines, tune, agreement, worth, bench, solve, games, .. } =
                &experiment;
            let specs: Vec<_> = engines.iter().map(|engine| &engine.spec).collect();
            let tune = tune.as_ref().map(|plan| {
                (plan.objective, plan.budget, plan.pairs, plan.rules, plan.params_form, &plan.space)
            });
            let games = games.as_ref().map(|plan| (plan, engines));
            let warnings = experiment.warnings(true);
            format!(
                "{specs:?} {tune:?} {agreement:?} {worth:?} {bench:?} {solve:?} {games:?} {warnings:?}"
            )
        }
    };
    seen.replace(folder.path().file_name().unwrap().to_str().unwrap(), "")
}

#[test]
fn no_command_accepts_a_key_in_silence_and_does_nothing_with_it() {
    let tables = [
        (
            "each",
            ENGINE,
            json!(EngineConfig::default()),
            &["run", "agree", "bench", "match", "tune", "worth"][..],
        ),
        (
            "agreement",
            AGREEMENT,
            json!(AgreementTable::default()),
            &["run", "bench", "match", "tune", "worth"],
        ),
        ("bench", BENCH, json!(BenchTable::default()), &["run", "bench", "tune", "worth"]),
        ("match", MATCH, json!(GamesTable::default()), &["run", "match", "tune", "worth"]),
        ("solve", SOLVE, json!(SolveTable::default()), &["run"]),
        ("tune", TUNE, json!(TuneTable::default()), &["run", "tune"]),
        ("worth", WORTH, json!(WorthTable::default()), &["run", "worth"]),
    ];
    for (table, samples, keys, commands) in tables {
        let samples: toml::Table = samples.replace("; ", "\n").parse().unwrap();
        let Value::Object(keys) = keys else { unreachable!() };
        assert_eq!(
            keys.keys().find(|key| !samples.contains_key(*key)),
            None,
            "a key of [{table}] has no sample here"
        );
        for &command in commands {
            let stage = match (command, table) {
                ("tune", _) | (_, "tune") => "tune.space.options.Hash = [1, 2]",
                (_, "solve") => "solve.suite = 'x'",
                (_, "worth") => "worth = {}",
                _ => "",
            };
            let plain = format!(
                "seed = 1\n{stage}\nbench = {{}}\neach.cmd = 'builtin'\nengine = [{{ name = 'a' }}, {{ name = 'b' }}]"
            );
            let mut plain: toml::Table = plain.parse().unwrap();
            plain.entry(table).or_insert(toml::Table::new().into());
            assert!(
                Config::parse(&plain.to_string(), "").is_ok()
                    && effect(command, &plain).starts_with('[')
            );
            for (key, value) in &samples {
                let mut file = plain.clone();
                file[table].as_table_mut().unwrap().insert(key.clone(), value.clone());
                assert_ne!(
                    effect(command, &file),
                    effect(command, &plain),
                    "`{command}` drops `{key}` of [{table}]"
                );
            }
        }
    }
}
