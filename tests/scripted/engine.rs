//! A UCI engine for tests. It answers at once with a legal move that depends only on its seed and
//! the position, and it misbehaves on cue. None of its figures is a measurement.
//!
//! | Argument | Effect |
//! |---|---|
//! | `--seed N`, `--greedy` | Which moves it picks; a greedy engine mates and captures when it can. |
//! | `--greedy-from MS` | Greedy given that `movetime`. So are `Style` Risky and, by chance, `Greed`. |
//! | `--think MS`, `--info N` | A pause before each move, and the number of `info` lines. |
//! | `--fault KIND --at N` | A fault at its Nth move of each game. |
//! | `--start MS`, `--load MS` | A pause before `uciok`, and before the first `bestmove`. |
//! | `--nps N`, `--nodes N`, `bench` | What it claims in searches and in its own bench. |
//! | `--wavers N` | Every other bench claims N fewer nodes a second. |
//! | `--crash-in N`, `--says TEXT` | Crashes in one position of about N; prints this as its bench. |
//! | `--spend N` | On a clock it thinks for an Nth of its time. |
//! | `--depth N`, `--other-from N` | The depth that it claims; a node more from `go depth N` on. |
//! | `--greedy-alone`, `--hash N` | Greedy only with one thread; the default of `Hash`. |
//! | `--refuses NAME` | Says that it has not taken the value of that option. |
//! | `--fault clock-only` | Never answers a `go` that has no clock. |
//! | `--iterates` | Reports a first depth before its last. |
//! | `--args-from FILE` | Reads more arguments from that file. |
//! | `--log FILE` | Appends its process id and each line that it is sent. |
//! | `--lc0 VERSION` | Behaves as the transcripts of that Lc0 show. |
//!
//! [`work`] has those that make it search for real time.

mod lc0;
mod network;
mod work;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::process::{Command, exit};
use std::thread::sleep;
use std::time::Duration;

use shakmaty::fen::Fen;
use shakmaty::uci::UciMove;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{CastlingMode, Chess, EnPassantMode, Move, Position, Role};

/// Long past any test's patience, yet not for ever, should a test leave it behind.
const AGES: Duration = Duration::from_secs(100);

const HANDSHAKE: &str = "id name Scripted 1.0
option name Hash type spin default 16 min 1 max 1024
option name Threads type spin default 1 min 1 max 8
option name Style type combo default Solid var Solid var Risky var Brittle
option name Slowdown type spin default 0 min 0 max 99
option name Greed type spin default 0 min 0 max 100
option name Ponder type check default false
option name UCI_Chess960 type check default false
uciok";

struct Script {
    args: Vec<String>,
    options: HashMap<String, String>,
    position: Chess,
    moves_made: u64,
    movetime: u64,
    /// Of the last `go depth`.
    depth: u64,
    is_on_clock: bool,
    was_cut_off: bool,
    has_promoted_to_bishop: bool,
    /// Of the last `position`.
    plies: usize,
    was_pinged_in_game: bool,
    is_loaded: bool,
    /// The answer that a ponder search is holding back.
    pending: Option<String>,
    /// How long its last search really took, if it did any work.
    took: Option<Duration>,
}

fn say(text: &str) {
    if io::stdout().write_all(format!("{text}\n").as_bytes()).is_err() {
        exit(0);
    }
}

fn main() {
    let mut args: Vec<String> = std::env::args().skip(1).collect();
    if let Some(file) = args.iter().skip_while(|&arg| arg != "--args-from").nth(1) {
        let more = std::fs::read_to_string(file).expect("a file of arguments");
        args.extend(more.split_whitespace().map(String::from));
    }
    let mut script = Script {
        args,
        options: HashMap::new(),
        position: Chess::new(),
        moves_made: 0,
        movetime: 0,
        depth: 0,
        is_on_clock: false,
        was_cut_off: false,
        has_promoted_to_bishop: false,
        plies: 0,
        was_pinged_in_game: false,
        is_loaded: false,
        pending: None,
        took: None,
    };
    if script.has("--linger") {
        return sleep(AGES);
    }
    script.log(&format!("started {}", script.args.join(" ")));
    std::env::var("CUDA_VISIBLE_DEVICES")
        .iter()
        .for_each(|card| script.log(&format!("card {card}")));
    if let Some(version) = script.value("--lc0").map(str::to_owned) {
        return lc0::serve(&mut script, &version);
    }
    if script.has("bench") {
        return if let Some(text) = script.value("--says") {
            say(text)
        } else if script.is("no-bench") {
            say("Unknown command")
        } else {
            script.took = work::search(&script, 1);
            let nps = script.nps() - script.wavering();
            say(&format!("{} nodes {nps} nps", script.nodes()))
        };
    }
    for line in io::stdin().lines().map_while(Result::ok) {
        script.log(&line);
        script.obey(&line);
    }
    script.obey("quit");
}

