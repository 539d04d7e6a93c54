//! What reaches a build from outside its own files: compilers, variables, programs and other files.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use walkdir::WalkDir;

use super::file_kinds::is_compiled_source;
use crate::machine::{Machine, sha256_of_file};
use crate::text::regex;

const COMPILERS: [&str; 12] =
    ["cc", "c++", "gcc", "g++", "clang", "clang++", "cl", "rustc", "nvcc", "zig", "go", "dotnet"];
/// Programs that a build may run without naming them.
const HELPERS: [&str; 6] = ["as", "ld", "ld.lld", "ar", "make", "ninja"];

/// A larger file is taken to be data, and is not searched for the names of variables.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
/// Of a folder of headers or libraries, only so many entries are looked at.
const MAX_ENTRIES: usize = 5000;

/// Whether compilers and build systems read this variable by themselves.
fn is_read_by_tools(name: &str) -> bool {
    regex!(
        r"(?x)^( CC | CXX | CPP | AS | AR | LD | \w*FLAGS | (LD|LOAD)LIBE?S | TARGET_ARCH | MAKEFILES
          | CPATH | \w*(INCLUDE|LIBRARY|COMPILER|LD_RUN)_PATH | GCC_EXEC_PREFIX | CL | INCLUDE | LIB
          | SDKROOT | MACOSX_\w+ | RUSTC\w* | RUSTUP_TOOLCHAIN | CARGO_(BUILD|PROFILE|TARGET)_\w+
          | (CMAKE|PKG_CONFIG|CUDA|CGO)_\w+ | GO(OS|ARCH|AMD64) | EVALFILE )$"
    )
    .is_match(name)
        && name != "CUDA_VISIBLE_DEVICES"
}

/// Whether the build gets its own value of this variable, or the variable only describes a terminal.
/// `PATH` counts through the programs that are found on it.
fn is_beside_the_point(name: &str) -> bool {
    regex!(r"^(_|(OLD)?PWD|PATH|SHLVL|TERM|LINES|COLUMNS|CARGO_TARGET_DIR|FLAGFALL\w*)$")
        .is_match(name)
}

fn variables(counts: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let all = std::env::vars_os()
        .map(|(name, value)| (name.display().to_string(), value.display().to_string()));
    all.filter(|(name, _)| counts(name) && !is_beside_the_point(name)).collect()
}

/// Engines are built for the processor at hand, and one home folder may serve many machines.
static INSTALLED: LazyLock<String> = LazyLock::new(|| {
    let mut facts = Machine::detect().cpu;
    for (name, value) in variables(is_read_by_tools) {
        let _ = writeln!(facts, "{name}={value} {}", files_named(&value));
    }
    let chosen = ["CC", "CXX"].into_iter().filter_map(|name| std::env::var(name).ok());
    let chosen: Vec<String> = chosen.collect();
    for compiler in chosen.iter().flat_map(|line| line.split_whitespace()).chain(COMPILERS) {
        // Away from any project, whose own settings might pick another version.
        let asked = Command::new(compiler)
            .arg("--version")
            .current_dir(std::env::temp_dir())
            .stdin(Stdio::null())
            .output();
        if let Ok(output) = asked {
            let _ = writeln!(facts, "{} {}", program(compiler), output.stdout.escape_ascii());
        }
    }
    facts.extend(HELPERS.map(program));
    let cargo = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo = cargo.or_else(|| Some(dirs::home_dir()?.join(".cargo"))).unwrap_or_default();
    facts + &sha256_of_file(&cargo.join("config.toml")).unwrap_or_default()
});

/// A text that changes whenever `command` might build the same files into another binary.
pub(super) fn describe(command: &str) -> String {
    format!("{}{}", *INSTALLED, files_named(command))
}

