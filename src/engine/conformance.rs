//! Whether an engine keeps to the parts of UCI that matches and benchmarks rely on.

use std::time::Duration;

use anyhow::{Result, bail};

use super::complaints::options_not_taken;
use super::{Engine, Fault, Launch, SetupError};
use crate::chess::{Limits, LiveGame, Opening, Variant};
use crate::text::excerpt;
use crate::uci::{Go, Info};

const ALLOWANCE: Duration = Duration::from_secs(5);
const SHORT: Duration = Duration::from_millis(200);

/// The result of one test of an engine's UCI.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    pub check: &'static str,
    /// A match on a clock cannot be trusted without it.
    pub required: bool,
    /// `None` if it passed.
    pub problem: Option<String>,
}

/// Runs every check. After one that fails, the engine is started afresh.
pub async fn examine(launch: &Launch) -> Result<Vec<Finding>, SetupError> {
    let (mut findings, mut running) = (Vec::new(), None);
    if launch.spec.options.iter().next().is_some() {
        let output = Engine::start(launch, None).await?.quit().await;
        let problem = options_not_taken(launch, &output).first().map(|it| format!("it {it}"));
        findings.push(Finding { check: "takes its options", required: true, problem });
    }
    for (check, description, required) in CHECKS {
        let mut engine = match running.take() {
            Some(engine) => engine,
            None => Engine::start(launch, None).await?,
        };
        let problem = check.run(&mut engine).await.err().map(|problem| format!("it {problem}"));
        match problem {
            None => running = Some(engine),
            Some(_) => drop(engine.kill().await),
        }
        findings.push(Finding { check: description, required, problem });
    }
    if let Some(engine) = running {
        engine.quit().await;
    }
    Ok(findings)
}

#[derive(Clone, Copy)]
enum Check {
    Clock,
    Fen,
    Figures,
    Movetime,
    Nodes,
    Stop,
}

/// Each with its description, and whether it is required.
const CHECKS: [(Check, &str, bool); 6] = [
    (Check::Clock, "moves legally and in time on a clock", true),
    (Check::Fen, "reads a FEN and the moves after it", true),
    (Check::Figures, "reports a score and its nodes", false),
    (Check::Movetime, "keeps to `go movetime`", false),
    (Check::Nodes, "keeps to `go nodes`", false),
    (Check::Stop, "answers `isready` and `stop` during a search", false),
];

impl Check {
    async fn run(self, engine: &mut Engine) -> Result<()> {
        engine.new_game().await?;
        let on_a_clock = Go::on_clock(ALLOWANCE / 2, ALLOWANCE / 200);
        match self {
            Check::Clock => play(engine, None, "e2e4", &on_a_clock, ALLOWANCE / 2).await,
            Check::Fen => {
                let fen = Some("4k3/P7/8/8/8/8/6p1/R3K3 w Q - 0 1");
                play(engine, fen, "e1c1 g2g1n a7a8q", &on_a_clock, ALLOWANCE).await
            }
            Check::Figures => {
                play(engine, None, "d2d4", &on_a_clock, ALLOWANCE).await?;
                match engine.info() {
                    Info { score: None, .. } => bail!("gave no score to adjudicate on"),
                    Info { nodes: None, .. } => bail!("gave no node count"),
                    _ => Ok(()),
                }
            }
            Check::Movetime => play(engine, None, "c2c4", &Go::for_time(SHORT), 10 * SHORT).await,
            Check::Nodes => {
                play(engine, None, "g1f3", &Go { nodes: Some(100), ..Go::default() }, ALLOWANCE)
                    .await?;
                match engine.info().nodes {
                    // Many engines look at their limits only every few thousand nodes.
                    Some(nodes) if !(20..10_000).contains(&nodes) => {
                        bail!("searched {nodes} nodes for a limit of 100")
                    }
                    _ => Ok(()),
                }
            }
            Check::Stop => {
                engine.go("position startpos", &Go::for_time(1000 * ALLOWANCE), ALLOWANCE).await?;
                engine.exchange("", ALLOWANCE).await?;
                Ok(engine.stop(ALLOWANCE).await?)
            }
        }
    }
}

async fn play(
    engine: &mut Engine,
    fen: Option<&str>,
    moves: &str,
    go: &Go,
    allowance: Duration,
) -> Result<()> {
    let moves = moves.split(' ').filter_map(|word| word.parse().ok()).collect();
    let opening = Opening { fen: fen.map(str::to_owned), moves };
    let game = LiveGame::new(&opening, Variant::Standard)?;
    let played = engine.search(game.command(), go, allowance).await?.best.played;
    match played.parse().ok().and_then(|written| game.legal(written)) {
        Some(_) => Ok(()),
        None => bail!("played the illegal move `{}`", excerpt(&played)),
    }
}

/// Fails if the engine searches on past a limit of nodes, depth or time, so that without a clock each
/// of its moves would run into the watchdog. Any other trouble is left to show in the run itself.
pub async fn ensure_limits_are_kept(engine: &mut Engine, limits: Limits) -> Result<()> {
    const STEP: Duration = Duration::from_millis(250);
    const PATIENCE: Duration = Duration::from_secs(10);
    if limits.tc.is_some() || limits.is_empty() {
        return Ok(());
    }
    let go = Go {
        nodes: limits.nodes.map(|nodes| nodes.min(100)),
        depth: limits.depth.map(|depth| depth.min(2)),
        movetime: limits.movetime.map(|time| time.min(Duration::from_millis(20))),
        ..Go::default()
    };
    let asked = async {
        engine.new_game().await?;
        engine.go("position startpos", &go, ALLOWANCE).await
    };
    let Ok(started) = asked.await else { return Ok(()) };
    while started.elapsed() < PATIENCE {
        if !matches!(engine.reply(started, started.elapsed() + STEP).await, Err(Fault::Timeout)) {
            return Ok(());
        }
        if engine.info().nodes > Some(200_000) && started.elapsed() > 4 * STEP {
            break;
        }
    }
    let (key, others) = match go {
        Go { movetime: Some(_), .. } => ("movetime", "a `tc`"),
        Go { nodes: Some(_), .. } => ("nodes", "a `tc`, a `movetime`"),
        _ => ("depth", "a `tc`, a `movetime`"),
    };
    bail!(
        "it ignores `go {key}`: after `{go}` it was still searching {:.0} s later. Give it {others} or another limit",
        started.elapsed().as_secs_f64()
    )
}