impl Script {
    fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    fn value(&self, flag: &str) -> Option<&str> {
        self.args.iter().skip_while(|&arg| arg != flag).nth(1).map(String::as_str)
    }

    fn number(&self, flag: &str, default: u64) -> u64 {
        self.value(flag).and_then(|text| text.parse().ok()).unwrap_or(default)
    }

    fn is(&self, fault: &str) -> bool {
        self.value("--fault") == Some(fault)
    }

    fn pause(&self, flag: &str) {
        if self.has(flag) {
            sleep(Duration::from_millis(self.number(flag, 0)));
        }
    }

    fn nps(&self) -> u64 {
        let slowdown: u64 = self.options.get("Slowdown").and_then(|n| n.parse().ok()).unwrap_or(0);
        let measured = self.took.map(|time| (self.nodes() as f64 / time.as_secs_f64()) as u64);
        measured.unwrap_or(self.number("--nps", 100_000)) * (100 - slowdown) / 100
    }

    /// A file in its folder, which comes and goes, tells every other bench from the rest.
    fn wavering(&self) -> u64 {
        if !self.has("--wavers") || std::fs::remove_file("wavered").is_ok() {
            return 0;
        }
        File::create("wavered").map_or(0, |_| self.number("--wavers", 0))
    }

    fn nodes(&self) -> u64 {
        self.number("--nodes", 100_000)
            + u64::from(self.depth >= self.number("--other-from", u64::MAX))
    }

    fn log(&self, line: &str) {
        if let Some(Ok(mut file)) =
            self.value("--log").map(|path| File::options().create(true).append(true).open(path))
        {
            let _ = file.write_all(format!("{} {line}\n", std::process::id()).as_bytes());
        }
    }

    fn castling(&self) -> CastlingMode {
        CastlingMode::from_chess960(
            self.options.get("UCI_Chess960").is_some_and(|value| value == "true"),
        )
    }

    fn obey(&mut self, line: &str) {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        match command {
            "uci" => {
                self.pause("--start");
                let hash = format!("default {}", self.number("--hash", 16));
                let lines = HANDSHAKE.replace("default 16", &hash);
                say(&if self.is("crlf") { lines.replace('\n', "\r\n") + "\r" } else { lines });
            }
            "isready" => {
                self.was_pinged_in_game = self.moves_made > 1;
                say(if self.is("crlf") { "readyok\r" } else { "readyok" });
            }
            "setoption" => {
                if let Some((name, value)) = rest.trim_start_matches("name ").split_once(" value ")
                {
                    if self.value("--refuses") == Some(name) {
                        return say(&format!("info string {name}: invalid value '{value}'"));
                    }
                    self.options.insert(name.into(), value.into());
                }
            }
            "ucinewgame" if self.is("crash-between-games") && self.moves_made > 1 => exit(1),
            "ucinewgame" if self.is("hang-after-depth") && self.depth > 1 => sleep(AGES),
            "ucinewgame" => self.moves_made = 0,
            "position" => {
                self.position = self.read_position(rest).expect("a legal position");
                self.plies = rest.split(' ').skip_while(|&word| word != "moves").skip(1).count();
                self.has_promoted_to_bishop =
                    rest.split(' ').any(|word| word.len() == 5 && word.ends_with('b'));
            }
            "go" if self.is("clock-only") && !rest.starts_with("wtime") => {}
            "go" if rest.starts_with("ponder") => self.pending = Some(self.answer()),
            "go" => self.go(rest),
            "stop" | "ponderhit" => self.pending.take().iter().for_each(|answer| say(answer)),
            "quit" if self.is("ignore-quit") => sleep(AGES),
            "quit" => exit(0),
            _ => {}
        }
    }

    fn read_position(&self, text: &str) -> Option<Chess> {
        let (start, moves) = text.split_once(" moves ").unwrap_or((text, ""));
        let mut position = match start.strip_prefix("fen ") {
            Some(fen) => fen.parse::<Fen>().ok()?.into_position(self.castling()).ok()?,
            None => Chess::new(),
        };
        for word in moves.split_whitespace() {
            let legal = word.parse::<UciMove>().ok()?.to_move(&position).ok()?;
            // Real engines know castling in one notation only.
            (legal.to_uci(self.castling()).to_string() == word)
                .then(|| position.play_unchecked(legal))?;
        }
        Some(position)
    }

