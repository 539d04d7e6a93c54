//! The built-in engine's side of UCI.

use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use shakmaty::uci::UciMove;
use shakmaty::{Chess, Position};

use super::eval::Evaluator;
use super::search::{Budget, Game, Searcher, Signals, hash};
use crate::chess::Variant;
use crate::text::regex;

const HANDSHAKE: &str = concat!(
    "id name flagfall sparring ",
    env!("CARGO_PKG_VERSION"),
    "
id author the flagfall developers
option name Backend type combo default bitboard var bitboard var mailbox
option name BackendOptions type string default <empty>
option name Hash type spin default 2 min 1 max 1024
option name Ponder type check default false
option name UCI_Chess960 type check default false
uciok"
);

const BENCH_DEPTH: u32 = 5;
const BENCH_POSITIONS: usize = 12;

/// A failed write is ignored: the other end has gone, so the input is about to end too.
fn say(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}

/// Obeys `command` if there is one, and else standard input.
pub fn serve(command: &[String]) {
    let mut engine = BuiltinEngine::default();
    if command.is_empty() {
        let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
        for line in lines.map(|line| String::from_utf8_lossy(&line).trim().to_owned()) {
            if line == "quit" {
                return;
            }
            engine.obey(&line);
        }
    } else {
        engine.obey(&command.join(" "));
    }
    // Input that ends after `go depth 9` still wants its answer.
    if !engine.signals.open_ended.load(Relaxed) {
        engine.wait();
    }
}

#[derive(Default)]
struct BuiltinEngine {
    backend: String,
    backend_opts: String,
    hash_mb: Option<usize>,
    game: Game,
    searcher: Option<Searcher>,
    thinking: Option<JoinHandle<Searcher>>,
    signals: Arc<Signals>,
}

impl BuiltinEngine {
    fn obey(&mut self, line: &str) {
        let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let obeyed = match command {
            "setoption" => self.set_option(rest),
            "ucinewgame" => self.fresh_searcher().map(|searcher| self.searcher = Some(searcher)),
            "position" => self.set_position(rest),
            "go" => self.go(rest),
            "bench" => self.bench(rest.trim().parse().unwrap_or(BENCH_DEPTH)),
            other => {
                match other {
                    "uci" => say(HANDSHAKE),
                    "isready" => say("readyok"),
                    "stop" => self.signals.stop.store(true, Relaxed),
                    "ponderhit" => self.signals.open_ended.store(false, Relaxed),
                    _ => {}
                }
                if let Some(search) = &self.thinking {
                    search.thread().unpark();
                }
                Ok(())
            }
        };
        if let Err(message) = obeyed {
            say(&format!("error {message}"));
        }
    }

    fn wait(&mut self) {
        if let Some(search) = self.thinking.take() {
            if self.signals.open_ended.load(Relaxed) {
                self.signals.stop.store(true, Relaxed);
                search.thread().unpark();
            }
            self.searcher = search.join().ok();
        }
    }

    fn fresh_searcher(&mut self) -> Result<Searcher> {
        self.wait();
        let evaluator = Evaluator::new(&self.backend, &self.backend_opts)?;
        Ok(Searcher::new(evaluator, self.hash_mb.unwrap_or(2)))
    }

    fn set_option(&mut self, rest: &str) -> Result<()> {
        let found = regex!(r"^\s*name\s+(\S+)\s+value\s*(.*)")
            .captures(rest)
            .context("expected: name N value V")?;
        let (_, [name, value]) = found.extract();
        match name.to_lowercase().as_str() {
            "backend" => value.clone_into(&mut self.backend),
            "backendoptions" => self.backend_opts = value.replace("<empty>", ""),
            "hash" => self.hash_mb = value.parse().ok().map(|mb: usize| mb.clamp(1, 1024)),
            "uci_chess960" => {
                self.game.variant =
                    if value == "true" { Variant::Chess960 } else { Variant::Standard }
            }
            "ponder" => {}
            _ => bail!("there is no option {name}"),
        }
        self.wait();
        self.searcher = None;
        Ok(())
    }

    fn set_position(&mut self, rest: &str) -> Result<()> {
        let (start, moves) = rest.split_once("moves").unwrap_or((rest, ""));
        let mut position = match start.trim().strip_prefix("fen") {
            Some(fen) => self.game.variant.position(fen.trim())?,
            None => Chess::new(),
        };
        self.game.earlier.clear();
        for word in moves.split_whitespace() {
            let legal =
                word.parse::<UciMove>().ok().and_then(|written| written.to_move(&position).ok());
            self.game.earlier.push(hash(&position));
            position.play_unchecked(legal.with_context(|| format!("{word} is illegal"))?);
        }
        self.game.position = position;
        Ok(())
    }

    fn go(&mut self, rest: &str) -> Result<()> {
        self.wait();
        let mut searcher = self.searcher.take().map_or_else(|| self.fresh_searcher(), Ok)?;
        let number = |key: &str| {
            rest.split_whitespace().skip_while(|&word| word != key).nth(1)?.parse::<i64>().ok()
        };
        let time =
            |key: &str| number(key).map(|ms| Duration::from_millis(ms.clamp(0, 1 << 40) as u64));
        let (left, increment) =
            self.game.position.turn().fold_wb(("wtime", "winc"), ("btime", "binc"));
        let share = time(left).map(|left| {
            let moves = number("movestogo").unwrap_or(30).clamp(1, 30) as u32;
            (left / (moves + 1) + time(increment).unwrap_or_default() * 3 / 4).min(left / 3)
        });
        let budget = Budget {
            time: share.into_iter().chain(time("movetime")).min(),
            nodes: number("nodes").map(i64::unsigned_abs),
            depth: number("depth").map(|depth| depth.clamp(1, 99) as u32),
        };
        self.signals = Arc::default();
        self.signals
            .open_ended
            .store(rest.contains("ponder") || rest.contains("infinite"), Relaxed);
        let (game, signals) = (self.game.clone(), Arc::clone(&self.signals));
        self.thinking = Some(thread::spawn(move || {
            let best = searcher.think(&game, budget, &signals, say);
            while signals.open_ended.load(Relaxed) && !signals.stop.load(Relaxed) {
                thread::park();
            }
            say(&best);
            searcher
        }));
        Ok(())
    }

    fn bench(&mut self, depth: u32) -> Result<()> {
        let (mut nodes, mut time) = (0, Duration::ZERO);
        let budget = Budget { depth: Some(depth), ..Budget::default() };
        for fen in include_str!("../../../books/bench.epd").lines().take(BENCH_POSITIONS) {
            let game = Game { position: Variant::Standard.position(fen)?, ..Game::default() };
            let (mut searcher, started) = (self.fresh_searcher()?, Instant::now());
            searcher.think(&game, budget, &Arc::default(), |_| ());
            time += started.elapsed();
            nodes += searcher.nodes;
        }
        let (ms, nps) = (time.as_millis(), nodes as f64 / time.as_secs_f64());
        say(&format!(
            "Total time (ms) : {ms}\nNodes searched  : {nodes}\nNodes/second    : {nps:.0}"
        ));
        Ok(())
    }
}
