//! The plan of a match or tournament: its table, validated and with every default filled in.

use std::num::NonZeroU64;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{
    ClockScale, Concurrency, GamesRules, GamesTable, Participant, Preset, Schedule, StopRule,
    SyzygyTable, Tournament, WorthPlan,
};
use crate::book::BookSpec;
use crate::chess::{Adjudication, PvCheck, Rulebook, Variant};
use crate::stats::Sprt;

const MAX_CONCURRENCY: usize = 1024;
const MAX_GAMES: u64 = 1_000_000_000;

/// Who plays whom, under which conditions and for how long.
#[derive(Clone, Debug)]
pub struct GamesPlan {
    pub engines: usize,
    pub tournament: Tournament,
    pub seeds: usize,
    /// If above 0, a pairing is played only if it includes one of the first `newcomers` engines.
    pub newcomers: usize,
    /// The engines of each pairing. Results are told from the side of the first.
    pub pairings: Vec<[usize; 2]>,
    /// One turn of every encounter, round by round, each with the engine that has White first.
    pub rounds: Vec<Vec<[usize; 2]>>,
    /// Without one, games are played and counted in pairs.
    pub schedule: Option<Schedule>,
    /// The cap for each pairing. `None` leaves the end to the SPRT, or to the results of a knockout.
    pub max_games: Option<u64>,
    pub stop_rule: StopRule,
    pub concurrency: usize,
    /// `concurrency` has yet to be chosen for this machine.
    pub is_concurrency_open: bool,
    pub variant: Variant,
    pub book: BookSpec,
    pub adjudication: Adjudication,
    /// The named rules that `adjudication` began from.
    pub preset: Option<Preset>,
    pub rulebook: Rulebook,
    pub check_pvs: Option<PvCheck>,
    /// If set, each move's notes are kept, with the lines that these match.
    pub notes: Option<Vec<Regex>>,
    /// Whether play goes on after an engine has crashed or stalled.
    pub recover: bool,
    /// The wait between two games of one slot.
    pub pause: Duration,
    pub syzygy: Option<SyzygyTable>,
    pub time_margin: Option<Duration>,
    /// How long a search with no time limit may take.
    pub watchdog: Duration,
    /// The share of forfeited games beyond which the run stops.
    pub max_forfeits: f64,
    /// The GPUs that are dealt to the game slots in turn.
    pub gpus: Vec<u32>,
    pub affinity: bool,
    /// The cores that `affinity` may use, if not all.
    pub cores: Option<Vec<usize>>,
    /// The file that names the openings in the PGN.
    pub eco: Option<std::path::PathBuf>,
    pub writes_epd: bool,
    pub logs_uci: bool,
    /// Each machine scales its clocks as if the baseline ran this fast.
    pub reference_nps: Option<NonZeroU64>,
    /// How this machine does so, once it has been measured. A cluster's workers have their own.
    pub clock_scale: Option<ClockScale>,
    pub rules: GamesRules,
}

