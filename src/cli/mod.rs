//! The command line.

mod agree;
mod auto;
mod book;
mod check;
#[cfg(feature = "cluster")]
mod cluster;
mod commits;
mod dialect;
mod flags;
mod history;
mod init;
mod manual;
mod nearby;
mod offer;
mod on_finish;
mod output;
mod project;
mod project_file;
mod queue;
mod repeat;
mod report;
mod run;
mod serve;
mod solve;
mod stats;
mod tune;

#[cfg(test)]
mod key_effects;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use output::Output;

use crate::compat::Dialect;
use crate::experiment::Experiment;
use crate::failure::Failure;
use crate::series::Plan;
use crate::terminal::{note, print};
use crate::{engine, os};

/// Which chess engine is faster, and which is stronger, each with an honest error bar.
#[derive(Parser)]
#[command(
    name = "flagfall",
    version,
    after_help = "Try it now, with no engine installed:\n  flagfall demo"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run every stage of an experiment, then report
    #[command(after_help = "Examples:\n  flagfall run configs/stockfish.toml\n  \
        flagfall run --each cmd=lc0 --engine backend=cuda-fp16 --engine backend=cudnn-fp16 --tc 10+0.1 --sprt 0,3")]
    Run(Box<run::Run>),
    /// Compare the engines' speed
    #[command(
        after_help = "Example:\n  flagfall bench --engine 'cmd=stockfish option.Hash=256' --engine cmd=stockfish"
    )]
    Bench(Box<run::Bench>),
    /// Check that the engines compute the same: Lc0's outputs, or another engine's trees
    #[command(
        after_help = "Example:\n  flagfall agree --each cmd=lc0 --engine backend=cuda-fp16 --engine backend=cuda"
    )]
    Agree(Box<agree::Agree>),
    /// Play a match, a tournament or an SPRT
    #[command(
        after_help = "Examples:\n  flagfall match --engine cmd=./new --engine cmd=./old --tc 10+0.1 --sprt 0,3\n  \
        flagfall match --engine 'cmd=lc0 option.WeightsFile=nets/*.pb.gz head=policy' --baseline maia-1100"
    )]
    Match(Box<run::Match>),
    /// Score the engines on a test suite: EPD, STS or Lichess's puzzles
    #[command(
        after_help = "Examples:\n  flagfall solve wac.epd --engine cmd=./new --engine cmd=./old --movetime 500\n  \
        flagfall solve lichess_db_puzzle.csv.zst --engine 'cmd=lc0 option.WeightsFile=nets/*.pb.gz head=policy'\n\
        Without a limit, each search takes one second."
    )]
    Solve(Box<solve::Solve>),
    /// Find the best backend, backend-opts and options, and prove the gain
    #[command(
        after_help = "Examples:\n  flagfall tune --auto --engine cmd=lc0\n  flagfall tune configs/tune.toml\n  \
        flagfall tune --engine cmd=lc0 --vary backend=cuda-fp16,cudnn-fp16 --vary backend_opts.res_block_fusing=true,false"
    )]
    Tune(Box<tune::Tune>),
    /// Measure Elo per doubling of time, and forecast what a speed-up is worth
    #[command(
        after_help = "Example:\n  flagfall worth --engine cmd=stockfish --tc 1+0.01 --games 400 --speedup 0.05"
    )]
    Worth(Box<tune::Worth>),
    /// In an engine's repository: build a change and its base, and run the cheapest test that settles it
    #[command(
        after_help = "Examples:\n  flagfall test\n  flagfall test faster-movegen new-pruning --base main --tc 10+0.1"
    )]
    Test(Box<commits::Test>),
    /// Find the commit that made an engine slower, weaker or different
    #[command(after_help = "Example:\n  flagfall bisect --good v1.0 --bad main --by speed")]
    Bisect(Box<commits::Bisect>),
    /// List earlier runs and their trends, or bench a range of commits
    #[command(
        after_help = "Examples:\n  flagfall history --since 2026-01-31\n  flagfall history --tags 'v*'"
    )]
    History(Box<history::HistoryCommand>),
    /// Line up a night's work, and run it one command at a time
    #[command(
        subcommand,
        after_help = "Example:\n  flagfall queue add -- test new-pruning\n  flagfall queue run"
    )]
    Queue(queue::QueueCommand),
    /// Show the queue and the runs under a folder in a browser, as they go on
    #[command(
        after_help = "Examples:\n  flagfall serve\n  flagfall serve runs --listen 0.0.0.0:8064"
    )]
    Serve(serve::Serve),
    /// Continue a run that was interrupted, killed or capped
    #[command(
        after_help = "Example:\n  flagfall resume runs/2026-01-31-new-against-old --games 40000"
    )]
    Resume(run::Resume),
    /// Add engines to a finished run: play only their pairings, and report all together
    #[command(after_help = "Example:\n  flagfall extend runs/2026-01-31-list --engine cmd=v33/lc0")]
    Extend(Box<run::Extend>),
    /// Add games to a run, yours or someone else's: play it again on new openings
    #[command(after_help = "Examples:\n  flagfall repeat runs/2026-01-31-new-against-old\n  \
        flagfall repeat experiment.toml --with ~/nets --with lc0=./lc0")]
    Repeat(Box<repeat::Repeat>),
    /// Ask a run to finish the pairs in play and stop
    #[command(after_help = "Example:\n  flagfall stop runs/2026-01-31-new-against-old")]
    Stop(run::Stop),
    /// Ratings, speeds and the forum post, from run folders, PGN files or saved bench output
    #[command(
        after_help = "Examples:\n  flagfall report runs/2026-01-31-new-against-old --format bbcode\n  \
        flagfall report games.pgn.gz --anchor old --sprt 0,3"
    )]
    Report(report::Report),
    /// Start each engine as configured, and show what it loaded and what is wrong
    #[command(
        after_help = "Examples:\n  flagfall check experiment.toml\n  flagfall check --engine 'cmd=lc0 backend=cuda-fp16'"
    )]
    Check(Box<check::Check>),
    /// Elo and SPRT results from counts; without counts, plan a test
    #[command(
        after_help = "Examples:\n  flagfall stats --results 130 1539 197 --elo0 0 --elo1 3\n  \
        flagfall stats --elo0 0 --elo1 3 --draw-rate 0.8"
    )]
    Stats(stats::Stats),
    /// Run the quick start with the built-in engine
    #[command(after_help = "Example:\n  flagfall demo")]
    Demo(run::Demo),
    /// Write a commented experiment file for the engines found here
    #[command(after_help = "Example:\n  flagfall init && flagfall run experiment.toml")]
    Init(init::Init),
    /// Make, check and convert opening books
    #[command(subcommand, after_help = "Example:\n  flagfall book check openings.epd.zip")]
    Book(book::Book),
    /// Set up several machines to share a run
    #[cfg(feature = "cluster")]
    #[command(
        subcommand,
        after_help = "Example:\n  flagfall cluster init cluster --listen 0.0.0.0:4222"
    )]
    Cluster(cluster::Cluster),
    /// Play a cluster's pairs on this machine
    #[cfg(feature = "cluster")]
    #[command(
        after_help = "Example:\n  flagfall worker experiment.toml --cluster worker.toml --concurrency 2"
    )]
    Worker(cluster::Worker),
    /// Take fastchess's command line, and answer as it does
    #[command(disable_help_flag = true, after_help = Dialect::Fastchess.example())]
    Fastchess(dialect::Words),
    /// Take cutechess-cli's command line, and answer as it does
    #[command(alias = "cutechess-cli", disable_help_flag = true, after_help = Dialect::Cutechess.example())]
    Cutechess(dialect::Words),
    /// Print the script that completes flagfall's commands in a shell
    #[command(
        after_help = "Example:\n  flagfall completions bash > ~/.local/share/bash-completion/completions/flagfall"
    )]
    Completions(manual::Completions),
    /// Write the manual pages
    #[command(after_help = "Example:\n  flagfall man ~/.local/share/man/man1")]
    Man(manual::Man),
    /// Be the built-in UCI engine, which cmd = "builtin" names
    #[command(after_help = "Example:\n  flagfall engine bench")]
    Engine {
        /// One command to obey, instead of reading standard input
        command: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    Failed = 1,
    WrongInput = 2,
    NotPassed = 3,
    Interrupted = 130,
}

