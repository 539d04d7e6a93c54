//! A worker's own engines, and turning what a job asks for into them, or into a refusal.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use super::commits;
use super::options::{AllowedChanges, Options};
use super::wire::{BenchOrder, Build, PairOrder, Seat, Setup};
use crate::bench;
use crate::chess::LiveGame;
use crate::engine::{Demands, Engine, EngineInfo, EngineSpec, Inspector, Launch, SetupError};
use crate::experiment::{
    BenchPlan, ClockScale, Experiment, GamesPlan, GamesTable, Participant, WorkerPlan,
};
use crate::games::{Job, Player, Rules, busy_speed};
use crate::journal::{Measured, WorkerEngine};
use crate::privacy;
use crate::source::Timing;
use crate::text::excerpt;
use crate::uci::Declared;

/// An engine of the worker's own file.
struct OwnEngine {
    /// As the file has it, with the options spelt as the engine spells them.
    spec: EngineSpec,
    launch: Launch,
    info: EngineInfo,
    takes_a_card: bool,
}

impl OwnEngine {
    /// This engine as `spec` sets it, on a slot's card if it takes one.
    fn on_card(&self, spec: &EngineSpec, card: Option<u32>) -> Result<Launch, SetupError> {
        let card = if self.takes_a_card { card } else { None };
        let gpus = spec.gpus.iter().copied().chain(card).collect();
        self.launch.with_spec(EngineSpec { gpus, ..spec.clone() })
    }
}

/// The engines of a worker's own file, which are all that a job can make it run.
pub struct Engines {
    plan: WorkerPlan,
    own: IndexMap<String, OwnEngine>,
    allowed_changes: AllowedChanges,
    inspector: Inspector,
    /// The card of each slot.
    cards: Vec<Option<u32>>,
    /// The last job's rules, which are kept because opening tablebases is slow.
    rules: Option<(GamesTable, Arc<Rules>)>,
    speeds: HashMap<String, f64>,
    /// The cards that the engines said they use.
    pub gpus: BTreeSet<String>,
    /// The coordinator's session for which the engines were last identified.
    session: Option<u64>,
}

impl Engines {
    /// Loads each engine once, so that a broken one is found before any job is taken.
    pub async fn load(
        experiment: &Experiment,
        cards: Vec<Option<u32>>,
        say: fn(&str),
    ) -> Result<Self> {
        let (own, inspector, rules, speeds, gpus, session) = Default::default();
        let plan = experiment.worker_plan()?;
        let allowed_changes = AllowedChanges::new(&plan.allowed, experiment.tune.as_ref());
        let mut engines =
            Self { plan, own, allowed_changes, inspector, cards, rules, speeds, gpus, session };
        engines.identify().await?;
        for (name, own) in &engines.own {
            say(&format!("Loading {name}"));
            let launch = own.on_card(&own.spec, engines.cards[0])?;
            let found = engines.inspector.inspect(launch, &Demands::default()).await?;
            for text in &found.warnings {
                say(&format!("warning: {text}"));
            }
            engines.gpus.extend(found.info.gpus);
        }
        Ok(engines)
    }

    /// Identifies the engines again in a new session, since a binary or network may have been replaced.
    pub async fn begin_session(&mut self, session: u64) -> Result<()> {
        if self.session != Some(session) {
            (self.rules, self.speeds) = Default::default();
            self.inspector.forget_contents();
            self.identify().await?;
            self.session = Some(session);
        }
        Ok(())
    }

    async fn identify(&mut self) -> Result<()> {
        self.own.clear();
        for written in self.plan.engines.clone() {
            self.add(written).await?;
        }
        Ok(())
    }

