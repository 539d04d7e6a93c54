//! A folder to run flagfall in, and ways to look at what it left.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const FLAGFALL: &str = env!("CARGO_BIN_EXE_flagfall");

pub fn in_project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn scripted() -> PathBuf {
    let path = Path::new(FLAGFALL)
        .with_file_name("examples")
        .join(format!("scripted{}", std::env::consts::EXE_SUFFIX));
    assert!(
        path.is_file(),
        "run `cargo build --examples` first; plain `cargo test` does so itself"
    );
    path
}

/// Puts the scripted engine into the sandbox under this path.
pub fn copy_engine(sandbox: &Sandbox, name: &str) {
    let path = sandbox.path(&format!("{name}{}", std::env::consts::EXE_SUFFIX));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::hard_link(scripted(), path).unwrap();
}

/// An `[[engine]]` table for the scripted engine, which logs to `NAME.log`.
pub fn engine(name: &str, args: &str) -> String {
    let args: Vec<&str> = args.split_whitespace().collect();
    format!(
        "\n[[engine]]\nname = '{name}'\ncmd = '{}'\nargs = ['--log', '{name}.log', {}]\n",
        scripted().display(),
        args.iter().map(|arg| format!("'{arg}'")).collect::<Vec<_>>().join(", ")
    )
}

/// Waits for something that must happen, however busy the machine.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { status: output.status.code(), stdout, stderr }
    }
}

pub fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

impl Ran {
    #[track_caller]
    pub fn ends(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.stderr.contains(part), "expected `{part}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, part: &str) -> Self {
        assert!(self.stdout.contains(part), "expected `{part}` in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[track_caller]
pub fn assert_warns(summary: &Value, part: &str) {
    assert!(
        summary["warnings"].to_string().contains(part),
        "expected `{part}` in {}",
        summary["warnings"]
    );
}

impl Sandbox {
    pub fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("flagfall tëst ")
                .tempdir_in(env!("CARGO_TARGET_TMPDIR"))
                .unwrap(),
        )
    }

    /// With `text` as `x.toml`.
    pub fn with(text: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("x.toml", text);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// Puts the scripted engine here, as `./scripted`.
    pub fn link_scripted(&self) {
        let engine = scripted();
        fs::hard_link(&engine, self.0.path().join(engine.file_name().unwrap())).unwrap();
    }

    /// Runs a shell script here, with flagfall as `$0` and the scripted engine as `$1`.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Ran {
        self.command_of("sh".as_ref(), "-c")
            .args([script, FLAGFALL])
            .arg(scripted())
            .output()
            .unwrap()
            .into()
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// How many events of this kind the journal in `out` has.
    pub fn recorded(&self, kind: &str) -> usize {
        self.read("out/journal.jsonl").matches(&format!("\n{{\"{kind}\"")).count()
    }

    /// Empty if there is no such file yet.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn command(&self, line: &str) -> Command {
        self.command_of(FLAGFALL.as_ref(), line)
    }

    /// `line` is split at blanks, but for those within single quotes.
    pub fn command_of(&self, program: &Path, line: &str) -> Command {
        let mut command = Command::new(program);
        for (index, part) in line.split('\'').enumerate() {
            if index % 2 == 1 {
                command.arg(part)
            } else {
                command.args(part.split_whitespace())
            };
        }
        // Neither the user's cache nor the project's own repository may reach a test.
        command
            .current_dir(self.0.path())
            .env("FLAGFALL_CACHE", self.path(".cache"))
            .env("FLAGFALL_QUEUE", self.path(".cache/queue"))
            .env("GIT_CEILING_DIRECTORIES", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub fn flagfall(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// Runs a command into a new folder, where it must end with `status`, and returns its full report.
    #[track_caller]
    pub fn full_report(&self, line: &str, status: i32) -> Ran {
        self.flagfall(&format!("{line} --out reported")).ends(status);
        self.flagfall("report reported").ends(0)
    }

    /// Runs `x.toml` into `out` to its end, and returns the summary.
    #[track_caller]
    pub fn run(&self) -> Value {
        self.flagfall("run x.toml --out out --json").ends(0).json()
    }

    /// Runs a command into `out`, killing it later each time and resuming it, and returns the summary.
    #[cfg(unix)]
    pub fn killed_until_done(&self, line: &str) -> Value {
        let mut child = self.spawn(&format!("{line} --out out"));
        eventually("the folder", || self.path("out/series.json").exists());
        for step in 1..=12 {
            std::thread::sleep(Duration::from_millis(step * 47));
            child.kill().and_then(|()| child.wait()).unwrap();
            child = self.spawn("resume out --json");
        }
        finish(child).ends(0).json()
    }

    /// What the engine of this name was sent, with `started ARGS` for each of its processes.
    pub fn heard(&self, name: &str) -> Vec<String> {
        self.read(&format!("{name}.log"))
            .lines()
            .map(|line| line.split_once(' ').unwrap().1.to_owned())
            .collect()
    }

    pub fn games(&self, folder: &str) -> Vec<Game> {
        let pgn = self.read(&format!("{folder}/games.pgn"));
        let parts: Vec<&str> = pgn.split_terminator("\n\n").collect();
        parts
            .chunks(2)
            .map(|game| Game { tags: game[0].into(), movetext: game[1].replace('\n', " ") })
            .collect()
    }

    /// Waits until no process that these engines logged, nor any child of theirs, is running.
    #[track_caller]
    pub fn assert_no_survivors(&self, names: &[&str]) {
        let logs: String = names.iter().map(|name| self.read(&format!("{name}.log"))).collect();
        let ids = logs.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
            [id, "started", ..] | [_, "forked", id, _] => {
                Some(sysinfo::Pid::from_u32(id.parse().unwrap()))
            }
            _ => None,
        });
        let ids: Vec<_> = ids.collect();
        assert!(!ids.is_empty());
        eventually("the end of every engine", || {
            let mut system = sysinfo::System::new().unwrap();
            system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&ids), true);
            // A process id may have gone to another test's engine since.
            let is_ours = |process: &sysinfo::Process| {
                fs::read_link(format!("/proc/{}/cwd", process.pid()))
                    .is_ok_and(|cwd| cwd == self.0.path())
                    || cfg!(not(target_os = "linux"))
                        && process.status() != sysinfo::ProcessStatus::Zombie
                        && process.name().to_string_lossy().starts_with("scripted")
            };
            !system.processes().values().any(is_ours)
        });
    }
}

pub struct Game {
    tags: String,
    pub movetext: String,
}

impl Game {
    pub fn tag(&self, name: &str) -> &str {
        let value = self.tags.lines().find_map(|line| line.strip_prefix(&format!("[{name} \"")));
        value.unwrap_or_default().trim_end_matches("\"]")
    }

    /// The players, round and moves, without the comments, whose times vary.
    pub fn essence(&self) -> String {
        let moves = regex::Regex::new(r"\{[^}]*\} ").unwrap().replace_all(&self.movetext, "");
        format!("{} {} {} {moves}", self.tag("Round"), self.tag("White"), self.tag("Black"))
    }

    /// The position and the book moves.
    pub fn opening(&self) -> String {
        format!(
            "{} {}",
            self.tag("FEN"),
            &self.movetext[..self.movetext.rfind("{book}").unwrap_or(0)]
        )
    }

    pub fn winner(&self) -> Option<&str> {
        match self.tag("Result") {
            "1-0" => Some(self.tag("White")),
            "0-1" => Some(self.tag("Black")),
            _ => None,
        }
    }
}
