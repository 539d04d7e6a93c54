//! The manual is true: its examples parse and run, and its picture of the code is the code's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::sandbox::{Sandbox, in_project};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

fn pages() -> Vec<PathBuf> {
    let docs = files_in(in_project("docs").as_ref())
        .into_iter()
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    docs.chain(["README.md", "books/README.md"].map(|name| in_project(name).into())).collect()
}

fn blocks(language: &str) -> Vec<String> {
    let block = Regex::new(&format!("(?s)```{language}\n(.*?)```")).unwrap();
    // The guides have a test of their own, which runs their commands in order.
    let manual: String = pages()
        .iter()
        .filter(|page| !page.starts_with(in_project("docs/guides")))
        .map(read)
        .collect();
    block.captures_iter(&manual).map(|found| found[1].to_owned()).collect()
}

fn experiments() -> Vec<String> {
    files_in(in_project("configs").as_ref()).iter().map(read).chain(blocks("toml")).collect()
}

/// The arguments of each `flagfall` command in the manual, without what is for the shell.
fn commands() -> Vec<String> {
    let command = Regex::new(r"(?m)^(?:srun )?flagfall ([^#&\n]*)").unwrap();
    let script = blocks("sh").concat().replace("\\\n", " ").replace('"', "'");
    command.captures_iter(&script).map(|found| found[1].trim().to_owned()).collect()
}

