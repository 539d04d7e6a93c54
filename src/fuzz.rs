//! Every parser of outside text, fed real samples with seeded damage. None may panic.
//!
//! `FLAGFALL_FUZZ_CASES=5000000 cargo test --lib fuzz` searches for longer.

use proptest::prelude::*;

use crate::book::{epd, polyglot};
use crate::chess::pgn::StrictReader;
use crate::chess::{Clock, LiveGame, TimeControl, Variant};
use crate::engine::BackendOpts;
use crate::engine::bench::output;
use crate::experiment::{Config, EngineConfig, Millis};
use crate::testing::seeded;
use crate::uci::{BestMove, Declared, Info};
use crate::{figure, suite};

const SAMPLES: [&[u8]; 14] = [
    b"r3k2r/1P6/8/3pP3/8/8/8/R3K2R w KQkq d6 bm O-O bxa8=Q+ e5d6; am Ra1-a2; c0 \"O-O=10, b8=N=3\"; id \"STS a.1\";",
    b"a1,4k3/8/8/8/8/8/r7/R3K3 b Q - 0 1,a2b2 e1c1 b2b1 c1b1,1500,80,90,100,fork short,u,",
    b"info depth 7 seldepth 2 multipv 1 score mate -27 upperbound nodes 5476 nps 94413 time 58 pv b1c3",
    b"bestmove e7e8q ponder a2a1n",
    b"option name Style type combo default a var a var b type spin default 1 min -5 max 9",
    b"Total time (ms) : 205\nNodes searched  : 2211\nNodes/second    : 10733\n1,234 nodes 5.5 nps",
    b"Benchmark batch size 2 with inference average time 6.7ms - throughput 1.2e+06 nps.\n 4, 9.4,0.04, 1,",
    b"backend=cuda-fp16,a=-1.5e3,'b c'=\"d\",(gpu=0),x(y=true,(z))",
    b"r3k2r/8/8/3pP3/8/8/8/R3K2R w KQkq d6 99 4294967295 hmvc 3; c0 \"x\";",
    b"[FEN \"4k3/P7/8/8/8/8/8/R3K3 w Q - 0 1\"]\n\n1. a8=Q+ {c} (1. 0-0-0 $1) Ke7!? 2.e1c1 1/2-1/2",
    b"40/1:30.5s+0.03s",
    b"cmd='a b' option.X Y=1 gpus=0,1 backend_opts.a=1 arg=b nodes=1 movetime=1.5s",
    b"seed = 1\n[[engine]]\ncmd = 'a'\nbackend_opts = { a = 1, b = { c = 'd' } }\n[match]\ntc = '1+1'",
    b"\x46\x3b\x96\x18\x16\x91\xfc\x9c\x03\x1c\0\x01\0\0\0\0\x82\x3c\x9b\x50\xfd\x11\x41\x96\x0c\xe3\0\x01\0\0\0\0",
];

const INSERTS: [&str; 12] = [
    "99999999999999999999",
    "4294967295",
    "-2147483648",
    "é",
    "…",
    "\u{feff}",
    "٣",
    "\n",
    " ",
    "\"",
    "(",
    "NaN",
];

fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let insert = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..2),
        "[ -~]".prop_map(String::into_bytes),
        prop::sample::select(&INSERTS[..]).prop_map(Vec::from),
    ];
    let edits = prop::collection::vec((any::<usize>(), 0..4usize, insert), 0..5);
    (prop::sample::select(&SAMPLES[..]), edits).prop_map(|(sample, edits)| {
        let mut bytes = sample.to_vec();
        for (place, cut, insert) in edits {
            let start = place % (bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + cut), insert);
        }
        bytes
    })
}

fn cases() -> u32 {
    std::env::var("FLAGFALL_FUZZ_CASES").ok().and_then(|n| n.parse().ok()).unwrap_or(10_000)
}

proptest! {
    #![proptest_config(seeded(cases()))]

    #[test]
    fn what_a_parser_accepts_is_fit_for_use(bytes in damaged()) {
        let text = String::from_utf8_lossy(&bytes);
        let _ = (Info::parse(&text).and_then(|info| info.score).map(|score| score.to_string()), BestMove::parse(&bytes));
        prop_assert!([figure::count(&text), figure::seconds(&text, Some(1.0))].into_iter().flatten().all(f64::is_finite));
        let _ = (Declared::parse(&text).map(|option| option.accept("7")), text.parse::<EngineConfig>(), Config::parse(&text, ""));

        for sample in [output::summary_block(&text), output::by_convention(&text)].into_iter().flatten() {
            prop_assert!(sample.nps.is_finite() && sample.time_ms.is_finite());
        }
        prop_assert!(text.lines().filter_map(output::batch).all(|batch| batch.nps > 0.0));
        if let Ok(opts) = text.parse::<BackendOpts>() {
            prop_assert_eq!(opts.to_string().parse(), Ok(opts));
        }
        if let Ok(control) = text.parse::<TimeControl>() {
            prop_assert_eq!(control.to_string().parse(), Ok(control));
            prop_assert!(!Clock::new(control, &Default::default()).left().is_zero());
        }
        if let Ok(time) = text.parse::<Millis>() {
            prop_assert_eq!(time.to_string().parse(), Ok(time));
        }
        for variant in [Variant::Standard, Variant::Chess960] {
            let mut openings = polyglot::lines(&bytes[..], variant, None).unwrap_or_default();
            openings.extend(epd::opening(&bytes, variant, true));
            let mut games = StrictReader::new(&bytes[..]);
            while let Ok(Some(game)) = games.next_game() {
                openings.extend(game.opening(variant, usize::MAX));
            }
            openings.extend(suite::problems_in(&text, variant).map(|problem| problem.start));
            prop_assert!(openings.iter().all(|opening| LiveGame::new(opening, variant).is_ok()));
        }
    }
}
