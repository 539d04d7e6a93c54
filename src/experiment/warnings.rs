//! Settings that are accepted, but will not do what their author may expect.

use super::Experiment;

impl Experiment {
    /// What can be told from the file alone. `is_local` is false on a cluster.
    pub fn warnings(&self, is_local: bool) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.tune.is_some() && self.config.engine.len() > 1 {
            warnings.push("A tune varies the first engine, and the others play no part; `bench` and `match` compare them.".into());
        }
        let (Some(plan), Some(table)) = (&self.games, &self.config.games) else {
            for engine in self.engines.iter().filter(|engine| !engine.limits.is_empty()) {
                warnings.push(format!(
                    "{}: its own limits are for games; a bench gives every engine the same work.",
                    engine.spec.name
                ));
            }
            return warnings;
        };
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
        if is_local && plan.reference_nps.is_some() {
            warnings.push("`reference_nps` scales the clocks of a cluster's workers, and has no effect on one machine.".into());
        }
        warnings
    }
}