    fn choose(&self, position: &Chess) -> Option<Move> {
        let Zobrist64(hash) = position.zobrist_hash(EnPassantMode::Legal);
        let mut moves = position.legal_moves();
        let dice = (hash ^ self.number("--seed", 0).wrapping_mul(0x9e37_79b9_7f4a_7c15)) >> 8;
        let by = dice as usize % moves.len().max(1);
        moves.rotate_left(by);
        let greed = |&played: &Move| {
            let mates = position.clone().play(played).is_ok_and(|next| next.is_checkmate());
            (mates, played.is_castle(), played.capture())
        };
        let chance =
            self.options.get("Greed").and_then(|percent| percent.parse().ok()).unwrap_or(0);
        let is_risky = self.options.get("Style").is_some_and(|style| style == "Risky");
        let has_time = self.movetime >= self.number("--greedy-from", u64::MAX);
        let is_alone = self.options.get("Threads").is_none_or(|threads| threads == "1");
        let is_greedy = self.has("--greedy") || is_alone && self.has("--greedy-alone");
        if is_greedy || is_risky || has_time || (dice >> 20) % 100 < chance {
            moves.into_iter().max_by_key(greed)
        } else {
            moves.first().copied()
        }
    }

    /// The `info` lines and the `bestmove`. The score is the balance of material.
    fn answer(&self) -> String {
        let Some(best) = self.choose(&self.position) else { return "bestmove (none)".into() };
        let mut written = best.to_uci(self.castling());
        let mut lines = String::new();
        if self.has("--iterates") {
            lines += "info depth 1 score cp 0 nodes 20\n";
        }
        match &mut written {
            UciMove::Normal { promotion: Some(role), .. } if self.is("underpromote") => {
                *role = if *role == Role::Rook { Role::Knight } else { Role::Rook };
            }
            _ if self.is("stale-on-clock") && self.is_on_clock => {
                written = self.position.legal_moves()[0].to_uci(self.castling());
            }
            _ => {}
        }
        let worth = |(_, piece): (_, shakmaty::Piece)| {
            [100, 300, 300, 500, 900, 0][piece.role as usize - 1]
                * if piece.color == self.position.turn() { 1 } else { -1 }
        };
        let score: i32 = self.position.board().iter().map(worth).sum();
        let misreads_hash = self.is("misreads-hash") && self.options.contains_key("Hash");
        let is_off = misreads_hash
            || self.is("spoils-hash") && self.was_cut_off
            || self.is("forgets-on-isready") && self.was_pinged_in_game
            || self.is("short-buffer") && self.plies > 500
            || self.is("short-list") && self.position.legal_moves().len() > 200
            || self.is("misjudges-kbnk") && self.is_bishop_and_knight_against_king()
            || self.is("misreads-bishops") && self.has_promoted_to_bishop;
        let (nodes, nps) = (self.nodes() + u64::from(is_off), self.nps());
        let line = format!(
            "info depth {} score cp {score} nodes {nodes} nps {nps} time {} pv {written}\n",
            self.number("--depth", 6),
            1000 * nodes / nps
        );
        let ponder = self
            .options
            .get("Ponder")
            .and_then(|_| self.choose(&self.position.clone().play(best).ok()?));
        let ponder = ponder
            .map(|reply| format!(" ponder {}", reply.to_uci(self.castling())))
            .unwrap_or_default();
        format!(
            "{lines}{}bestmove {written}{ponder}",
            line.repeat(self.number("--info", 1) as usize)
        )
    }

    fn is_bishop_and_knight_against_king(&self) -> bool {
        let board = self.position.board();
        let minors = [board.bishops(), board.knights()].map(|men| (men & board.white()).count());
        board.occupied().count() == 4 && minors == [1, 1]
    }

