//! How narrow an interval each way of comparing speeds gives in the same time. Linux only.
//!
//! `cargo bench --bench precision -- [SECONDS] [load]` compares two copies of the Stockfish on
//! `PATH`, for SECONDS by each way. With `LC0` and `LC0_NET` set it does the same for that Lc0, which
//! should run on the CPU. `load` adds a busy thread that comes and goes.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// Two copies of one engine.
struct Twins {
    programs: [PathBuf; 2],
    /// Keys of `[each]`, for flagfall.
    keys: String,
    /// The arguments of its own bench, for the other ways.
    bench: Vec<String>,
}

/// What one way made of its time.
struct Outcome {
    rounds: usize,
    /// The speed-up and its 95% interval, as fractions. The true one is zero.
    speedup: f64,
    interval: Option<[f64; 2]>,
    /// The standard deviation of one round's log ratio.
    noise: f64,
}

impl Twins {
    fn new(program: &Path, folder: &Path, keys: String, bench: &str) -> Self {
        let name = program.file_name().unwrap().to_str().unwrap();
        let programs = ["a", "b"].map(|copy| folder.join(format!("{name}-{copy}")));
        for copy in &programs {
            fs::copy(program, copy).unwrap();
        }
        Self { programs, keys, bench: bench.split('|').map(String::from).collect() }
    }

    /// With a precision that it cannot reach, flagfall uses all of its time. Its warm-up comes on top.
    fn by_flagfall(&self, turns: &str, time: Duration) -> (String, Outcome) {
        let (folder, [a, b]) = (tempfile::tempdir().unwrap(), &self.programs);
        let file = format!(
            "agreement.enabled = false\n[each]\n{}\n[[engine]]\ncmd = {a:?}\n[[engine]]\ncmd = {b:?}\n\
             [bench]\nturns = '{turns}'\nprecision = 1e-6\nmax_time = {}",
            self.keys,
            time.as_secs()
        );
        fs::write(folder.path().join("x.toml"), file).unwrap();
        let mut flagfall = Command::new(env!("CARGO_BIN_EXE_flagfall"));
        let ran = flagfall
            .args(["bench", "x.toml", "--out", "out", "--json"])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        let bench = &serde_json::from_slice::<Value>(&ran.stdout).unwrap()["bench"];
        let journal = fs::read_to_string(folder.path().join("out/journal.jsonl")).unwrap();
        let log_ratio = |line: &str| {
            let mut event: Value = serde_json::from_str(line).unwrap();
            let samples = event.get_mut("bench_round")?["samples"].as_array_mut()?;
            samples.sort_by_key(|sample| sample["engine"].as_u64());
            Some((samples[0]["nps"].as_f64()? / samples[1]["nps"].as_f64()?).ln())
        };
        let rounds: Vec<f64> = journal.lines().filter_map(log_ratio).collect();
        let outcome = Outcome {
            rounds: rounds.len(),
            speedup: bench["engines"][0]["speedup"].as_f64().unwrap(),
            interval: serde_json::from_value(bench["engines"][0]["speedup_ci"].clone()).unwrap(),
            noise: rounds.std_dev(),
        };
        (bench["turns"].as_str().unwrap().into(), outcome)
    }

    fn own_nps(&self, program: &Path) -> f64 {
        let ran = Command::new(program).args(&self.bench).output().unwrap();
        let text = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
        let line = text.lines().rfind(|line| line.starts_with("Nodes/second")).expect(&text);
        line.rsplit(' ').next().unwrap().parse().unwrap()
    }

    /// Both benches at once, each on a core of its own, as pyshbench runs them.
    fn on_two_cores(&self, time: Duration) -> Outcome {
        let (began, mut rounds) = (Instant::now(), Vec::new());
        while began.elapsed() < time || rounds.len() < 2 {
            let [a, b] = thread::scope(|scope| {
                let runs = self.programs.each_ref().map(|it| scope.spawn(|| self.own_nps(it)));
                runs.map(|run| run.join().unwrap())
            });
            rounds.push((a / b).ln());
        }
        Outcome::by_t(rounds.len(), (&rounds).mean(), (&rounds).std_dev())
    }

