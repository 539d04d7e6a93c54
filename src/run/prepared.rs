//! Trying everything out before anything is measured.

use std::path::Path;

use anyhow::{Result, bail};

use crate::book::{Book, Eco};
use crate::engine::{
    Changed, Demands, EngineInfo, Inspection, Inspector, Kind, Launch, NEVER_MIXED, files_in,
    names_an_output,
};
use crate::experiment::{ClockScale, Experiment, GamesPlan, Participant};
use crate::games::Layout;
use crate::journal::{ConcurrencyChoice, Event};
use crate::machine::sha256_of_file;
use crate::run_dir::RunDir;
use crate::solve::Solvers;
use crate::state::RunState;
use crate::suite::Suite;
use crate::text::counted;
use crate::{bench, games, tune};

/// All that a run needs, tried out. Whatever is wrong with a configuration shows here.
pub struct Prepared {
    pub launches: Vec<Launch>,
    pub info: Vec<EngineInfo>,
    pub games: Option<(Layout, Book)>,
    pub solvers: Option<Solvers>,
    pub warnings: Vec<String>,
    /// Only if the journal does not have it yet.
    suite: Option<Suite>,
    concurrency: Option<ConcurrencyChoice>,
    /// Only if it was measured just now.
    clock_scale: Option<ClockScale>,
}

