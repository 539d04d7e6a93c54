//! A configuration that answers probes, and remembers its answers.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use shakmaty::uci::UciMove;

use super::probes::{Children, Probe, Search};
use crate::engine::lc0::MoveStats;
use crate::engine::{Engine, Fault, Kind, Launch, SetupError};

/// What a figure is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity {
    Policy,
    Value,
    Draw,
    MovesLeft,
    Nodes,
}

/// Which of a probe's searches, which of its root's moves or else the root, and which figure.
pub type Key = (usize, Option<String>, Quantity);

/// All that a configuration said to one probe.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub figures: BTreeMap<Key, f64>,
    /// For an engine other than Lc0.
    pub best_move: Option<String>,
}

pub struct Witness {
    pub launch: Launch,
    /// Loaded when it is first needed.
    engine: Option<Engine>,
    answers: HashMap<usize, Result<Answer, Fault>>,
}

impl Witness {
    pub fn new(launch: Launch) -> Self {
        Self { launch, engine: None, answers: HashMap::new() }
    }

    pub fn name(&self) -> &str {
        &self.launch.spec.name
    }

    pub async fn load(&mut self) -> Result<&mut Engine, SetupError> {
        match &mut self.engine {
            Some(engine) => Ok(engine),
            none => Ok(none.insert(Engine::start(&self.launch, None).await?)),
        }
    }

    /// Its answer to the probe of this number. The inner error is how it broke down instead.
    pub async fn ask(
        &mut self,
        number: usize,
        probe: &Probe,
        allowance: Duration,
    ) -> Result<Result<Answer, Fault>, SetupError> {
        if !self.answers.contains_key(&number) {
            let is_lc0 = self.launch.kind == Kind::Lc0;
            let answer = answer(self.load().await?, probe, is_lc0, allowance).await;
            if let Some(engine) = self.engine.take_if(|_| answer.is_err()) {
                engine.abandon().await;
            }
            self.answers.insert(number, answer);
        }
        Ok(self.answers[&number].clone())
    }

    /// Frees its card. It still knows its answers.
    pub async fn unload(&mut self) {
        if let Some(engine) = self.engine.take() {
            engine.quit().await;
        }
    }
}

async fn answer(
    engine: &mut Engine,
    probe: &Probe,
    is_lc0: bool,
    allowance: Duration,
) -> Result<Answer, Fault> {
    engine.new_game().await?;
    let mut answer = Answer::default();
    for (index, Search { game, go, children }) in probe.searches.iter().enumerate() {
        let reply = engine.search_by(game.command(), go, allowance).await?;
        if !is_lc0 {
            answer.figures.extend(
                engine.info().nodes.map(|nodes| ((index, None, Quantity::Nodes), nodes as f64)),
            );
            answer.best_move = Some(reply.best.played);
            continue;
        }
        for stats in engine
            .search_lines()
            .filter_map(|line| MoveStats::parse(&String::from_utf8_lossy(line)))
        {
            let legal = stats.played.as_ref().and_then(|written| game.legal(written.parse().ok()?));
            // Versions differ in how they write castling.
            let played =
                legal.map(|legal| UciMove::from_standard(legal).to_string()).or(stats.played);
            let is_read = match children {
                _ if played.is_none() => true,
                Children::All => true,
                Children::Quiet => legal.is_some_and(|legal| !legal.is_capture()),
                Children::None => false,
            };
            for (quantity, figure) in [
                (Quantity::Policy, stats.policy),
                (Quantity::Value, stats.value),
                (Quantity::Draw, stats.draw),
                (Quantity::MovesLeft, stats.moves_left),
            ] {
                if let Some(figure) = figure
                    && (is_read || quantity == Quantity::Policy)
                {
                    answer.figures.insert((index, played.clone(), quantity), figure);
                }
            }
        }
    }
    Ok(answer)
}
