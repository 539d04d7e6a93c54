//! The game loop. Nothing runs on an engine's clock but one write and the reading of its answer.

use std::time::{Duration, Instant};

use shakmaty::uci::UciMove;
use shakmaty::{ByColor, Color, Move, Position};

use super::recorder::GameRecorder;
use super::{Player, Rules};
use crate::chess::{Clock, Ending, GameRecord, Limits, LiveGame, Opening, Reason, Referee};
use crate::engine::{Engine, Fault, Reply};
use crate::seed::SeededRng;
use crate::text::excerpt;
use crate::uci::{Clocks, Go};

/// A deadline that is noticed this late means that flagfall itself was paused, as by Ctrl+Z.
const OWN_PAUSE: Duration = Duration::from_secs(1);

/// A game that has ended, and whether it may count.
pub struct Played {
    pub record: GameRecord,
    /// It was lost on time while this program was not running, so it says nothing of the engine.
    pub is_void: bool,
}

struct Side<'a> {
    player: &'a Player,
    engine: &'a mut Engine,
    /// The reply that it is pondering on.
    expected: Option<UciMove>,
    /// Its last `bestmove`, as it wrote it.
    previous: String,
}

struct Forfeit {
    reason: Reason,
    detail: String,
    /// flagfall itself was paused, so the engine is not to blame.
    is_void: bool,
    overrun: Option<Duration>,
}

/// Both engines must be ready for a new game. `rng` draws the moves of their own books.
pub async fn play(
    seats: ByColor<(&Player, &mut Engine)>,
    opening: &Opening,
    rules: &Rules,
    mut rng: SeededRng,
) -> anyhow::Result<Played> {
    let mut game = LiveGame::new(opening, rules.variant)?;
    let mut sides = seats.map(|(player, engine)| {
        engine.set_scores(rules.rulebook.scores);
        Side { player, engine, expected: None, previous: String::new() }
    });
    let mut clocks = ByColor::new_with(|side| {
        sides[side].player.limits.tc.map(|tc| Clock::new(tc, &rules.rulebook))
    });
    let mut referee = Referee::new(rules.adjudication, rules.rulebook, game.plies());
    let mut recorder = GameRecorder::new(rules);

    let (ending, is_void) = loop {
        let turn = game.position().turn();
        let (mover, waiter) = match turn {
            Color::White => (&mut sides.white, &mut sides.black),
            Color::Black => (&mut sides.black, &mut sides.white),
        };
        let Player { limits, game_options, .. } = *mover.player;
        let deadline = Deadline::new(mover.player, clocks[turn], rules);
        let (spent, score, hint) = if let Some(legal) = mover.player.book_move(&game, &mut rng) {
            recorder.book_move(game.play(legal));
            (Duration::ZERO, None, None)
        } else {
            let go = go_for(turn, limits, &clocks);
            let searched = tokio::select! {
                biased;
                searched = mover.think(&game, recorder.last_move(), &go, deadline) => searched,
                never = waiter.engine.idle() => match never {},
            };
            mover.engine.write_out_log();
            let (legal, reply) = match searched {
                Ok(answer) => answer,
                Err(forfeit) => break forfeit.conclusion(&game, rules),
            };
            recorder.check(&game, mover.engine, &reply);
            let is_flipped = game_options.white_scores && turn.is_black();
            let mut info = mover.engine.info();
            info.score = info.score.map(|score| if is_flipped { score.negated() } else { score });
            let ponders = game_options.ponder;
            recorder.searched_move(game.play(legal), mover.engine, &reply, info, ponders);
            let (spent, hint) = (reply.elapsed(), reply.best.ponder);
            mover.previous = reply.best.played;
            (spent, info.score, hint)
        };

        if let Some(clock) = &mut clocks[turn] {
            clock.charge(spent);
        }
        if let (Some(clock), Some(other)) = (clocks[turn], &mut clocks[!turn]) {
            other.wait(&clock, spent);
        }
        if let Some(ending) = rules.judge(&game, &mut referee, score, game_options) {
            break (ending, false);
        }
        if game_options.ponder {
            let go = Go { ponder: true, ..go_for(turn, limits, &clocks) };
            mover.ponder(&game, hint, &go, deadline.allowance).await;
        }
    };
    Ok(Played { record: recorder.finish(opening.clone(), ending), is_void })
}

fn go_for(turn: Color, limits: Limits, clocks: &ByColor<Option<Clock>>) -> Go {
    let clocks = clocks[turn].map(|own| {
        // Engines expect both times, so an opponent without a clock is given the mover's.
        let both = clocks.map(|clock| clock.unwrap_or(own));
        Clocks {
            left: both.map(|clock| clock.left()),
            increment: both.map(|clock| clock.increment()),
            moves_to_go: own.moves_to_go(),
        }
    });
    let Limits { movetime, nodes, depth, .. } = limits;
    Go { ponder: false, clocks, movetime, nodes, depth }
}

/// How long a move may take, and which forfeit it is if it takes longer.
#[derive(Clone, Copy)]
struct Deadline {
    allowance: Duration,
    /// The engine's own time, without the margin. `None` for a search that only the watchdog limits.
    time: Option<Duration>,
    /// How much longer a late move is awaited, to tell a stall from a loss on time.
    stall_after: Option<Duration>,
}