#[test]
fn every_experiment_in_configs_and_in_the_manual_is_valid() {
    let (sandbox, program) = (Sandbox::new(), Regex::new(r#"cmd = "[^"]*""#).unwrap());
    for text in experiments().into_iter().filter(|text| !text.contains("build = ")) {
        // All is checked before the folder is, and only the programs need to be stood in for.
        sandbox.write("x.toml", program.replace_all(&text, "cmd = 'builtin'").as_bytes());
        let command = if text.contains("[tune") {
            "tune"
        } else if text.contains("[match]") {
            "run"
        } else {
            "bench"
        };
        sandbox.flagfall(&format!("{command} x.toml --out .")).ends(2).says("never overwritten");
    }
}

#[cfg(unix)]
#[test]
fn every_file_for_a_repository_in_the_manual_is_valid() {
    let repository = crate::repository::Repository::new("");
    let files: Vec<String> =
        experiments().into_iter().filter(|text| text.contains("build = ")).collect();
    assert!(!files.is_empty());
    let git = Regex::new(r#"git = "[^"]*""#).unwrap();
    for text in files {
        repository.0.write("flagfall.toml", git.replace(&text, "git = '.'").as_bytes());
        repository.0.flagfall("test --out .").ends(2).says("never overwritten");
    }
}

#[test]
fn every_command_in_the_manual_parses() {
    let (sandbox, commands) = (Sandbox::new(), commands());
    assert!(commands.len() > 25);
    for line in commands {
        let is_dialect = line.starts_with("fastchess") || line.starts_with("cutechess");
        // The flags before one that asks for help have all been read by then.
        let ran = sandbox.flagfall(&format!(
            "{line} {}",
            if is_dialect { "--print-experiment" } else { "--help" }
        ));
        assert_eq!(ran.status, Some(0), "{line}\n{}", ran.stderr);
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |line: &str| {
        line.trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| c != '-' && !c.is_alphanumeric(), "")
    };
    for page in pages() {
        for found in link.captures_iter(&read(&page)) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.with_file_name("").join(&found[1])
            };
            let has_anchor = found.get(2).is_none_or(|wanted| {
                read(&target)
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            });
            assert!(target.exists() && has_anchor, "{}: {}", page.display(), &found[0]);
        }
    }
}

#[test]
fn imports_go_one_way() {
    let page = read(in_project("docs/architecture.md"));
    let table = page
        .lines()
        .skip_while(|line| !line.starts_with("| Layer"))
        .take_while(|line| line.starts_with('|'));
    let order: Vec<&str> = table
        .flat_map(|line| line.split('`').skip(1).step_by(2))
        .filter(|&word| word != "unsafe")
        .collect();
    let (import, source) =
        (Regex::new(r"crate::(\{[^}]*\}|\w+)").unwrap(), PathBuf::from(in_project("src")));
    for file in
        files_in(&source).into_iter().filter(|file| file.extension().is_some_and(|end| end == "rs"))
    {
        let module = file
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        if ["lib", "main", "fuzz", "testing"].contains(&module) {
            continue;
        }
        let later = &order[order.iter().position(|&known| known == module).expect(module) + 1..];
        for found in import.captures_iter(&read(&file)) {
            let mut names = found[1].split(|c: char| c != '_' && !c.is_alphanumeric());
            assert!(names.all(|name| !later.contains(&name)), "{}: {}", file.display(), &found[0]);
        }
    }
}

/// The compiler cannot list a comparison with one family as a place that a new family must touch.
#[test]
fn only_the_engine_module_knows_which_family_it_has() {
    let source = PathBuf::from(in_project("src"));
    // `init` may fall back on the built-in engine, and `uci` has a `Kind` of option.
    let names_one = Regex::new(r"\bKind::[A-Z]\w*").unwrap();
    let tests_a_family = |file: &PathBuf| {
        !file.starts_with(source.join("uci"))
            && names_one.is_match(&read(file).replace("(Kind::Builtin, BUILTIN", ""))
    };
    let (inside, outside): (Vec<_>, Vec<_>) = files_in(&source)
        .into_iter()
        .filter(tests_a_family)
        .partition(|file| file.starts_with(source.join("engine")));
    assert!(!inside.is_empty());
    assert_eq!(outside, Vec::<PathBuf>::new());
}

/// The names that follow `prefix` in the code's paths, be those in a `use` or inline.
fn names_after(prefix: &str, code: &str) -> Vec<String> {
    let path = Regex::new(&format!(r"(?:^|[^:\w])(?:{prefix})(\{{[^;]*\}}|\w+)")).unwrap();
    let paths = path.captures_iter(code).map(|found| found.get(1).unwrap().as_str());
    let words = paths.flat_map(|path| path.split(|c: char| c != '_' && !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// For each file or subfolder of `module`, the others that it uses.
///
/// `files` has the code of each file by its module's path, as `cli::run`. With `follows_exports`, a
/// name that `mod.rs` re-exports counts as a use of the file that defines it.
fn uses_within(
    module: &str,
    files: &BTreeMap<String, String>,
    follows_exports: bool,
) -> BTreeMap<String, BTreeSet<String>> {
    let inside = files.iter().filter_map(|(path, code)| {
        Some((path.strip_prefix(module)?.strip_prefix("::")?.split("::").collect::<Vec<_>>(), code))
    });
    let mut homes = BTreeMap::new();
    for (path, _) in inside.clone() {
        if follows_exports {
            let exports = names_after(&format!("use {}::", path[0]), &files[module]);
            homes.extend(exports.into_iter().map(|name| (name, path[0])));
        }
        homes.insert(path[0].to_owned(), path[0]);
    }
    let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, code) in inside {
        let prefix = format!("crate::{module}::|{}", "super::".repeat(path.len()));
        let used = names_after(&prefix, code).into_iter().filter_map(|name| homes.get(&name));
        let others = used.filter(|&&home| home != path[0]).map(|&home| home.to_owned());
        uses.entry(path[0].to_owned()).or_default().extend(others);
    }
    uses
}

/// Those that are left once all that use nothing, or that nothing uses, have been peeled off.
fn in_circles(mut uses: BTreeMap<String, BTreeSet<String>>) -> Vec<String> {
    loop {
        let before = uses.clone();
        uses.retain(|name, used| {
            used.iter().any(|other| before.contains_key(other))
                && before.values().any(|others| others.contains(name))
        });
        if uses.len() == before.len() {
            return uses.into_keys().collect();
        }
    }
}

#[test]
fn no_files_of_a_module_use_each_other_in_a_circle() {
    // In these, types that `mod.rs` re-exports still refer to each other.
    const TANGLED: [&str; 3] = ["engine", "experiment", "state"];

    let source = PathBuf::from(in_project("src"));
    let comments_and_tests =
        Regex::new(r"(?m)^\s*//.*|#\[cfg\(test\)\]\nmod \w+ \{(?s:.*)").unwrap();
    let mut files = BTreeMap::new();
    for file in files_in(&source).into_iter().filter(|file| !file.ends_with("tests.rs")) {
        let path = file.strip_prefix(&source).unwrap().to_str().unwrap().replace(['/', '\\'], "::");
        if let Some(module) = path.strip_suffix("::mod.rs").or(path.strip_suffix(".rs")) {
            let code = comments_and_tests.replace_all(&read(&file), "").into_owned();
            files.insert(module.to_owned(), code);
        }
    }
    let circles: Vec<_> = files
        .keys()
        .map(|module| {
            (module, in_circles(uses_within(module, &files, !TANGLED.contains(&module.as_str()))))
        })
        .filter(|(_, circle)| !circle.is_empty())
        .collect();
    assert_eq!(circles, []);
}

#[test]
fn a_circle_is_seen_however_its_paths_are_written() {
    for (way_back, is_circle) in [
        ("use super::{Status, a::f};", true),
        ("fn g() { super::a::f() }", true),
        ("fn g() { crate::m::a::f() }", true),
        ("use super::Exported;", true),
        ("use super::Status; use crate::other::a;", false),
    ] {
        let files =
            [("m", "pub use a::Exported;"), ("m::a", "use super::b::g;"), ("m::b", way_back)];
        let files = files.map(|(path, code)| (path.to_owned(), code.to_owned())).into();
        let expected: &[&str] = if is_circle { &["a", "b"] } else { &[] };
        assert_eq!(in_circles(uses_within("m", &files, true)), expected, "{way_back}");
    }
}

#[test]
fn completions_and_manual_pages_know_every_flag() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        sandbox.flagfall(&format!("completions {shell}")).ends(0).prints("require-pass");
    }
    sandbox.flagfall("man pages").ends(0);
    assert!(
        sandbox.read("pages/flagfall.1").contains("flagfall\\-match(1)")
            && sandbox.read("pages/flagfall-match.1").contains("\\-\\-sprt")
    );
}

/// Stockfish stands in for `./new` and `./old`, and stored runs for the reader's own files.
#[cfg(unix)]
#[test]
#[ignore = "needs stockfish"]
fn every_example_that_needs_no_lc0_or_server_runs() {
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process};

    use crate::sandbox::{Ran, eventually};

    let furnish = "cp -r \"$0/configs\" \"$0/books\" . && ln -s \"$(command -v stockfish)\" new && ln -s new old && mkdir runs \
        && for run in one two 2026-01-31-new-against-old; do cp -r \"$0/tests/fixtures/format-1/match\" runs/$run; done \
        && \"$1\" resume runs/one && for name in games first second; do cp runs/one/games.pgn $name.pgn; done && gzip second.pgn \
        && echo '6k1/5ppp/8/8/8/8/8/R5K1 w - - bm Ra8#;' > wac.epd \
        && head -n 400 books/ply6.pgn > openings.pgn && python3 -m zipfile -c openings.epd.zip books/bench.epd && ./new bench 1 1 2 2> bench.log";
    let files = experiments()
        .into_iter()
        .filter(|text| !text.contains("lc0") && !text.contains("build = "))
        .map(|text| ("run x.toml".to_owned(), text));
    let is_simple = |line: &String| {
        !Regex::new("lc0|cluster|^worker|^extend|^test|^bisect|--tags|--range|ref=")
            .unwrap()
            .is_match(line)
    };
    for (line, file) in
        commands().into_iter().filter(is_simple).map(|line| (line, String::new())).chain(files)
    {
        let sandbox = Sandbox::with(&file);
        let furnished = sandbox
            .command_of("sh".as_ref(), "-c")
            .args([furnish, &in_project(""), crate::sandbox::FLAGFALL])
            .output();
        Ran::from(furnished.unwrap()).ends(0);

        // Some would take days, so a run is interrupted once it has measured something.
        let line = line.replace("--count 1000", "--count 10");
        let mut child =
            sandbox.command(&line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let has_measured = |run: fs::DirEntry| {
            let journal = fs::read_to_string(run.path().join("journal.jsonl")).unwrap_or_default();
            !journal.contains("title = \\\"stored")
                && ["game", "bench_round", "tune"]
                    .iter()
                    .any(|kind| journal.contains(&format!("\n{{\"{kind}\"")))
        };
        eventually(&line, || {
            child.try_wait().unwrap().is_some()
                || sandbox.path("runs").read_dir().unwrap().flatten().any(has_measured)
        });
        if child.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        }
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert!(matches!(ran.status, Some(0 | 130)), "{line}\n{file}\n{}", ran.stderr);
    }
}
