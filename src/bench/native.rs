//! An engine's own bench command, with every configured option carried to it.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use super::output;
use crate::chess::Limits;
use crate::engine::{Fault, Kind, Launch, Output, Process, SetupError, lc0};
use crate::experiment::{BenchPlan, Method};
use crate::journal::{BenchSetup, Sample};
use crate::machine::{Usage, UsageMeter};
use crate::text::counted;

/// How often a running bench's memory is looked at.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// The limit that OpenBench sets on `ENGINE bench`.
const CONVENTIONAL_TIMEOUT: Duration = Duration::from_secs(60);

/// Lc0's standard benchmark searches all of its positions for this long each.
const LC0_FULL_MOVETIME: Duration = Duration::from_secs(10);
pub(super) const LC0_POSITIONS: usize = 34;

/// Why a bench gave no sample. The kind decides whether another method is worth trying.
pub enum BenchError {
    /// The bench would not measure the configuration that was asked for.
    Unreachable(SetupError),
    /// An engine of no known family printed no result.
    NoBench(SetupError),
    Failed(SetupError),
}

impl BenchError {
    pub fn into_error(self) -> SetupError {
        let (Self::Unreachable(error) | Self::NoBench(error) | Self::Failed(error)) = self;
        error
    }
}

/// One run of a program to its end.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub mode: Option<&'static str>,
    pub args: Vec<String>,
    pub stdin: String,
    pub timeout: Duration,
    /// In words.
    pub work: String,
}

pub async fn warm_up(
    plan: &BenchPlan,
    engines: &[Launch],
) -> Result<(Vec<Task>, BenchSetup), BenchError> {
    let tasks_of = |plan: &BenchPlan| {
        let task = |launch: &Launch| {
            Task::new(plan, launch).map_err(|why| SetupError::new(&launch.spec, why))
        };
        engines.iter().map(task).collect::<Result<Vec<_>, _>>().map_err(BenchError::Unreachable)
    };
    let tasks = tasks_of(plan)?;
    if plan.rules.warms_up {
        for (task, launch) in
            tasks_of(&BenchPlan { full: false, ..plan.clone() })?.iter().zip(engines)
        {
            task.measure(launch).await?;
        }
    }
    let mut works: Vec<&str> = tasks.iter().map(|task| task.work.as_str()).collect();
    works.sort_unstable();
    works.dedup();
    let searches_to_depth = plan.limits.nodes.is_none() && plan.limits.movetime.is_none();
    let setup = BenchSetup {
        method: Method::Native,
        work: works.join("; "),
        fixed_work: searches_to_depth && engines.iter().all(|engine| engine.kind != Kind::Lc0),
        signatures: Vec::new(),
        sweeps: Vec::new(),
        searches: None,
    };
    Ok((tasks, setup))
}

impl Task {
    /// Fails, saying why, if something that was configured cannot reach the bench.
    pub fn new(plan: &BenchPlan, launch: &Launch) -> Result<Self, String> {
        if plan.book.is_some() || plan.positions.is_some() && launch.kind != Kind::Lc0 {
            return Err("its own bench has its own positions".into());
        }
        if plan.rules.init_needs_uci && launch.spec.init.iter().any(|line| line != "uci") {
            return Err("its `init` lines cannot reach its own bench".into());
        }
        let only_depth = plan.limits.nodes.is_none() && plan.limits.movetime.is_none();
        let depth = plan.limits.depth.map(|depth| depth.to_string());
        let work = format!(
            "`bench`{}",
            depth.as_ref().map(|d| format!(" to depth {d}")).unwrap_or_default()
        );
        let plain = Self { work, timeout: launch.spec.load_timeout, ..Self::default() };
        let task = match launch.kind {
            Kind::Lc0 => Self::lc0(plan, launch)?,
            _ if plan.full => {
                return Err("`full` is Lc0's standard benchmark, which it does not have".into());
            }
            Kind::Stockfish => Self::stockfish(plan, launch)?,
            _ if !only_depth => return Err("its own bench takes no limit but a depth".into()),
            Kind::Builtin => Self {
                stdin: format!("{}bench {}\n", launch.setoptions(), depth.unwrap_or_default()),
                ..plain
            },
            Kind::Uci => {
                if let Some((name, _)) = launch.spec.options.iter().next() {
                    return Err(format!("the option `{name}` cannot reach its own bench"));
                }
                let timeout = if depth.is_some() { plain.timeout } else { CONVENTIONAL_TIMEOUT };
                Self {
                    args: std::iter::once("bench".into()).chain(depth).collect(),
                    timeout,
                    ..plain
                }
            }
        };
        Ok(Self { timeout: plan.timeout.unwrap_or(task.timeout), ..task })
    }

