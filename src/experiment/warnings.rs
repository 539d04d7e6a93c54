//! Settings that are accepted, but will not do what their author may expect.

use super::{EngineConfig, Experiment, GamesPlan, GamesTable, Method, Participant, Tournament};
use crate::chess::Variant;

impl Experiment {
    /// The warnings that follow from the file alone. `is_local` is false on a cluster.
    pub fn warnings(&self, is_local: bool) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.tune.is_some() && self.config.engine.len() > 1 {
            warnings.push("A tune varies the first engine, and the others play no part; `bench` and `match` compare them.".into());
        }
        if self.tune.is_some() && self.config.baseline.is_some() && self.config.engine.len() == 1 {
            warnings.push(
                "`baseline` has no effect in a tune, whose baseline is the untuned engine.".into(),
            );
        }
        if self.config.test.is_some() {
            warnings.push("[test] has no effect here, since only `flagfall test` reads it.".into());
        }
        for engine in &self.config.engine {
            let named = |text| format!("{}: {text}", engine.written_name());
            warnings.extend(self.engine_warnings(engine).into_iter().map(named));
        }
        if let Some(table) = &self.config.bench {
            warnings.extend(no_effect([
                (
                    "peak_tflops",
                    table.peak_tflops.is_some() && table.method != Some(Method::Backendbench),
                    "only backendbench counts operations",
                ),
                (
                    "timeout",
                    table.timeout.is_some() && table.method == Some(Method::Uci),
                    "it limits an engine's own bench, which the `uci` method does not run",
                ),
            ]));
        }
        let is_capped =
            |engine: &Participant| engine.limits.depth.is_some() && engine.limits.is_timed();
        if self.worth.is_some() && self.engines.iter().any(is_capped) {
            let text = "The games' `depth` keeps the side with more time from using it, so speed will seem to be worth less. The bench's own is `depth` in [bench].";
            warnings.push(text.into());
        }
        if let (Some(plan), Some(table)) = (&self.games, &self.config.games) {
            warnings.extend(self.games_warnings(plan, table, is_local));
        }
        warnings
    }

    fn engine_warnings(&self, engine: &EngineConfig) -> Vec<String> {
        if self.games.is_some() {
            let lacks_book = engine.own_book_moves.is_some() && engine.own_book.is_none();
            return no_effect([("own_book_moves", lacks_book, "there is no `own_book`")]).collect();
        }
        let mut warnings = Vec::new();
        if !engine.limits().is_empty() && self.solve.is_none() {
            warnings.push(
                "its own limits are for games; a bench gives every engine the same work.".into(),
            );
        }
        let for_games = [
            ("time_odds", engine.time_odds.is_some()),
            ("time_margin", engine.time_margin.is_some()),
            ("ponder", engine.ponder.is_some()),
            ("restart", engine.restart.is_some()),
            ("own_book", engine.own_book.is_some()),
            ("own_book_moves", engine.own_book_moves.is_some()),
            ("white_scores", engine.white_scores.is_some()),
            ("trust_mates", engine.trust_mates.is_some()),
        ];
        let reason = "it is for games, and this run plays none";
        warnings.extend(no_effect(for_games.map(|(key, is_set)| (key, is_set, reason))));
        warnings
    }

    fn games_warnings(&self, plan: &GamesPlan, table: &GamesTable, is_local: bool) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(games) = table.games
            && plan.max_games.is_some()
            && !games.get().is_multiple_of(plan.encounter())
        {
            warnings.push(format!(
                "Games are played in pairs or encounters, so `games = {games}` is rounded up."
            ));
        }
        if let Some(count) = plan.book.count
            && plan.pairings.len() > 1
        {
            warnings.push(format!("Only {count} of the book's openings are used, so a pairing may play one again, which makes the error bars too narrow."));
        }
        if plan.book.file.is_none()
            && plan.book.name.is_none()
            && plan.book.plies == Some(0)
            && plan.variant == Variant::Standard
            && self.engines.iter().all(|engine| engine.book.is_none())
        {
            warnings.push("There is no opening book, so every game starts from the initial position. Games may then repeat, which makes the error bars too narrow.".into());
        }
        let is_seeded = matches!(plan.tournament, Tournament::Gauntlet | Tournament::Knockout);
        let timed = self.engines.iter().filter(|engine| engine.limits.is_timed()).count();
        // A peer's command line is translated with a `schedule`, and its defaults are spelt out.
        let is_native = table.schedule.is_none();
        warnings.extend(no_effect([
            (
                "reference_nps",
                is_local && plan.reference_nps.is_some() && !plan.rules.scales_local_clocks,
                "it scales the clocks of a cluster's workers, and this run is on one machine",
            ),
            (
                "reference_nps",
                plan.reference_nps.is_some() && timed == 0,
                "no engine has a time limit",
            ),
            (
                "seeds",
                is_native && table.seeds.is_some() && !is_seeded,
                "only a gauntlet or a knockout has seeds",
            ),
            ("cores", table.cores.is_some() && !plan.affinity && is_local, "`affinity` is off"),
            (
                "watchdog",
                is_native && table.watchdog.is_some() && timed == self.engines.len(),
                "every engine has a time limit",
            ),
            (
                "time_margin",
                is_native && table.time_margin.is_some() && timed == 0,
                "no engine has a time limit",
            ),
            (
                "format",
                plan.book.format.is_some() && plan.book.file.is_none(),
                "the book has no `file`",
            ),
        ]));
        warnings
    }
}

/// Takes each key, whether it has no effect, and the reason. Gives a warning for each that has none.
fn no_effect<const N: usize>(keys: [(&str, bool, &str); N]) -> impl Iterator<Item = String> {
    keys.into_iter()
        .filter(|&(_, applies, _)| applies)
        .map(|(key, _, reason)| format!("`{key}` has no effect: {reason}."))
}
