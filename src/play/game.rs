//! The game loop. Nothing runs on an engine's clock but one write and the reading of its answer.

use std::time::{Duration, Instant};

use shakmaty::uci::UciMove;
use shakmaty::{ByColor, Color, Move, Position};

use super::tablebase::Tablebases;
use crate::chess::{
    Adjudication, Clock, Ending, GameRecord, History, Latency, Limits, Opening, PlayedMove, Reason,
    Referee, Variant,
};
use crate::engine::{Engine, Fault, Launch, Reply};
use crate::text::excerpt;
use crate::uci::{Clocks, Go};

/// A deadline that we notice this late means that *we* stood still, as after Ctrl+Z.
const OWN_STALL: Duration = Duration::from_secs(1);

pub struct Rules {
    pub variant: Variant,
    pub adjudication: Adjudication,
    pub tablebases: Option<Tablebases>,
    pub time_margin: Option<Duration>,
    pub watchdog: Duration,
}

/// An engine as it plays.
#[derive(Debug)]
pub struct Player {
    pub launch: Launch,
    pub limits: Limits,
    pub ponder: bool,
    pub restart: bool,
}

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
    is_ours: bool,
}

/// Both engines must be ready for a new game.
pub async fn play(
    seats: ByColor<(&Player, &mut Engine)>,
    opening: &Opening,
    rules: &Rules,
) -> Result<Played, String> {
    let started = jiff::Timestamp::now();
    let mut game = History::new(opening, rules.variant)?;
    let mut sides = seats.map(|(player, engine)| Side {
        player,
        engine,
        expected: None,
        previous: String::new(),
    });
    let mut clocks = ByColor::new_with(|side| sides[side].player.limits.tc.map(Clock::new));
    let mut referee = Referee::new(rules.adjudication);
    let (mut moves, mut latency) = (Vec::<PlayedMove>::new(), Latency::default());
    let mut last_arrival: Option<Instant> = None;

    let (ending, is_void) = loop {
        let turn = game.position().turn();
        let (mover, waiter) = match turn {
            Color::White => (&mut sides.white, &mut sides.black),
            Color::Black => (&mut sides.black, &mut sides.white),
        };
        let go = go_for(turn, mover.player.limits, &clocks);
        let deadline = Deadline::new(mover.player.limits, clocks[turn], rules);
        let thought = tokio::select! {
            biased;
            thought = mover.think(&game, moves.last().map(|last| last.uci), &go, deadline) => thought,
            never = waiter.engine.idle() => match never {},
        };
        let (legal, reply) = match thought {
            Ok(answer) => answer,
            Err(Forfeit { reason, detail, is_ours }) => {
                break (Ending::forfeit(game.position(), reason, detail), is_ours);
            }
        };

        if let Some(arrival) = last_arrival.replace(reply.arrived).filter(|_| !mover.player.ponder)
        {
            latency.record(reply.started.saturating_duration_since(arrival));
        }
        clocks[turn].iter_mut().for_each(|clock| clock.charge(reply.elapsed()));
        let info = mover.engine.info();
        moves.push(PlayedMove {
            uci: game.play(legal),
            time: Duration::from_micros(reply.elapsed().as_micros() as u64),
            score: info.score,
            depth: info.depth,
            seldepth: info.seldepth,
            nodes: info.nodes,
            nps: info.nps,
        });
        let by_tables = || rules.tablebases.as_ref()?.ending(game.position());
        if let Some(ending) =
            game.ending().or_else(by_tables).or_else(|| referee.observe(&game, info.score))
        {
            break (ending, false);
        }
        if mover.player.ponder {
            let go = Go { ponder: true, ..go_for(turn, mover.player.limits, &clocks) };
            mover.ponder(&game, reply.best.ponder, &go, deadline.allowance).await;
        }
        mover.previous = reply.best.played;
    };
    Ok(Played {
        record: GameRecord { started, opening: opening.clone(), moves, ending, latency },
        is_void,
    })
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
    Go {
        ponder: false,
        clocks,
        movetime: limits.movetime,
        nodes: limits.nodes,
        depth: limits.depth,
    }
}

/// How long a move may take, and what it is called if it takes longer.
#[derive(Clone, Copy)]
struct Deadline {
    allowance: Duration,
    reason: Reason,
}

impl Deadline {
    fn new(limits: Limits, clock: Option<Clock>, rules: &Rules) -> Self {
        let allowance = match (clock, limits.movetime) {
            (Some(clock), _) => clock.left() + rules.time_margin.unwrap_or_default(),
            // An engine stops *at* the movetime, so it always answers a little after it.
            (None, Some(time)) => time + rules.time_margin.unwrap_or(time + Duration::from_secs(1)),
            (None, None) => return Self { allowance: rules.watchdog, reason: Reason::Stall },
        };
        Self { allowance, reason: Reason::TimeForfeit }
    }

    fn forfeit(self, fault: Fault, started: Instant) -> Forfeit {
        match fault {
            Fault::Timeout => Forfeit {
                reason: self.reason,
                detail: format!("no move within {} ms", self.allowance.as_millis()),
                is_ours: started.elapsed() > self.allowance + OWN_STALL,
            },
            fault => Forfeit { reason: Reason::Crash, detail: fault.to_string(), is_ours: false },
        }
    }
}

impl Side<'_> {
    async fn think(
        &mut self,
        game: &History,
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
            self.engine.stop_pondering(allowance.max(OWN_STALL)).await?;
            self.engine.go(game.command(), go, allowance).await
        };
        // A slow answer to `stop` or `isready` is the engine's own, however long it took.
        let started = started
            .await
            .map_err(|fault| Forfeit { is_ours: false, ..deadline.forfeit(fault, asked) })?;

        let illegal = |played: &str| {
            let detail = if played.is_empty() {
                "(none)".into()
            } else {
                excerpt(played).chars().take(40).collect()
            };
            Forfeit { reason: Reason::IllegalMove, detail, is_ours: false }
        };
        let mut repeated = false;
        loop {
            let reply = match self.engine.reply(started, allowance).await {
                Ok(reply) if reply.elapsed() <= allowance => reply,
                Ok(_) | Err(Fault::Timeout) if repeated => return Err(illegal(&self.previous)),
                late => return Err(deadline.forfeit(late.err().unwrap_or(Fault::Timeout), started)),
            };
            let played = &reply.best.played;
            match played.to_ascii_lowercase().parse().ok().and_then(|written| game.legal(written)) {
                Some(legal) => return Ok((legal, reply)),
                // Its previous move again is an echo that crossed our `go`; the answer is yet to come.
                None if !repeated && !played.is_empty() && *played == self.previous => {
                    self.engine.caught_stuttering();
                    repeated = true;
                }
                None => return Err(illegal(played)),
            }
        }
    }

    /// If this fails, the engine is dead, and that shows at its turn.
    async fn ponder(
        &mut self,
        game: &History,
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