impl Deadline {
    fn new(player: &Player, clock: Option<Clock>, rules: &Rules) -> Self {
        let margin = player.game_options.time_margin.map(|time| time.0).or(rules.time_margin);
        let allowance = match (clock, player.limits.movetime) {
            (Some(clock), _) => clock.allowance(margin.unwrap_or_default()),
            // An engine stops *at* the movetime, so it always answers a little after it.
            (None, Some(time)) => time + margin.unwrap_or(time + rules.movetime_grace),
            (None, None) => rules.watchdog,
        };
        let time = clock.map(|clock| clock.left()).or(player.limits.movetime);
        Self { allowance, time, stall_after: rules.stall_after }
    }

    fn forfeit(self, fault: Fault, started: Instant) -> Forfeit {
        match fault {
            Fault::Timeout => Forfeit {
                reason: if self.time.is_some() { Reason::TimeForfeit } else { Reason::Stall },
                detail: format!("no move within {} ms", self.allowance.as_millis()),
                is_void: started.elapsed() > self.allowance + OWN_PAUSE,
                overrun: self.time.map(|time| started.elapsed().saturating_sub(time)),
            },
            fault => Forfeit::new(Reason::Crash, fault.to_string()),
        }
    }
}

impl Forfeit {
    fn new(reason: Reason, detail: String) -> Self {
        Self { reason, detail, is_void: false, overrun: None }
    }

    /// How the game ends, and whether it is void.
    fn conclusion(self, game: &LiveGame, rules: &Rules) -> (Ending, bool) {
        let draws = rules.rulebook.forfeit_draws;
        let ending = Ending::forfeit(game.position(), self.reason, self.detail, draws);
        let overrun_ms = self.overrun.map(|time| time.as_millis() as u64);
        (Ending { overrun_ms, ..ending }, self.is_void)
    }
}

impl Side<'_> {
    async fn think(
        &mut self,
        game: &LiveGame,
        last_move: Option<UciMove>,
        go: &Go,
        deadline: Deadline,
    ) -> Result<(Move, Reply), Forfeit> {
        let allowance = deadline.allowance;
        let asked = Instant::now();
        let started = async {
            if self.engine.is_pondering() && self.expected == last_move {
                return self.engine.ponderhit(allowance).await;
            }
            self.engine.stop_pondering(allowance.max(OWN_PAUSE)).await?;
            self.engine.go(game.command(), go, allowance).await
        };
        // A slow answer to `stop` or `isready` is the engine's own, however long it took.
        let started = started
            .await
            .map_err(|fault| Forfeit { is_void: false, ..deadline.forfeit(fault, asked) })?;

        let illegal = |played: &str| {
            let detail = if played.is_empty() {
                "(none)".into()
            } else {
                excerpt(played).chars().take(40).collect()
            };
            Forfeit::new(Reason::IllegalMove, detail)
        };
        let mut repeated = false;
        loop {
            let reply = match self.engine.reply(started, allowance).await {
                Ok(reply) if reply.elapsed() <= allowance => reply,
                Ok(_) | Err(Fault::Timeout) if repeated => return Err(illegal(&self.previous)),
                Ok(_) => return Err(deadline.forfeit(Fault::Timeout, started)),
                Err(fault) => return Err(self.unanswered(fault, started, deadline).await),
            };
            let played = &reply.best.played;
            match played.to_ascii_lowercase().parse().ok().and_then(|written| game.legal(written)) {
                Some(legal) => return Ok((legal, reply)),
                // The engine repeated its last `bestmove` as our `go` left. Its answer is yet to come.
                None if !repeated && !played.is_empty() && *played == self.previous => {
                    self.engine.caught_stuttering();
                    repeated = true;
                }
                None => return Err(illegal(played)),
            }
        }
    }

    /// The forfeit for a search that gave no move in time.
    async fn unanswered(&mut self, fault: Fault, started: Instant, deadline: Deadline) -> Forfeit {
        let forfeit = deadline.forfeit(fault, started);
        let (Reason::TimeForfeit, false, Some(wait)) =
            (forfeit.reason, forfeit.is_void, deadline.stall_after)
        else {
            return forfeit;
        };
        match self.engine.reply(Instant::now(), wait).await {
            Ok(_) => forfeit,
            Err(Fault::Timeout) => {
                Forfeit::new(Reason::Stall, format!("no move {wait:?} after its time was up"))
            }
            Err(fault) => Forfeit::new(Reason::Crash, fault.to_string()),
        }
    }

    /// If this fails, the engine is dead, and that shows at its turn.
    async fn ponder(
        &mut self,
        game: &LiveGame,
        hint: Option<UciMove>,
        go: &Go,
        allowance: Duration,
    ) {
        let Some(legal) = hint.and_then(|written| game.legal(written)) else { return };
        let mut imagined = game.clone();
        self.expected = Some(imagined.play(legal));
        if imagined.ending().is_none() {
            let _ = self.engine.go(imagined.command(), go, allowance).await;
        }
    }
}