    /// Options go in on stdin, but `bench` resets three of them to its own arguments.
    fn stockfish(plan: &BenchPlan, launch: &Launch) -> Result<Self, String> {
        let limits = plan.limits;
        let (limit, unit) = match (limits.depth, limits.nodes, limits.movetime) {
            (depth, None, None) => (depth.unwrap_or(plan.rules.stockfish_depth).into(), "depth"),
            (None, Some(nodes), None) => (nodes.into(), "nodes"),
            (None, None, Some(time)) => (time.as_millis(), "movetime"),
            _ => return Err("its own bench takes one limit only".into()),
        };
        // Left out, this is `mixed`: half the positions with NNUE and half without, as in no game.
        let evaluation = match launch.value("Use NNUE") {
            Some("true") => "NNUE",
            Some("false") => "classical",
            Some(_) => return Err("its `Use NNUE` cannot reach its own bench".into()),
            None => "",
        };
        let (hash, threads) = (launch.value("Hash").unwrap_or("16"), launch.threads());
        Ok(Self {
            stdin: format!(
                "{}bench {hash} {threads} {limit} default {unit} {evaluation}\nquit\n",
                launch.setoptions()
            ),
            timeout: launch.spec.load_timeout + 100 * limits.movetime.unwrap_or_default(),
            work: format!("Stockfish's `bench`, {unit} {limit}"),
            ..Self::default()
        })
    }

    fn lc0(plan: &BenchPlan, launch: &Launch) -> Result<Self, String> {
        if let Some(search) = &launch.other_search {
            return Err(format!(
                "it plays with the search `{search}`, and its `benchmark` has only `classic`"
            ));
        }
        let positions = if plan.full {
            LC0_POSITIONS
        } else {
            plan.positions.unwrap_or(plan.rules.lc0_work.positions)
        };
        if plan.limits.depth.is_some() || positions > LC0_POSITIONS {
            return Err(format!(
                "its `benchmark` takes no depth and has only {LC0_POSITIONS} positions"
            ));
        }
        let usual = if plan.full { LC0_FULL_MOVETIME } else { plan.rules.lc0_work.movetime.0 };
        let movetime = plan.limits.movetime.or(plan.limits.nodes.is_none().then_some(usual));
        let mut args = lc0::benchmark_flags(launch);
        args.push(format!("--num-positions={positions}"));
        args.push(format!(
            "--movetime={}",
            movetime.map_or("-1".into(), |time| time.as_millis().to_string())
        ));
        args.extend(plan.limits.nodes.map(|nodes| format!("--nodes={nodes}")));
        Ok(Self {
            mode: Some("benchmark"),
            args,
            timeout: launch.spec.load_timeout + 2 * positions as u32 * movetime.unwrap_or(usual),
            work: format!(
                "Lc0's `benchmark`, {} at {}",
                counted(positions as u64, "position"),
                Limits { movetime, ..plan.limits }
            ),
            ..Self::default()
        })
    }

    pub async fn measure(&self, launch: &Launch) -> Result<Sample, BenchError> {
        let ended = self.run(launch, |_| ()).await?;
        let stdout: Vec<&str> = ended.output.stdout().collect();
        let text = format!("{}\n{}", stdout.join("\n"), ended.output.stderr);
        let by_convention = || {
            let exited_well = matches!(ended.fault, Fault::Exited(status) if status.success());
            output::by_convention(&text)
                .filter(|_| exited_well && !matches!(launch.kind, Kind::Lc0 | Kind::Stockfish))
        };
        let totals = output::summary_block(&text)
            .or_else(by_convention)
            .ok_or_else(|| ended.refusal(launch))?;
        if totals.nodes == 0 || totals.nps < 1.0 {
            let problem = "its bench searched next to nothing; raise the limit";
            return Err(BenchError::Failed(SetupError::new(&launch.spec, problem)));
        }
        finished(totals, ended.usage, launch).map_err(BenchError::Failed)
    }