impl Prepared {
    /// `say` is told of each step that may take a while.
    /// Engines that are to run elsewhere are not loaded, since this machine may have no GPU.
    pub async fn new(experiment: &Experiment, is_local: bool, say: &dyn Fn(&str)) -> Result<Self> {
        let experiment = &if is_local { experiment.clone() } else { experiment.without_hardware() };
        let seed = experiment.seed;
        let open = |plan: GamesPlan| {
            tokio::task::spawn_blocking(move || Book::open(&plan.book, plan.variant, seed))
        };
        let reading = experiment.games.clone().map(open);
        // The quick checks of every engine come before the slow loading of any.
        let mut identified = Vec::new();
        for participant in &experiment.engines {
            say(&format!("Starting {}", participant.spec.name));
            let known = experiment.engines.iter().map(|engine| &engine.spec).zip(&identified);
            identified.push(Launch::identify_among(&participant.spec, known).await?);
        }
        let mut book = None;
        if let Some(reading) = reading {
            say("Reading the book");
            book = Some(reading.await??);
        }
        let mut suite = None;
        if let Some(plan) = experiment.solve.clone().filter(|plan| !plan.is_recorded) {
            say("Reading the suite");
            let read = move || Suite::read(&plan.suite, plan.size, plan.variant, seed);
            suite = Some(tokio::task::spawn_blocking(read).await??);
        }

        let mut inspector = Inspector::default();
        let (mut launches, mut info, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for (engine, launch) in identified.into_iter().enumerate() {
            let mut demands = demands_on(&experiment.engines[engine], experiment);
            demands.limits.extend(experiment.solve.as_ref().map(|plan| plan.limits[engine]));
            let is_loaded = is_local && !experiment.sits_out(engine);
            let Inspection { launch, info: found, warnings: doubts } = if is_loaded {
                say(&format!("Loading {}", launch.spec.name));
                inspector.inspect(launch, &demands).await?
            } else {
                inspector.describe(launch, &demands).await?
            };
            launches.push(launch);
            info.push(found);
            warnings.extend(doubts);
        }
        for kind in Kind::all() {
            let members = launches.iter().zip(&info).filter(|(launch, _)| launch.kind == kind);
            warnings.extend(kind.family().same_code_warnings(&members.collect::<Vec<_>>()));
        }

        warnings.extend(experiment.warnings(is_local));
        if let Some(plan) = &experiment.bench {
            bench::check(plan, &launches)?;
        }
        // A range that the engine would refuse must not come to light only after hours of racing.
        if let Some(plan) = &experiment.tune {
            tune::parameters(plan, &launches[experiment.baseline])?;
        }

        let solvers = experiment.solve.as_ref().map(|plan| Solvers::new(plan, &launches, &info));
        let solvers = solvers.transpose()?;
        warnings.extend(suite.as_ref().and_then(|suite| suite.info.warning()));
        warnings.extend(solvers.iter().flat_map(|solvers| solvers.warnings.clone()));

        let (mut games, mut concurrency, mut clock_scale) = (None, None, None);
        if let Some((plan, book)) = experiment.games.as_ref().zip(book) {
            plan.eco.as_deref().map(Eco::read).transpose()?;
            let mut plan = plan.clone();
            if plan.is_concurrency_open {
                say("Finding how many games fit at once");
                let choice = games::choose_concurrency(experiment, &plan, &launches, &info).await?;
                let games = counted(choice.games as u64, "game");
                say(&format!("{games} at once: {}", choice.reason));
                plan.concurrency = choice.games;
                concurrency = Some(choice);
            }
            if is_local && let Some(reference) = experiment.pending_reference_nps() {
                let baseline = &launches[experiment.baseline];
                say(&format!("Measuring the speed of {}", baseline.spec.name));
                let nps = games::speed_in_slots(&plan, baseline).await?;
                let scale = ClockScale::new(reference, nps);
                say(&format!("At {nps:.0} NPS, the clocks are scaled by {:.2}", scale.time_factor));
                warnings.extend(scale.warning());
                (plan.clock_scale, clock_scale) = (Some(scale), Some(scale));
            }
            let mut layout = Layout::new(experiment, &plan, &launches, &info).await?;
            warnings.append(&mut layout.warnings);
            warnings.extend(book.warnings());
            games = Some((layout, book));
        }
        Ok(Self { launches, info, games, solvers, warnings, suite, concurrency, clock_scale })
    }

    /// The most engines that will be loaded at once.
    pub(super) fn most_engines(&self, experiment: &Experiment) -> usize {
        let chosen = self.concurrency.as_ref().map(|choice| choice.games);
        let games = chosen.or(experiment.games.as_ref().map(|plan| plan.concurrency));
        // Each slot may keep every engine loaded.
        let slots = games.max(self.solvers.as_ref().map(|solvers| solvers.slots));
        experiment.engines.len() * slots.unwrap_or(1)
    }

    /// Tells the journal what it does not know yet.
    pub(super) fn record(&self, run_dir: &mut RunDir) -> Result<()> {
        for built in self.launches.iter().filter_map(|launch| launch.built.as_ref()) {
            built.keep_for(run_dir.path())?;
        }
        if run_dir.state().info.engines.is_empty() {
            run_dir.record(Event::Engines(self.info.clone()))?;
            let experiment = &run_dir.state().experiment;
            run_dir
                .add_to_experiment(&experiment.file_tables(|it| self.sha256_of(it, experiment))?)?;
        }
        if let Some((_, book)) = self.games.as_ref()
            && run_dir.state().info.book.is_none()
        {
            run_dir.record(Event::Book(book.info().clone()))?;
        }
        if let Some(suite) = &self.suite {
            run_dir.record(Event::Suite(suite.clone()))?;
        }
        if let Some(choice) = &self.concurrency {
            run_dir.record(Event::Concurrency(choice.clone()))?;
        }
        if let Some(scale) = self.clock_scale {
            run_dir.record(Event::ClockScale(scale))?;
        }
        self.warnings.iter().try_for_each(|warning| run_dir.warn(warning.clone()))
    }

    /// The checksum of a file that the run reads. `None` for any other.
    fn sha256_of(&self, path: &Path, experiment: &Experiment) -> Option<String> {
        let mut inputs = self.launches.iter().flat_map(|launch| launch.inputs.all());
        if let Some(input) = inputs.find(|input| input.path == path) {
            return Some(input.sha256.clone());
        }
        if let Some((plan, (_, book))) = experiment.games.as_ref().zip(self.games.as_ref())
            && plan.book.file.as_deref() == Some(path)
        {
            return Some(book.info().sha256.clone());
        }
        if let Some((plan, suite)) = experiment.solve.as_ref().zip(self.suite.as_ref())
            && plan.suite == path
        {
            return Some(suite.info.sha256.clone());
        }
        let own_books = experiment.engines.iter().filter_map(|it| Some(&it.book.as_ref()?.0));
        let eco = experiment.games.iter().flat_map(|plan| &plan.eco);
        let mut others =
            own_books.chain(eco).chain(experiment.bench.iter().flat_map(|it| &it.book));
        sha256_of_file(others.find(|other| *other == path)?).ok()
    }

    /// Fails if results from this setup could not be counted with those in `state`.
    pub fn ensure_same_as(&mut self, state: &RunState) -> Result<()> {
        for engine in (0..self.info.len()).filter(|&engine| !state.experiment.sits_out(engine)) {
            let Some(then) = state.recorded_engine(engine) else { continue };
            let now = &self.info[engine];
            if let Some(part) = now.change_since(then) {
                bail!(Changed { engine: now.name.clone(), part });
            }
            // A file that was not there at the start is one that the engine writes, so it is not watched.
            self.launches[engine].inputs.files.retain(|file| then.reads(&file.sha256));
            if let Some((layout, _)) = &mut self.games {
                layout.watch_only(engine, &self.launches[engine]);
            }
            if let Some(solvers) = &mut self.solvers {
                solvers.watch_only(engine, &self.launches[engine]);
            }
        }
        self.games.iter().try_for_each(|(_, book)| ensure_same_book(book, state))
    }
}

fn ensure_same_book(book: &Book, state: &RunState) -> Result<()> {
    match &state.info.book {
        Some(then) if book.info().sha256 != then.sha256 => {
            bail!("the book {} has changed {NEVER_MIXED}", then.name)
        }
        _ => Ok(()),
    }
}

/// Fails if games against the run's baseline could no longer be counted with those that it has.
pub async fn ensure_same_baseline(state: &RunState, is_local: bool) -> Result<()> {
    let experiment = &state.experiment;
    let baseline = &experiment.engines[experiment.baseline];
    let now = if is_local {
        let launch = Launch::identify(&baseline.spec).await?;
        Inspector::default().inspect(launch, &Demands::default()).await?.info
    } else {
        describe_engine(baseline, experiment).await?
    };
    if let Some(part) =
        state.recorded_engine(experiment.baseline).and_then(|it| now.change_since(it))
    {
        bail!(Changed { engine: now.name, part });
    }
    let Some(plan) = &experiment.games else { return Ok(()) };
    ensure_same_book(&Book::open(&plan.book, plan.variant, experiment.seed)?, state)
}

/// Starts an engine and checks its options and files, but loads no network.
pub async fn describe_engine(engine: &Participant, experiment: &Experiment) -> Result<EngineInfo> {
    let launch = Launch::identify(&engine.spec).await?;
    Ok(Inspector::default().describe(launch, &demands_on(engine, experiment)).await?.info)
}

fn demands_on(participant: &Participant, experiment: &Experiment) -> Demands {
    let mut demands = Demands::default();
    if experiment.games.is_some() {
        demands.limits.push(participant.limits);
    }
    if let Some(plan) = &experiment.bench
        && plan.limits.nodes.is_some()
    {
        demands.limits.push(plan.limits);
    }
    if let Some(plan) = &experiment.tune {
        let values = plan.space.settings().filter(|(name, _)| !names_an_output(name));
        demands.candidate_files =
            values.flat_map(|(_, value)| files_in(&participant.spec, &value)).collect();
    }
    demands
}