impl Status {
    fn of(failure: &Failure) -> Self {
        match failure {
            Failure::Input(_) => Self::WrongInput,
            Failure::Run(_) => Self::Failed,
            Failure::Interrupted => Self::Interrupted,
        }
    }
}

/// How a run or a series ended.
#[derive(Clone)]
struct Conclusion {
    status: Status,
    /// `None` if it ended before it had one.
    folder: Option<PathBuf>,
    /// Its verdicts, or its error.
    answer: String,
}

impl Conclusion {
    fn of(ended: &Result<Self, Failure>) -> Self {
        match ended {
            Ok(conclusion) => conclusion.clone(),
            Err(failure) => {
                let answer = match failure {
                    Failure::Input(error) | Failure::Run(error) => format!("{error:#}"),
                    Failure::Interrupted => failure.to_string(),
                };
                Self { status: Status::of(failure), folder: None, answer }
            }
        }
    }
}

pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    if os::serve_if_reaper(&arguments) {
        return ExitCode::SUCCESS;
    }
    let ran = match arguments.first().and_then(|program| Dialect::of_program(program.as_ref())) {
        // The built-in engine is this program started again, under whatever name it has.
        Some(dialect) if arguments.get(1).is_none_or(|first| first != "engine") => {
            Ok(dialect::execute(dialect, &arguments[1..]))
        }
        _ => dialect::refuse_peer_flags(&arguments)
            .and_then(|()| flags::refuse_unquoted(&arguments))
            .map_err(Failure::Input)
            .and_then(|()| dispatch(Cli::parse_from(arguments).command)),
    };
    let status = ran.unwrap_or_else(|failure| {
        let status = Status::of(&failure);
        complain(&failure.into());
        status
    });
    ExitCode::from(status as u8)
}