    /// Runs the program to its end, showing `watch` each line of its standard output.
    pub async fn run(
        &self,
        launch: &Launch,
        mut watch: impl FnMut(&[u8]),
    ) -> Result<Ended, BenchError> {
        let ensure_unchanged =
            || launch.ensure_unchanged().map_err(|change| BenchError::Failed(change.into()));
        ensure_unchanged()?;
        let process = launch
            .spec
            .command(self.mode, &self.args)
            .and_then(|command| Process::spawn(command, None, None));
        let mut process = process.map_err(|why| {
            BenchError::Failed(SetupError::new(&launch.spec, format!("cannot start: {why}")))
        })?;
        let deadline = Instant::now() + self.timeout;
        process.meter = Some(UsageMeter::new(process.id()));
        // If it has died already, its output says why.
        let _ = process.send(&self.stdin, self.timeout).await;
        process.close_stdin();
        let fault = loop {
            let to_the_end = |line: &[u8]| {
                watch(line);
                None::<Infallible>
            };
            let Err(fault) =
                process.read_until(deadline.min(Instant::now() + LOOK_EVERY), to_the_end).await;
            if fault != Fault::Timeout || Instant::now() >= deadline {
                break fault;
            }
            if let Some(meter) = &mut process.meter {
                meter.look();
            }
        };
        ensure_unchanged()?;
        let usage = process.meter.as_ref().map(UsageMeter::last).unwrap_or_default();
        Ok(Ended { fault, usage, timeout: self.timeout, output: process.end(Duration::ZERO).await })
    }
}

/// A bench command that has run to its end: how it ended, what it cost and what it printed.
pub struct Ended {
    fault: Fault,
    timeout: Duration,
    pub usage: Usage,
    output: Output,
}

impl Ended {
    /// Why there was no result. Lc0 exits with 0 after most failures, so the status is no guide.
    pub fn refusal(&self, launch: &Launch) -> BenchError {
        let error = |problem: String| SetupError::new(&launch.spec, problem);
        let words = self.output.last_words();
        let silent = match &self.fault {
            Fault::Timeout => format!(
                "its own bench gave no result in {:?} (the bench's `timeout`){words}",
                self.timeout
            ),
            fault => format!("its own bench {fault} and gave no result{words}"),
        };
        match (launch.kind, lc0::failure_in(&self.output.stderr)) {
            // After a crash, its last line is whatever it was saying just then.
            (Kind::Lc0, Some(message))
                if self.fault != Fault::Timeout && !self.fault.is_crash() =>
            {
                match lc0::refused_flag(&message) {
                    Some(flag) => BenchError::Unreachable(error(format!(
                        "Lc0's own bench does not take `{flag}`"
                    ))),
                    None => BenchError::Failed(error(format!(
                        "its bench gave no result. {}",
                        lc0::explain(&message, launch)
                    ))),
                }
            }
            (Kind::Uci, _) => BenchError::NoBench(error(silent)),
            _ => BenchError::Failed(error(silent)),
        }
    }
}

/// The sample with its cost, unless its speed cannot be true.
pub fn finished(sample: Sample, usage: Usage, launch: &Launch) -> Result<Sample, SetupError> {
    if !Sample::POSSIBLE_NPS.contains(&sample.nps) {
        let problem = format!(
            "it reported {:e} nodes per second, which cannot be true; mend its bench, or try another `method`",
            sample.nps
        );
        return Err(SetupError::new(&launch.spec, problem));
    }
    // Only the engine's own process is watched, so behind a script the figures would be the shell's.
    let is_known = usage.peak_memory_bytes > 0 && !launch.spec.program.is_script();
    Ok(Sample {
        cpu_ms: is_known.then_some(usage.cpu_time.as_millis() as f64),
        peak_memory_bytes: is_known.then_some(usage.peak_memory_bytes),
        ..sample
    })
}

/// The nodes of the engine's plain `bench`, as its author would run it: with no option set. `None` if
/// it has no such command.
pub async fn signature(launch: &Launch) -> Option<u64> {
    if launch.kind == Kind::Lc0 {
        return None;
    }
    let task =
        Task { args: vec!["bench".into()], timeout: launch.spec.load_timeout, ..Task::default() };
    task.measure(launch).await.ok().map(|sample| sample.nodes)
}