    /// hyperfine runs one program many times and then the other, and times the whole process.
    fn by_hyperfine(&self, time: Duration) -> Outcome {
        let began = Instant::now();
        self.own_nps(&self.programs[0]);
        let runs = (time.div_duration_f64(2 * began.elapsed()) as usize).max(2);
        let json = tempfile::NamedTempFile::new().unwrap();
        let commands =
            self.programs.each_ref().map(|it| format!("{it:?} '{}'", self.bench.join("' '")));
        let mut hyperfine = Command::new("hyperfine");
        hyperfine
            .args(["--shell=none", "--runs", &runs.to_string(), "--export-json"])
            .arg(json.path());
        assert!(
            hyperfine
                .args(commands)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status()
                .unwrap()
                .success()
        );
        let found: Value = serde_json::from_slice(&fs::read(json.path()).unwrap()).unwrap();
        let [a, b] = [0, 1].map(|index| {
            let times = found["results"][index]["times"].as_array().unwrap();
            times.iter().map(|time| time.as_f64().unwrap().ln()).collect::<Vec<_>>()
        });
        Outcome::by_t(runs, (&b).mean() - (&a).mean(), (a.variance() + b.variance()).sqrt())
    }
}

impl Outcome {
    fn by_t(rounds: usize, mean: f64, noise: f64) -> Self {
        let t = StudentsT::new(0.0, 1.0, rounds as f64 - 1.0).unwrap().inverse_cdf(0.975);
        let reach = t * noise / (rounds as f64).sqrt();
        let interval = Some([mean - reach, mean + reach].map(f64::exp_m1));
        Self { rounds, speedup: mean.exp_m1(), interval, noise }
    }

    fn print(&self, way: &str) {
        let interval = self.interval.map_or("no interval".into(), |ends| {
            let [low, high] = ends.map(|end| 100.0 * end);
            format!("[{low:+.2}%, {high:+.2}%], {:.2} points wide", high - low)
        });
        let (rounds, noise, speedup) = (self.rounds, 100.0 * self.noise, 100.0 * self.speedup);
        println!("  {way:<28}{rounds:>4} rounds, noise {noise:>5.2}%: {speedup:+.2}% {interval}");
    }
}

fn compare(name: &str, twins: &Twins, time: Duration) {
    println!("{name}, {} s each way", time.as_secs());
    for asked in ["auto", "run"] {
        let (used, outcome) = twins.by_flagfall(asked, time);
        outcome.print(&format!("flagfall, {asked} ({used})"));
    }
    twins.on_two_cores(time).print("two cores, t-interval");
    if which::which("hyperfine").is_ok() {
        twins.by_hyperfine(time).print("hyperfine, t-interval");
    }
}

/// Computes and rests by turns, each for up to four seconds.
fn come_and_go() {
    loop {
        let [busy, idle] = [(); 2].map(|()| Duration::from_secs(4).mul_f64(rand::random()));
        let (began, mut memory) = (Instant::now(), vec![0u8; 64 << 20]);
        while began.elapsed() < busy {
            std::hint::black_box(&mut memory).fill(1);
        }
        thread::sleep(idle);
    }
}

fn main() {
    let words: Vec<String> = env::args().skip(1).collect();
    let time = Duration::from_secs(words.iter().find_map(|word| word.parse().ok()).unwrap_or(120));
    if words.iter().any(|word| word == "load") {
        thread::spawn(come_and_go);
    }
    let folder = tempfile::tempdir().unwrap();
    if let Ok(stockfish) = which::which("stockfish") {
        // Versions that have no classical evaluation pass over the last word.
        let twins = Twins::new(
            &stockfish,
            folder.path(),
            String::new(),
            "bench|16|1|13|default|depth|NNUE",
        );
        compare("Stockfish", &twins, time);
    } else {
        println!("Stockfish is not on PATH");
    }
    if let (Ok(lc0), Ok(network)) = (env::var("LC0"), env::var("LC0_NET")) {
        let network = std::path::absolute(network).unwrap();
        let bench = format!(
            "benchmark|--weights={}|--threads=1|--num-positions=2|--movetime=-1|--nodes=1000",
            network.display()
        );
        let keys = format!("options.WeightsFile = {network:?}");
        compare("Lc0", &Twins::new(lc0.as_ref(), folder.path(), keys, &bench), time);
    }
}