/// The variables and the programs that have one of these `words` for a name.
pub(super) fn named_by(words: &BTreeSet<String>) -> String {
    let mut facts = String::new();
    for (name, value) in variables(|name| words.contains(name)) {
        let _ = writeln!(facts, "{name}={value} {}", files_named(&value));
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let entries = std::env::split_paths(&folders).filter_map(|folder| folder.read_dir().ok());
    let names = entries.flatten().flatten().map(|entry| entry.file_name().display().to_string());
    let names = names.map(|name| name.trim_end_matches(".exe").to_owned());
    let named: BTreeSet<String> = names.filter(|name| words.contains(name)).collect();
    facts.extend(named.iter().filter(|name| *name != "flagfall").map(|name| program(name)));
    facts
}

/// The words of a command, and of the scripts that it names.
pub(super) fn words_of_command(command: &str) -> BTreeSet<String> {
    let of_scripts = paths_in(command).into_iter().flat_map(|path| words_of_file(&path));
    words_in(command).into_iter().chain(of_scripts).collect()
}

/// The words by which this file might name a variable or a program to a build.
pub(super) fn words_of_file(path: &Path) -> BTreeSet<String> {
    let name = path.to_string_lossy();
    let is_small = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SCRIPT_BYTES);
    if !is_small || regex!(r"(?i)\.(md|rst|html|ya?ml|epd|pgn)$").is_match(&name) {
        return BTreeSet::new();
    }
    let bytes = std::fs::read(path).unwrap_or_default();
    let text = if bytes.contains(&0) { "".into() } else { String::from_utf8_lossy(&bytes) };
    if is_compiled_source(&name) && !regex!(r"\bbuild[./\\]").is_match(last_two(path).as_str()) {
        let read_by_rustc = regex!(r#"env!\(\s*"(\w+)""#).captures_iter(&text);
        return read_by_rustc.map(|found| found[1].to_owned()).collect();
    }
    words_in(&text)
}

/// The file's name with its folder's, in which a build script such as `build.rs` shows as one.
fn last_two(path: &Path) -> String {
    let above = path.ancestors().nth(2).unwrap_or(Path::new(""));
    path.strip_prefix(above).unwrap_or(path).display().to_string()
}

/// `g++-13` counts whole, as a program might be called, and in parts, as a variable might be.
fn words_in(text: &str) -> BTreeSet<String> {
    let [whole, parts] = [regex!(r"(?-u)\w[\w+.-]*"), regex!(r"(?-u)\w+")];
    whole.find_iter(text).chain(parts.find_iter(text)).map(|word| word.as_str().into()).collect()
}

/// Which program of this name would run.
fn program(name: &str) -> String {
    which::which(name).map(|path| stamp(&path)).unwrap_or_default()
}

fn stamp(path: &Path) -> String {
    let facts = path.metadata().ok().map(|facts| (facts.len(), facts.modified().ok()));
    format!("{} {facts:?}\n", path.display())
}

/// The content of each file that `text` names, such as a network to embed, and the state of each
/// folder that it names for headers or libraries.
fn files_named(text: &str) -> String {
    let mut facts = String::new();
    for path in paths_in(text) {
        let is_searched = |flag| text.contains(&format!("{flag}{}", path.display()));
        if path.is_file() {
            facts += &sha256_of_file(&path).unwrap_or_default();
        } else if ["-I", "-I ", "-I\"", "-L", "-L\"", "-isystem "].into_iter().any(is_searched) {
            let entries = WalkDir::new(&path).sort_by_file_name().into_iter().flatten();
            facts.extend(entries.take(MAX_ENTRIES).map(|entry| stamp(entry.path())));
        }
    }
    facts
}

/// The absolute paths in a shell's line, but for those that it sends output to.
pub(super) fn paths_in(line: &str) -> BTreeSet<PathBuf> {
    let line = regex!(r#">\s*("[^"]*"|'[^']*'|\S+)"#).replace_all(line, " ");
    let line = regex!(r"\B~/").replace_all(&line, "$$HOME/");
    let line = regex!(r"\$\{?(\w+)\}?")
        .replace_all(&line, |found: &regex::Captures| std::env::var(&found[1]).unwrap_or_default());
    let bare =
        line.split([' ', '\t', '\n', '=', '"', '\'', ',', ';', '(', ')', '<', '@', '&', '|']);
    // Within quotes a path may have blanks.
    let words = bare.chain(line.split(['"', '\'', '='])).map(|word| word.trim_end_matches('\\'));
    let words = words.map(|word| regex!(r"^-[IL]").replace(word, "").into_owned());
    words.map(PathBuf::from).filter(|path| path.is_absolute() && path.exists()).collect()
}