    fn go(&mut self, limits: &str) {
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.pause("--load");
            if !work::take_seat(self) {
                eprintln!("out of memory");
                exit(1);
            }
        } else if !limits.starts_with("depth 1") {
            self.pause("--think");
            self.took = work::search(self, 16);
        }
        self.moves_made += 1;
        let first = |word| limits.strip_prefix(word)?.split(' ').next()?.parse().ok();
        (self.movetime, self.depth) =
            (first("movetime ").unwrap_or(0), first("depth ").unwrap_or(0));
        self.is_on_clock = limits.starts_with("wtime");
        if self.has("--spend") {
            let is_black = self.position.turn().is_black() && !self.is("white-clock");
            let mut words = limits.split(' ');
            let clock = words.nth(if is_black { 3 } else { 1 }).and_then(|ms| ms.parse().ok());
            sleep(Duration::from_millis(clock.unwrap_or(0u64) / self.number("--spend", 1)));
        }
        if self.is("stops-late") && limits.contains("movetime") {
            sleep(Duration::from_millis(80));
        }
        if self.is("keeps-no-reserve") && limits.contains("movestogo 1") {
            sleep(Duration::from_millis(200));
        }
        if self.is("leaks") {
            std::hint::black_box(vec![1u8; 256 << 10].leak());
        }
        let answer = self.answer();
        let Zobrist64(hash) = self.position.zobrist_hash(EnPassantMode::Legal);
        self.was_cut_off |= limits.starts_with("nodes 20000");
        let is_guard_game = limits.ends_with("binc 5");
        if self.is("lingers") && self.is_on_clock && !is_guard_game && hash % 16 == 0 {
            sleep(Duration::from_millis(150));
        }
        if self.moves_made > 1 && hash % self.number("--crash-in", u64::MAX) == 0 {
            exit(3);
        }
        if self.is("ignore-nodes") && limits.starts_with("nodes") {
            say("info depth 20 nodes 9000000");
            self.pending = Some(answer);
        } else if self.is("last-bound") {
            say(&answer.replace("bestmove", "info depth 7 score cp -900 upperbound\nbestmove"));
        } else if self.is("crlf") {
            say(&(answer.replace('\n', "\r\n") + "\r"));
        } else if self.moves_made != self.number("--at", 3) || self.misbehave(&answer) {
            say(&answer);
        }
    }

    /// Returns whether the move is still to be made.
    fn misbehave(&self, answer: &str) -> bool {
        let is_brittle = self.options.get("Style").is_some_and(|style| style == "Brittle");
        let has_threads = self.options.get("Threads").is_some_and(|threads| threads != "1");
        let is_brittle = is_brittle || has_threads && self.is("crash-with-threads");
        let fault = if is_brittle { "crash" } else { self.value("--fault").unwrap_or_default() };
        let endlessly = |bytes: &[u8], gap: Duration| {
            let began = std::time::Instant::now();
            while began.elapsed() < AGES && io::stdout().write_all(bytes).is_ok() {
                sleep(gap);
            }
        };
        if fault.starts_with("fork") {
            self.fork(fault == "fork-away");
        }
        match fault {
            "crash" | "fork-crash" => {
                eprintln!("last words");
                exit(3)
            }
            "hang" | "fork-hang" | "fork-away" => sleep(AGES),
            "illegal" => say("bestmove a1h7"),
            "empty" => say("bestmove"),
            "garbage" => say("bestmove }\"[x]{"),
            "info-drip" => endlessly(b"info depth 1\n", Duration::from_millis(20)),
            "info-flood" => {
                endlessly(&b"info depth 1 score cp 0 nodes 1\n".repeat(2000), Duration::ZERO)
            }
            "long-line" => endlessly(&[b'x'; 1 << 16], Duration::ZERO),
            "two-bestmoves" => say(&format!("{answer}\n{answer}")),
            "late-bestmove" => {
                say(answer);
                sleep(Duration::from_millis(50));
                say(answer);
            }
            "deaf" => {
                say(answer);
                sleep(AGES);
            }
            #[cfg(unix)]
            "close-stdout" => {
                use std::os::unix::process::CommandExt;
                let _ = Command::new("sh").args(["-c", "exec sleep 100 >&-"]).exec();
            }
            "stderr-flood" => {
                return (0..1024).all(|_| io::stderr().write_all(&[b'e'; 1 << 16]).is_ok());
            }
            "non-utf8" => return io::stdout().write_all(b"info string \xff\xfe\x00\n").is_ok(),
            _ => return true,
        }
        false
    }

    /// Starts a child that inherits the pipes and stays.
    fn fork(&self, leaves_group: bool) {
        let mut command = Command::new(std::env::current_exe().expect("its own path"));
        #[cfg(unix)]
        if leaves_group {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        if let Ok(child) = command.arg("--linger").spawn() {
            self.log(&format!("forked {} {leaves_group}", child.id()));
        }
    }
}