impl GamesPlan {
    pub fn new(table: &GamesTable, engines: &[Participant], rules: &GamesRules) -> Result<Self> {
        let count = engines.len();
        ensure!(count >= 2, "a match needs two engines; add another [[engine]] table or --engine");
        ensure!(
            table.options.is_empty(),
            "`options` is a key of [each], [[engine]] and [[test.stage]]; move it out of [match]"
        );
        let (tournament, seeds) =
            (table.tournament.unwrap_or(rules.tournament), table.seeds.unwrap_or(0));
        let is_listed = matches!(tournament, Tournament::Pyramid | Tournament::Knockout);
        let mut schedule = table.schedule.or(is_listed.then_some(rules.schedule));
        // A peer's order of games brings that peer's way of stopping, but only if it was asked for.
        let stops_as = if rules.tests_each_pairing { table.schedule } else { schedule };
        let mut rounds = tournament.rounds(count, seeds, schedule.map(|schedule| schedule.style));
        let newcomers = table.newcomers.unwrap_or(0);
        ensure!(
            tournament != Tournament::Baseline || schedule.is_none(),
            "games against a baseline are played in pairs; remove the `schedule`"
        );
        if newcomers > 0 {
            let may_be_joined = matches!(tournament, Tournament::RoundRobin | Tournament::Baseline);
            ensure!(
                newcomers < count && may_be_joined && schedule.is_none(),
                "`newcomers` is for a round robin with no `schedule`, and must be fewer than its engines"
            );
            for round in &mut rounds {
                round.retain(|&[a, b]| a.min(b) < newcomers);
            }
        }
        let mut pairings: Vec<_> =
            rounds.iter().flatten().map(|&[a, b]| [a.min(b), a.max(b)]).collect();
        pairings.sort();
        let mut games = table.games.map(u64::from).or(table.sprt.is_none().then_some(rules.games));
        ensure!(games <= Some(MAX_GAMES), "`games` is over the limit of {MAX_GAMES}");
        if let Some(schedule) = &mut schedule {
            if tournament == Tournament::Knockout {
                // With a test of its own and no cap, a tie lasts until the test is decided.
                let is_endless = table.sprt.is_some() && stops_as.is_none();
                let endless = if is_endless { NonZeroU64::new(MAX_GAMES) } else { None };
                (schedule.encounter, games) =
                    (table.games.or(endless).unwrap_or(schedule.encounter), None);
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
        let concurrency =
            table.concurrency.and_then(Concurrency::games).unwrap_or(rules.concurrency);
        ensure!(
            concurrency <= MAX_CONCURRENCY,
            "`concurrency` is over the limit of {MAX_CONCURRENCY}"
        );
        let max_forfeits = table.max_forfeits.unwrap_or(rules.max_forfeits);
        ensure!(
            (0.0..=1.0).contains(&max_forfeits),
            "`max_forfeits` is a fraction of the games: write 0.25 for 25%, or 1 never to stop"
        );
        let gpus = table.gpus.clone().unwrap_or_default();
        for Participant { spec, limits, game_options, .. } in engines {
            if !gpus.is_empty() && !spec.gpus.is_empty() {
                bail!("both [match] and engine `{}` have `gpus`; keep one of the two", spec.name);
            }
            if game_options.ponder && limits.tc.is_none() {
                bail!("engine `{}` can ponder only on a clock; give it a `tc`", spec.name);
            }
        }
        let (draw, resign) = table.adjudicate.map(Preset::rules).unzip();
        let mut plan = Self {
            engines: count,
            tournament,
            seeds,
            newcomers,
            pairings,
            rounds,
            schedule,
            max_games: None,
            preset: table.adjudicate,
            rulebook: table.rules.unwrap_or(rules.rulebook),
            check_pvs: table.check_pvs,
            notes: table.notes.as_deref().map(compile).transpose()?,
            recover: table.recover != Some(false),
            pause: table.pause.map_or(Duration::ZERO, |time| time.0),
            stop_rule: StopRule::new(
                table.sprt.map(|sprt| sprt.test(rules.sprt)).transpose()?,
                stops_as,
                count,
            ),
            concurrency,
            is_concurrency_open: table.concurrency == Some(Concurrency::Auto),
            variant: table.variant.unwrap_or_default(),
            book: table.book.as_ref().unwrap_or(&rules.book).clone(),
            adjudication: Adjudication {
                draw: table.draw.or(draw),
                resign: table.resign.or(resign),
                max_moves: table.max_moves,
            },
            syzygy: table.syzygy.clone(),
            time_margin: table.time_margin.map(|time| time.0),
            watchdog: table.watchdog.unwrap_or(rules.watchdog).0,
            max_forfeits,
            gpus,
            affinity: table.affinity.unwrap_or(table.cores.is_some()),
            cores: table.cores.clone(),
            eco: table.eco.clone(),
            writes_epd: table.epd == Some(true),
            logs_uci: table.log == Some(true),
            reference_nps: table.reference_nps,
            clock_scale: None,
            rules: rules.clone(),
        };
        if let Some(games) = games {
            plan.set_games(games);
        }
        Ok(plan)
    }

    /// Caps each pairing, at the end of a pair or an encounter.
    pub fn set_games(&mut self, games: u64) {
        self.max_games = Some(games.next_multiple_of(self.encounter()));
    }

    /// The same conditions, for the one pairing of a time-odds match.
    pub(super) fn for_worth(mut self, worth: &WorthPlan, pairing: [usize; 2]) -> Self {
        self.set_games(worth.games);
        Self { pairings: vec![pairing], stop_rule: StopRule::FixedLength, ..self }
    }

    pub fn is_against_baseline(&self) -> bool {
        self.tournament == Tournament::Baseline
    }

    /// If all play the baseline, makes it this engine and the second of each pairing.
    pub(super) fn with_baseline(mut self, baseline: usize) -> Self {
        if self.is_against_baseline() {
            let others = (0..self.engines).filter(|&engine| engine != baseline);
            self.pairings = others.take(self.pairings.len()).map(|it| [it, baseline]).collect();
            self.rounds = vec![self.pairings.clone()];
        }
        self
    }

    /// How many openings it takes if it is played to its cap, where the plan alone tells that.
    pub fn most_openings(&self) -> Option<u64> {
        if self.schedule.is_none() { Some(self.max_games? / 2) } else { None }
    }

    /// The places in the book's order of its first `used` openings.
    pub fn openings(&self, used: u64) -> Range<u64> {
        let first = self.book.start.map_or(0, |start| start.get() as u64 - 1);
        first..first + used.min(self.book.count.map_or(u64::MAX, u64::from))
    }

    /// The games that two engines play in a row.
    pub fn encounter(&self) -> u64 {
        self.schedule.map_or(2, |schedule| schedule.encounter.get())
    }

    /// The test that may end play, if there is one.
    pub fn sprt(&self) -> Option<Sprt> {
        self.stop_rule.sprt()
    }
}

fn compile(patterns: &[String]) -> Result<Vec<Regex>> {
    let one =
        |text| Regex::new(text).with_context(|| format!("`{text}` is not a regular expression"));
    patterns.iter().map(String::as_str).map(one).collect()
}
