//! The `[match]` table.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Entrant, GameId, Millis, Schedule, Seconds, Tournament, entry};
use crate::book::BookSpec;
use crate::chess::{
    Adjudication, DrawRule, Limits, PvCheck, ResignRule, Rulebook, TimeControl, Variant,
};
use crate::stats::{EloModel, Sprt};

const MAX_CONCURRENCY: usize = 1024;
const MAX_GAMES: u64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { elo0 = 0, elo1 = 3 }")]
pub struct SprtTable {
    pub elo0: f64,
    pub elo1: f64,
    pub alpha: Option<f64>,
    pub beta: Option<f64>,
    pub model: Option<EloModel>,
}

impl SprtTable {
    pub fn test(&self) -> Result<Sprt> {
        let [alpha, beta] = [self.alpha, self.beta].map(|rate| rate.unwrap_or(0.05));
        Ok(Sprt::new(self.model.unwrap_or_default(), [self.elo0, self.elo1], alpha, beta)?)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { paths = [\"tb\"] }")]
pub struct SyzygyTable {
    pub paths: Vec<PathBuf>,
    pub pieces: Option<usize>,
    /// With `false`, a win that needs more than fifty moves counts as a win.
    pub fifty_move_rule: Option<bool>,
    pub results: Option<TableResults>,
}

/// Which of the tables' verdicts end a game.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TableResults {
    #[default]
    All,
    Decisive,
    Draws,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MatchTable {
    pub tc: Option<TimeControl>,
    pub movetime: Option<Millis>,
    pub nodes: Option<NonZeroU64>,
    pub depth: Option<NonZeroU32>,
    pub games: Option<NonZeroU64>,
    pub concurrency: Option<NonZeroUsize>,
    pub tournament: Option<Tournament>,
    pub seeds: Option<usize>,
    pub variant: Option<Variant>,
    pub max_moves: Option<NonZeroU32>,
    pub time_margin: Option<Millis>,
    pub watchdog: Option<Seconds>,
    pub max_forfeits: Option<f64>,
    pub gpus: Option<Vec<u32>>,
    pub affinity: Option<bool>,
    pub cores: Option<Vec<usize>>,
    pub recover: Option<bool>,
    pub reference_nps: Option<NonZeroU64>,
    pub pause: Option<Millis>,
    pub check_pvs: Option<PvCheck>,
    pub notes: Option<Vec<String>>,
    pub epd: Option<bool>,
    pub log: Option<bool>,
    pub book: Option<BookSpec>,
    pub sprt: Option<SprtTable>,
    pub draw: Option<DrawRule>,
    pub resign: Option<ResignRule>,
    pub syzygy: Option<SyzygyTable>,
    pub schedule: Option<Schedule>,
    pub rules: Option<Rulebook>,
}

impl MatchTable {
    /// For the engines that have none of their own.
    pub(super) fn limits(&self) -> Limits {
        let set = entry::limits(self.tc, self.movetime, self.nodes, self.depth);
        let (base, increment) = (Duration::from_secs(10), Duration::from_millis(100));
        let standard = Limits {
            tc: Some(TimeControl { moves: None, base, increment, hourglass: false }),
            ..set
        };
        if set.is_empty() { standard } else { set }
    }
}

#[derive(Clone, Debug)]
pub struct MatchPlan {
    pub engines: usize,
    pub tournament: Tournament,
    pub seeds: usize,
    /// The engines of each pairing. Results are told from the side of the first.
    pub pairings: Vec<[usize; 2]>,
    /// Without one, games are played and counted in pairs.
    pub schedule: Option<Schedule>,
    /// For each pairing. `None` leaves the end to the SPRT, or to the results of a knockout.
    pub max_games: Option<u64>,
    pub sprt: Option<Sprt>,
    pub concurrency: usize,
    pub variant: Variant,
    pub book: BookSpec,
    pub adjudication: Adjudication,
    pub rulebook: Rulebook,
    pub check_pvs: Option<PvCheck>,
    /// If set, each move's notes are kept, with the lines that these match.
    pub notes: Option<Vec<Regex>>,
    /// Whether play goes on after an engine has crashed or stalled.
    pub recover: bool,
    /// Between a slot's games.
    pub pause: Duration,
    pub syzygy: Option<SyzygyTable>,
    pub time_margin: Option<Duration>,
    /// How long a search with no time limit may take.
    pub watchdog: Duration,
    /// The share of forfeited games beyond which the run stops.
    pub max_forfeits: f64,
    /// Dealt to the game slots in turn.
    pub gpus: Vec<u32>,
    pub affinity: bool,
    /// Those that `affinity` may use, if not all.
    pub cores: Option<Vec<usize>>,
    pub writes_epd: bool,
    pub logs_uci: bool,
}

impl MatchPlan {
    pub fn new(table: &MatchTable, engines: &[Entrant]) -> Result<Self> {
        let count = engines.len();
        ensure!(count >= 2, "a match needs two engines; add another [[engine]] table or --engine");
        let (tournament, seeds) = (table.tournament.unwrap_or_default(), table.seeds.unwrap_or(0));
        let is_listed = matches!(tournament, Tournament::Pyramid | Tournament::Knockout);
        let mut schedule = table.schedule.or(is_listed.then(Schedule::default));
        let mut pairings =
            tournament.rounds(count, seeds, schedule.map(|schedule| schedule.style)).concat();
        pairings.iter_mut().for_each(|engines| engines.sort());
        pairings.sort();
        let mut games = table.games.map(u64::from).or(table.sprt.is_none().then_some(100));
        ensure!(games <= Some(MAX_GAMES), "`games` is over the limit of {MAX_GAMES}");
        if let Some(schedule) = &mut schedule {
            if tournament == Tournament::Knockout {
                (schedule.encounter, games) = (table.games.unwrap_or(schedule.encounter), None);
            }
            ensure!(
                schedule.encounter.get() <= MAX_GAMES,
                "`encounter` is over the limit of {MAX_GAMES}"
            );
            ensure!(
                !schedule.pairs || schedule.encounter.get().is_multiple_of(2),
                "an odd number of games in a row makes no pairs; set `pairs = false` in the `schedule`"
            );
        }
        let pattern = |text: &String| {
            Regex::new(text).with_context(|| format!("`{text}` is no regular expression"))
        };
        let concurrency = table.concurrency.map_or(1, usize::from);
        ensure!(
            concurrency <= MAX_CONCURRENCY,
            "`concurrency` is over the limit of {MAX_CONCURRENCY}"
        );
        let max_forfeits = table.max_forfeits.unwrap_or(0.25);
        ensure!(
            (0.0..=1.0).contains(&max_forfeits),
            "`max_forfeits` is a fraction of the games: write 0.25 for 25%, or 1 never to stop"
        );
        let gpus = table.gpus.clone().unwrap_or_default();
        for Entrant { spec, limits, manner, .. } in engines {
            if !gpus.is_empty() && !spec.gpus.is_empty() {
                bail!("both [match] and engine `{}` have `gpus`; keep one of the two", spec.name);
            }
            if manner.ponder && limits.tc.is_none() {
                bail!("engine `{}` can ponder only on a clock; give it a `tc`", spec.name);
            }
        }
        let mut plan = Self {
            engines: count,
            tournament,
            seeds,
            pairings,
            schedule,
            max_games: None,
            rulebook: table.rules.unwrap_or_default(),
            check_pvs: table.check_pvs,
            notes: table
                .notes
                .as_ref()
                .map(|patterns| patterns.iter().map(pattern).collect())
                .transpose()?,
            recover: table.recover != Some(false),
            pause: table.pause.map_or(Duration::ZERO, |time| time.0),
            sprt: table.sprt.as_ref().map(SprtTable::test).transpose()?,
            concurrency,
            variant: table.variant.unwrap_or_default(),
            book: table.book.clone().unwrap_or_default(),
            adjudication: Adjudication {
                draw: table.draw,
                resign: table.resign,
                max_moves: table.max_moves,
            },
            syzygy: table.syzygy.clone(),
            time_margin: table.time_margin.map(|time| time.0),
            watchdog: table.watchdog.map_or(Duration::from_secs(300), |time| time.0),
            max_forfeits,
            gpus,
            affinity: table.affinity.unwrap_or(table.cores.is_some()),
            cores: table.cores.clone(),
            writes_epd: table.epd == Some(true),
            logs_uci: table.log == Some(true),
        };
        games.into_iter().for_each(|games| plan.set_games(games));
        Ok(plan)
    }

    /// Caps each pairing, at the end of a pair or an encounter.
    pub fn set_games(&mut self, games: u64) {
        self.max_games = Some(
            games.next_multiple_of(self.schedule.map_or(2, |schedule| schedule.encounter.get())),
        );
    }

    /// The engines of a game, White first.
    pub fn seating(&self, id: GameId) -> [usize; 2] {
        id.by_colour(self.pairings[id.pairing])
    }
}