fn dispatch(command: Command) -> Result<Status, Failure> {
    match command {
        Command::Run(args) => start(args.plan()),
        Command::Bench(args) => start(args.plan()),
        Command::Agree(args) => start(args.plan()),
        Command::Match(args) => start(args.plan()),
        Command::Solve(args) => start(args.plan()),
        Command::Tune(args) => args.execute(),
        Command::Worth(args) => start(args.plan()),
        Command::Test(args) => start_series(args.plan()),
        Command::Bisect(args) => start_series(args.plan()),
        Command::History(args) => args.execute(),
        Command::Queue(args) => args.execute(),
        Command::Serve(args) => args.execute(),
        Command::Resume(args) => args.execute(),
        Command::Extend(args) => start(args.plan()),
        Command::Repeat(args) => start(args.plan()),
        Command::Stop(args) => args.execute(),
        Command::Report(args) => args.execute(),
        Command::Check(args) => args.execute(),
        Command::Stats(args) => args.execute(),
        Command::Demo(args) => start(args.plan()),
        Command::Init(args) => args.execute(),
        Command::Book(args) => args.execute(),
        Command::Completions(args) => args.execute(),
        Command::Man(args) => args.execute(),
        #[cfg(feature = "cluster")]
        Command::Cluster(args) => args.execute(),
        #[cfg(feature = "cluster")]
        Command::Worker(args) => args.execute(),
        Command::Fastchess(args) => Ok(dialect::execute(Dialect::Fastchess, &args.words)),
        Command::Cutechess(args) => Ok(dialect::execute(Dialect::Cutechess, &args.words)),
        Command::Engine { command } => {
            engine::serve_builtin(&command);
            Ok(Status::Done)
        }
    }
}

/// Starts the run that a command's flags and file describe.
fn start(plan: Result<(Experiment, Output)>) -> Result<Status, Failure> {
    let (experiment, output) = plan.map_err(Failure::input)?;
    output.start(&experiment)
}

fn start_series(plan: Result<(Plan, Output)>) -> Result<Status, Failure> {
    let (plan, output) = plan.map_err(Failure::input)?;
    output.start_series(plan)
}

fn complain(error: &anyhow::Error) {
    note(&format!("error: {error:#}"));
}

fn runtime() -> Result<tokio::runtime::Runtime, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.context("cannot start the runtime").map_err(Failure::Run)
}

/// Runs work that starts engines, and sees that none outlives it.
fn with_engines<T, E: From<Failure>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    let _reaper = os::Reaper::start()
        .context("cannot start the process that clears up engines")
        .map_err(Failure::Run)?;
    let runtime = runtime()?;
    let result = runtime.block_on(work);
    // After Ctrl+C, a file that is still being hashed is not worth waiting for.
    runtime.shutdown_background();
    result
}

fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(value).map_err(|why| Failure::Run(why.into()))?;
    Ok(print(&(json + "\n"))?)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn no_two_flags_clash_and_every_help_has_an_example() {
        fn visit(command: &clap::Command) {
            assert!(command.get_after_help().is_some(), "{}", command.get_name());
            command.get_subcommands().for_each(visit);
        }
        Cli::command().debug_assert();
        visit(&Cli::command());
    }
}