    async fn add(&mut self, written: EngineSpec) -> Result<()> {
        let launch = Launch::identify(&EngineSpec { gpus: Vec::new(), ..written.clone() }).await?;
        let info = self.inspector.describe(launch.clone(), &Demands::default()).await?.info;
        let takes_a_card = launch.family().may_use_a_card(&launch) && written.gpus.is_empty();
        let spec = EngineSpec { gpus: written.gpus, ..launch.spec.clone() };
        self.own.insert(written.name, OwnEngine { spec, launch, info, takes_a_card });
        Ok(())
    }

    /// The most threads that any of them searches with.
    pub fn threads(&self) -> usize {
        self.own.values().map(|own| own.launch.threads()).max().unwrap_or(1)
    }

    /// What each engine of the worker's file is here.
    pub fn builds(&self) -> Vec<WorkerEngine> {
        let variable = |(name, value): &(String, String)| {
            format!("{name}={}", privacy::option_value(name, value))
        };
        let build = |OwnEngine { spec, info, .. }: &OwnEngine| WorkerEngine {
            name: spec.name.clone(),
            version: info.version.clone(),
            binary_sha256: info.binary_sha256.clone(),
            args: privacy::arguments(&spec.args),
            env: spec.env.iter().map(variable).collect(),
        };
        self.own.values().map(build).collect()
    }

    fn own(&self, name: &str) -> Result<&OwnEngine> {
        self.own.get(name).with_context(|| {
            let name = excerpt(name);
            format!("the job is for the engine `{name}`, which this worker's file does not name")
        })
    }

    /// Whether an engine that would not start for a job does start as the file has it, so that the
    /// fault is the job's and not this machine's.
    pub async fn is_fault_of_job(&self, setup: &Setup, slot: usize) -> bool {
        let own =
            self.own(&setup.engine).ok().filter(|own| Options::of(&own.spec) != setup.options);
        let Some(Ok(launch)) = own.map(|own| own.on_card(&own.spec, self.cards[slot])) else {
            return false;
        };
        let Ok(engine) = Engine::start(&launch, None).await else { return false };
        engine.quit().await;
        true
    }

    async fn launch(&mut self, setup: &Setup, slot: usize) -> Result<Launch> {
        // An engine of the file that is not from git may stand in for a commit, if that is allowed.
        let serves = |own: &OwnEngine, commit: &str| match &own.info.commit {
            Some(built) => built.id == commit,
            None => self.plan.allowed.other_builds,
        };
        if let Some(commit) = &setup.build.commit
            && !self.own.get(&setup.engine).is_some_and(|own| serves(own, commit))
        {
            self.add(commits::engine_for(&self.plan, setup, commit)?).await?;
        }
        let own = self.own(&setup.engine)?;
        let takes_text = |name: &str| own.launch.declared(name).is_none_or(Declared::takes_text);
        let spec = self.allowed_changes.apply(&own.spec, &setup.options, takes_text)?;
        let launch =
            own.on_card(&EngineSpec { name: excerpt(&setup.name), ..spec }, self.cards[slot])?;
        let found = self.inspector.describe(launch, &Demands::default()).await?;
        let launch = found.launch.clone();
        launch.ensure_unchanged()?;
        let (ours, wanted, name) = (Build::new(found), &setup.build, &setup.engine);
        ensure!(
            ours.version == wanted.version,
            "`{name}` is {} here and {} on the coordinator; install the same version",
            ours.version,
            excerpt(&wanted.version)
        );
        let short = |build: &Build| -> String {
            excerpt(build.network.as_deref().unwrap_or("none")).chars().take(12).collect()
        };
        ensure!(
            ours.network == wanted.network,
            "the network of `{name}` is {} here and {} on the coordinator; give both the same `WeightsFile`",
            short(&ours),
            short(wanted)
        );
        ensure!(
            ours.files == wanted.files,
            "a file that `{name}` reads differs from the coordinator's; copy it over"
        );
        ensure!(
            ours.init == wanted.init,
            "the `init` lines of `{name}` differ from the coordinator's; make the two files agree"
        );
        ensure!(
            ours.head == wanted.head,
            "the `head` of `{name}` differs from the coordinator's; make the two files agree"
        );
        if let Some(difference) = ours.difference_from(wanted) {
            ensure!(
                self.plan.allowed.other_builds,
                "`{name}` {difference} here than on the coordinator; make the two the same, or allow it with `other_builds = true` in [worker]"
            );
        }
        Ok(launch)
    }

