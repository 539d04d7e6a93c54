//! Giving each engine the positions of a suite, several searches at once.

mod attempt;
mod earlier;

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;

use crate::chess::Variant;
use crate::engine::{Engine, EngineInfo, Launch, Needs, Room, Spares};
use crate::experiment::SolvePlan;
use crate::games::{descriptors_for, reserve_descriptors};
use crate::journal::Event;
use crate::machine::Machine;
use crate::os;
use crate::run_dir::RunDir;
use crate::suite::Problem;
use crate::text::slug;

const TICK: Duration = Duration::from_millis(250);
/// An engine that fails in this many positions in a row is broken, and is not being tested.
const FAULTS_IN_A_ROW: u32 = 10;

/// The engines as they are set for a suite, and how many search at once.
pub struct Solvers {
    launches: Vec<Launch>,
    pub slots: usize,
    pub warnings: Vec<String>,
}

impl Solvers {
    /// Fails if the positions could not be searched as asked.
    pub fn new(plan: &SolvePlan, engines: &[Launch], info: &[EngineInfo]) -> Result<Self> {
        let needs = Needs { chess960: plan.variant == Variant::Chess960, ponder: false };
        let mut launches = Vec::new();
        for (launch, limits) in engines.iter().zip(&plan.limits) {
            let mut launch = launch.for_games(needs, None)?;
            // No flag can fall here, so an engine need keep none of its time in reserve.
            if let (Some((option, _)), true) = (launch.move_overhead(), limits.is_timed())
                && launch.spec.options.get(option).is_none()
            {
                launch.spec.options.set(option, "0");
            }
            launches.push(launch);
        }
        let threads = launches.iter().map(Launch::threads).max().unwrap_or(1);
        let uses_gpu = info.iter().any(EngineInfo::uses_gpu);
        let fitting = if uses_gpu { 1 } else { (Machine::threads() / threads).max(1) };
        let slots = plan.concurrency.unwrap_or(fitting);
        reserve_descriptors(slots)?;
        let crowding = (plan.is_timed() && slots > fitting).then(|| {
            format!("{slots} timed searches at once slow each other here; lower `concurrency` to {fitting}.")
        });
        Ok(Self { launches, slots, warnings: crowding.into_iter().collect() })
    }

    /// From now on, only the files of `launch` must stay unchanged for this engine.
    pub fn watch_only(&mut self, engine: usize, launch: &Launch) {
        self.launches[engine].inputs = launch.inputs.clone();
    }
}

/// What the slots share. They all run on this thread, and hold it only between their waits.
struct Work<'a> {
    run_dir: &'a mut RunDir,
    due: std::vec::IntoIter<[usize; 2]>,
    is_stopping: bool,
    /// By engine.
    faults_in_a_row: Vec<u32>,
}

/// Returns when every attempt has been made, or when a request to stop has been met.
pub async fn run(run_dir: &mut RunDir, solvers: &Solvers) -> Result<()> {
    earlier::take_over(run_dir)?;
    let state = run_dir.state().solve.as_ref().context("the experiment has no suite")?;
    let (plan, due) = (state.plan.clone(), state.due().into_iter());
    let slots = solvers.slots.min(due.len()).max(1);
    let room = Room::of_one(slots, descriptors_for(slots), plan.is_timed());
    let (is_stopping, faults_in_a_row) = (run_dir.is_asked_to_stop(), vec![0; plan.limits.len()]);
    let work = RefCell::new(Work { run_dir, due, is_stopping, faults_in_a_row });
    let ticking = async {
        loop {
            tokio::time::sleep(TICK).await;
            let work = &mut *work.borrow_mut();
            work.is_stopping |= work.run_dir.is_asked_to_stop();
            work.run_dir.tick()?;
        }
    };
    let slots = (0..slots).map(|_| serve(&work, &solvers.launches, &plan, Spares::new(room)));
    tokio::select! {
        served = try_join_all(slots) => served.map(drop),
        failed = ticking => failed,
    }
}

/// One slot, which makes one attempt after another.
async fn serve(
    work: &RefCell<Work<'_>>,
    launches: &[Launch],
    plan: &SolvePlan,
    mut spares: Spares,
) -> Result<()> {
    let mut seated: Option<(usize, Engine)> = None;
    let mut again = None;
    while let Some(([position, index], problem)) = again.take().or_else(|| work.borrow_mut().next())
    {
        if let Some((earlier, engine)) = seated.take_if(|(earlier, _)| *earlier != index) {
            spares.keep(engine, &launches[earlier]).await;
        }
        let (launch, limits) = (&launches[index], plan.limits[index]);
        let mut engine =
            ready(seated.take().map(|(_, engine)| engine), launch, &mut spares).await?;
        let pauses = os::pauses();
        let attempt = attempt::make(&mut engine, &problem, limits, plan).await?;
        launch.ensure_files_unchanged()?;
        // While flagfall was paused, as by Ctrl+Z, the time ran on.
        if pauses != os::pauses() && (limits.is_timed() || attempt.fault.is_some()) {
            engine.kill().await;
            again = Some(([position, index], problem));
            continue;
        }
        match &attempt.fault {
            None => seated = Some((index, engine)),
            Some(fault) => {
                let name = format!("fault-line-{}-{}.log", problem.line, slug(&launch.spec.name));
                let output = engine.kill().await;
                output.save(&work.borrow().run_dir.logs(), &name, &format!("it {fault}"))?;
            }
        }
        let work = &mut *work.borrow_mut();
        let in_a_row = &mut work.faults_in_a_row[index];
        *in_a_row = if attempt.fault.is_some() { *in_a_row + 1 } else { 0 };
        work.run_dir.record(Event::Attempt { position, engine: index, attempt })?;
        ensure!(
            *in_a_row < FAULTS_IN_A_ROW,
            "engine `{}` gave no move in {FAULTS_IN_A_ROW} positions in a row, so the result would measure faults; see logs/",
            launch.spec.name
        );
    }
    if let Some((_, engine)) = seated {
        engine.quit().await;
    }
    spares.close().await;
    Ok(())
}

impl Work<'_> {
    fn next(&mut self) -> Option<([usize; 2], Problem)> {
        let due = if self.is_stopping { None } else { self.due.next() }?;
        let suite = self.run_dir.state().solve.as_ref()?.suite.as_ref()?;
        Some((due, suite.problems[due[0]].clone()))
    }
}

/// The engine with nothing left of an earlier position, so that no result depends on their order.
async fn ready(seated: Option<Engine>, launch: &Launch, spares: &mut Spares) -> Result<Engine> {
    if let Some(mut engine) = seated.or_else(|| spares.take(launch))
        && engine.new_game().await.is_ok()
    {
        return Ok(engine);
    }
    let mut engine = match Engine::start(launch, None).await {
        Ok(engine) => engine,
        Err(_) => {
            spares.close().await;
            Engine::start(launch, None).await?
        }
    };
    engine
        .new_game()
        .await
        .map_err(|fault| launch.error(format!("it {fault} after `ucinewgame`")))?;
    Ok(engine)
}
