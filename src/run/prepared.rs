//! Trying everything out before anything is measured.

use anyhow::{Result, bail, ensure};

use crate::book::{Book, Eco};
use crate::engine::{
    Changed, Demands, EngineInfo, Inspection, Inspector, Kind, Launch, NEVER_MIXED, files_in,
    names_an_output,
};
use crate::experiment::{ClockScale, Experiment, GamesPlan, Participant};
use crate::games::Layout;
use crate::journal::{ConcurrencyChoice, Event};
use crate::run_dir::RunDir;
use crate::state::RunState;
use crate::text::counted;
use crate::{bench, games, tune};

/// All that a run needs, tried out. Whatever is wrong with a configuration shows here.
pub struct Prepared {
    pub launches: Vec<Launch>,
    pub info: Vec<EngineInfo>,
    pub games: Option<(Layout, Book)>,
    pub warnings: Vec<String>,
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
            identified.push(Launch::identify(&participant.spec).await?);
        }
        let mut book = None;
        if let Some(reading) = reading {
            say("Reading the book");
            book = Some(reading.await??);
        }

        let mut inspector = Inspector::default();
        let (mut launches, mut info, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for (launch, participant) in identified.into_iter().zip(&experiment.engines) {
            let demands = demands_on(participant, experiment);
            let Inspection { launch, info: found, warnings: doubts } = if is_local {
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
        Ok(Self { launches, info, games, warnings, concurrency, clock_scale })
    }

    /// The most engines that will be loaded at once.
    pub(super) fn most_engines(&self, experiment: &Experiment) -> usize {
        let chosen = self.concurrency.as_ref().map(|choice| choice.games);
        let games = chosen.or(experiment.games.as_ref().map(|plan| plan.concurrency));
        experiment.engines.len().max(2 * games.unwrap_or(0))
    }

    /// Tells the journal what it does not know yet.
    pub(super) fn record(&self, run_dir: &mut RunDir) -> Result<()> {
        for built in self.launches.iter().filter_map(|launch| launch.built.as_ref()) {
            built.keep_for(run_dir.path())?;
        }
        if run_dir.state().info.engines.is_empty() {
            run_dir.record(Event::Engines(self.info.clone()))?;
        }
        if let Some((_, book)) = self.games.as_ref()
            && run_dir.state().info.book.is_none()
        {
            run_dir.record(Event::Book(book.info().clone()))?;
        }
        if let Some(choice) = &self.concurrency {
            run_dir.record(Event::Concurrency(choice.clone()))?;
        }
        if let Some(scale) = self.clock_scale {
            run_dir.record(Event::ClockScale(scale))?;
        }
        self.warnings.iter().try_for_each(|warning| run_dir.warn(warning.clone()))
    }

    /// Fails if results from this setup could not be counted with those in `state`.
    pub fn ensure_same_as(&mut self, state: &RunState) -> Result<()> {
        for engine in 0..self.info.len() {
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
        }
        if let Some(((_, book), then)) = self.games.as_ref().zip(state.info.book.as_ref()) {
            ensure!(
                book.info().sha256 == then.sha256,
                "the book {} has changed {NEVER_MIXED}",
                then.name
            );
        }
        Ok(())
    }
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