    /// The job, and the factor by which its clocks were scaled.
    pub async fn job(&mut self, order: &PairOrder, slot: usize) -> Result<(Job, Option<f64>)> {
        ensure!(matches!(order.games.len(), 1 | 2), "the job is not one pair");
        let launches = [
            self.launch(&order.seats[0].setup, slot).await?,
            self.launch(&order.seats[1].setup, slot).await?,
        ];
        let mut factor = None;
        if let Some(reference) = order.table.reference_nps {
            let nps = self.speed(&order.reference_engine).await?;
            factor = Some(ClockScale::new(reference, nps).time_factor);
        }
        let participants = [0, 1].map(|index| {
            let Seat { limits, game_options, .. } = order.seats[index];
            let limits = limits.with_time_odds(factor.unwrap_or(1.0));
            Participant { spec: launches[index].spec.clone(), limits, game_options, book: None }
        });
        let rules = self.rules(order, &participants)?;
        let is_plain = order.opening.fen.iter().all(|fen| !fen.contains(char::is_control));
        ensure!(
            is_plain && LiveGame::new(&order.opening, rules.variant).is_ok(),
            "the job's opening is not legal"
        );
        let player = |index: usize| {
            let player = Player::new(launches[index].clone(), &participants[index])?;
            anyhow::Ok(Arc::new(player.for_games(rules.variant, None)?))
        };
        let players = [player(0)?, player(1)?];
        let (games, opening) = (order.games.clone(), order.opening.clone());
        Ok((Job { games, players, opening, opening_number: 0, rules }, factor))
    }

    fn rules(&mut self, order: &PairOrder, participants: &[Participant]) -> Result<Arc<Rules>> {
        if let Some((table, rules)) = &self.rules
            && *table == order.table
        {
            return Ok(Arc::clone(rules));
        }
        let mut plan = GamesPlan::new(&order.table, participants, &order.rules)?;
        if let Some(syzygy) = &mut plan.syzygy {
            syzygy.paths = self.plan.syzygy_paths.clone().context(
                "the match adjudicates by Syzygy tables; give this worker's [match] a `syzygy`",
            )?;
        }
        let rules = Arc::new(Rules::new(&plan, 0)?);
        let wanted = plan.syzygy.and_then(|syzygy| syzygy.pieces);
        ensure!(
            rules.tablebase_pieces() == wanted,
            "the match needs Syzygy tables of {} pieces",
            wanted.unwrap_or(0)
        );
        self.rules = Some((order.table.clone(), Arc::clone(&rules)));
        Ok(rules)
    }

    /// An engine's NPS with every slot busy, as in the games. It is measured once.
    async fn speed(&mut self, name: &str) -> Result<f64> {
        if !self.speeds.contains_key(name) {
            let own = self.own(name)?;
            let slots = self.cards.iter().map(|card| own.on_card(&own.spec, *card));
            let nps = busy_speed(&slots.collect::<Result<Vec<_>, _>>()?).await?;
            self.speeds.insert(name.to_owned(), nps);
        }
        Ok(self.speeds[name])
    }

    pub async fn bench(&mut self, order: &BenchOrder) -> Result<Measured> {
        ensure!(
            order.baseline < order.engines.len() && order.table.book.is_none(),
            "the bench is not one that a worker runs"
        );
        let mut launches = Vec::new();
        for setup in &order.engines {
            launches.push(self.launch(setup, 0).await?);
        }
        let _timing = Timing::begin().await;
        let plan = BenchPlan::new(&order.table, &order.rules)?;
        bench::measure(plan, &launches, order.baseline, order.seed).await
    }
}
