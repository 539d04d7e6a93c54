//! Games from any source, gathered by their players' names.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use shakmaty::Color;

use super::defects::Defects;
use super::duel::Duel;
use super::naming::{anchor_rating, find_anchors};
use super::players::Players;
use crate::chess::{Outcome, Reason};
use crate::run_dir::games_csv;
use crate::state::{Crosstable, GameHeading, GameSample, GameSource, GameStats, KeptGame};
use crate::stats::{Anchor, Sprt};
use crate::summary::{Field, GamesSummary, PairingSummary, Summary};
use crate::text::counted;

/// The time to fit ratings grows with the cube of the number of players.
const MAX_PLAYERS: usize = 3000;

/// Games of no more plies than this may have the same moves by chance.
const REPEAT_PLIES: usize = 20;

const MAX_IN_TOTALS: u64 = 10_000_000;

/// A finished game from a PGN file or a journal, reduced to what statistics need.
pub struct ImportedGame {
    pub round: String,
    /// White and Black.
    pub players: [String; 2],
    /// A hash that is the same for games with the same opening.
    pub opening: Option<u64>,
    /// A hash that is the same for games of one source with the same moves.
    pub moves: u64,
    pub stats: GameStats,
}

pub fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A hash that is equal for two records of one game. `None` if too little of it is known to tell.
fn fingerprint(players: [usize; 2], round: &str, moves: u64, stats: &GameStats) -> Option<u64> {
    // Journals and PGN files hash moves differently, so node counts identify a game if they can.
    let searches = stats.moves.iter().flatten();
    let nodes: Vec<u64> = searches.filter_map(|search| Some(search.nodes? as u64)).collect();
    if nodes.windows(2).filter(|two| two[0] != two[1]).count() > REPEAT_PLIES {
        Some(hash(&(players, nodes)))
    } else if stats.plies > REPEAT_PLIES {
        Some(hash(&(players, moves)))
    } else {
        (!nodes.is_empty() && round.contains(char::is_numeric))
            .then(|| hash(&(players, moves, round, nodes)))
    }
}

/// The running totals of all the games that a report is given.
#[derive(Default)]
pub struct GameTotals<'a> {
    anchors: &'a [String],
    rows: Option<&'a mut dyn FnMut(String) -> Result<()>>,
    names: IndexSet<String>,
    pub players: Players<'a>,
    /// The fingerprint of each game that has one.
    seen: HashSet<u64>,
    repeats: u64,
    time_controls: IndexSet<String>,
    counted: u64,
    sample: GameSample,
    crosstable: Crosstable,
    /// Kept only while there are just two players.
    duel: Duel,
    /// The first run's baseline, for as long as every game is one against it.
    baseline: Option<String>,
    /// Each other player's games against it.
    against_baseline: IndexMap<usize, Duel>,
    pub defects: Defects,
    /// The games that were given only as totals.
    in_totals: u64,
    /// Some NPS had to be worked out from nodes and time.
    pub derives_nps: bool,
}

impl<'a> GameTotals<'a> {
    pub fn new(
        anchors: &'a [String],
        aliases: &'a [String],
        rows: Option<&'a mut dyn FnMut(String) -> Result<()>>,
    ) -> Self {
        Self { anchors, rows, players: Players::new(aliases), ..Self::default() }
    }

    /// Call it before the first game of a run in which all play this engine.
    pub fn note_baseline(&mut self, name: String) {
        if self.names.is_empty() {
            self.baseline = Some(self.players.aliased(name));
        }
    }

    pub fn note_time_control(&mut self, tag: &str) {
        const SHOWN: usize = 5;
        if !tag.is_empty() && self.time_controls.len() < SHOWN && !self.time_controls.contains(tag)
        {
            self.time_controls.insert(tag.to_owned());
        }
    }

    /// `text` is the game's PGN, if it came from a file.
    pub fn add(
        &mut self,
        ImportedGame { round, players, opening, moves, stats }: ImportedGame,
        text: Option<&[u8]>,
    ) -> Result<()> {
        let players = players.map(|name| self.players.aliased(name));
        ensure!(
            players[0] != players[1],
            "with these aliases `{}` would play itself; give its opponent another name",
            players[0]
        );
        if let Some(rows) = &mut self.rows {
            rows(games_csv::row(&round, players.each_ref().map(String::as_str), &stats))?;
        }
        self.baseline.take_if(|name| !players.contains(name));
        let challenger = self.baseline.as_ref().map(|name| Color::from_white(*name != players[0]));
        // The first player is the first game's White, unless that is the anchor or the baseline.
        let is_anchor = |text: &String| anchor_rating(text, &players[0]).is_some();
        if self.names.is_empty()
            && self.anchors.first().map_or(challenger == Some(Color::Black), is_anchor)
        {
            self.names.insert(players[1].clone());
        }
        let players = players.map(|name| self.names.insert_full(name).0);
        ensure!(
            self.names.len() <= MAX_PLAYERS,
            "there are more players than the limit of {MAX_PLAYERS}"
        );
        if fingerprint(players, &round, moves, &stats).is_some_and(|it| !self.seen.insert(it)) {
            self.repeats += 1;
            return Ok(());
        }
        self.crosstable.add(players, &stats);
        self.counted += 1;
        if let Some(text) = text {
            let heading = GameHeading {
                number: self.counted,
                players,
                outcome: stats.outcome,
                reason: stats.reason.unwrap_or(Reason::Unknown),
                plies: stats.plies,
                is_sweep: false,
                opening_group: None,
                worker: None,
            };
            self.sample.add(KeptGame { heading, source: GameSource::Pgn(text.into()) }, opening);
        }
        if self.names.len() == 2 {
            self.duel.add(Color::from_white(players[0] == 0), opening, &stats);
        }
        if let Some(side) = challenger {
            let duel = self.against_baseline.entry(side.fold_wb(players[0], players[1]));
            duel.or_default().add(side, opening, &stats);
        }
        Ok(())
    }

    /// `results` are White's losses, draws and wins.
    pub fn add_totals(&mut self, players: [String; 2], results: [u32; 3]) -> Result<()> {
        self.in_totals += results.iter().map(|&games| u64::from(games)).sum::<u64>();
        ensure!(
            self.in_totals <= MAX_IN_TOTALS,
            "the `Results` tags hold more games than the limit of {MAX_IN_TOTALS}"
        );
        let outcomes = [Outcome::BlackWins, Outcome::Draw, Outcome::WhiteWins];
        for (outcome, games) in outcomes.into_iter().zip(results) {
            for _ in 0..games {
                let (round, players, moves) = (String::new(), players.clone(), Default::default());
                let stats = GameStats { outcome, reason: None, at_fault: None, plies: 0, moves };
                self.add(ImportedGame { round, players, opening: None, moves: 0, stats }, None)?;
            }
        }
        Ok(())
    }

    /// With `has_logs`, an anchor may be the name of a bench instead. `runs` are the summaries of the
    /// runs that the games came from.
    pub fn summary(
        mut self,
        test: Option<&Sprt>,
        has_logs: bool,
        runs: &[Summary],
    ) -> Result<Summary> {
        let (mut summary, games) = (Summary::new(), self.crosstable.games());
        let names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        ensure!(
            test.is_none() || names.len() == 2,
            "--sprt needs games between exactly two players, and there are {}{}",
            names.len(),
            self.players.namesake_hint().map(|hint| format!(". {hint}")).unwrap_or_default()
        );
        self.players.ensure_aliases_used(&names)?;
        summary.warnings.extend(self.defects.warnings());
        summary.warnings.extend(self.players.alias_hints(&names));
        summary.warnings.extend(self.players.namesake_hint());
        summary.warnings.extend(self.players.pooling_warning());
        if games > 0 || !has_logs {
            summary.games = Some(GamesSummary {
                games,
                left_out: Some(self.defects.left_out()),
                engines: self.crosstable.players(&names),
                ..GamesSummary::default()
            });
        }
        if games == 0 {
            return Ok(summary);
        }

        summary.highlights.games = self.sample.games();
        summary.highlights.names = self.names.iter().cloned().collect();
        let shared = self.baseline.clone().or_else(|| self.players.most_shared());
        let shared = shared.and_then(|name| self.names.get_index_of(&name));
        let anchors = match self.anchors {
            [] => vec![Anchor::at_zero(shared.unwrap_or(names.len() - 1))],
            wanted => find_anchors(wanted, &names)?,
        };
        summary.ratings = self.crosstable.ratings(&names, &anchors);
        summary.warnings.extend(self.crosstable.forfeit_warnings(&names));
        if self.repeats > 0 {
            summary.warnings.push(format!(
                "Left out: {} that would repeat an earlier one move for move. Is a file in here \
                 twice, or is the book too small?",
                counted(self.repeats, "game")
            ));
        }
        if self.time_controls.len() > 1 {
            let listed = Vec::from_iter(self.time_controls).join(", ");
            let warning =
                format!("Games at different time controls are pooled, among them {listed}.");
            summary.warnings.push(warning);
        }
        if self.derives_nps {
            let caveat = "The games give no NPS, so it is nodes over time, which overstates Lc0's: its nodes include the tree that it reused.";
            summary.warnings.push(caveat.into());
        }
        if let [first, second] = names[..] {
            summary.warnings.extend(self.duel.settle_pairs());
            if let Some(games) = &mut summary.games {
                games.nps_ratios.extend(self.duel.head_to_head.speed_ratio([first, second]));
            }
            let mut result = self.duel.head_to_head.summary([first, second], test);
            // Totals do not say in which order their games were played.
            if self.in_totals > 0 {
                result.history.clear();
            }
            if self.players.has_runs() || result.outlasted_its_test() {
                result.undo_correction();
            }
            if result.pentanomial.is_none() {
                result.allow_for_colours(self.duel.as_white);
            }
            summary.head_to_head = Some(result);
        } else if let Some(baseline) = &self.baseline {
            for (&player, duel) in &mut self.against_baseline {
                let name = names[player];
                summary.warnings.extend(duel.settle_pairs().map(|text| format!("{name}: {text}")));
                summary.pairings.push(pairing_of(duel, [name, baseline], runs));
            }
        }
        let anchor =
            if self.baseline.is_some() { shared } else { None }.unwrap_or(anchors[0].player);
        summary.baseline.clone_from(&self.baseline);
        let engines = names.iter().map(|name| self.players.participant(name));
        if let Some(engines) = &engines.collect::<Option<Vec<_>>>() {
            summary.add_curve(&Field {
                names: &names,
                engines,
                crosstable: &self.crosstable,
                anchor,
            });
        }
        Ok(summary)
    }
}

/// If all the games are from one of the `runs`, they keep the test that they had there.
fn pairing_of(duel: &Duel, engines: [&str; 2], runs: &[Summary]) -> PairingSummary {
    let mut result = duel.head_to_head.summary(engines, None);
    let is_whole = |own: &&PairingSummary| {
        (&own.engines, own.games, own.pentanomial)
            == (&result.engines, result.games, result.pentanomial)
    };
    result.sprt = runs.iter().flat_map(Summary::matches).find(is_whole).and_then(|own| own.sprt);
    if result.pentanomial.is_none() {
        result.allow_for_colours(duel.as_white);
    }
    result
}
