//! All that decides what a build makes, besides its commit and its command.

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::machine::Machine;

const COMPILERS: [&str; 12] =
    ["cc", "c++", "gcc", "g++", "clang", "clang++", "cl", "rustc", "nvcc", "zig", "go", "dotnet"];
const SETTINGS: [&str; 9] = [
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "RUSTFLAGS",
    "RUSTUP_TOOLCHAIN",
    "EVALFILE",
];

/// Engines are built for the processor at hand, and one home folder may serve many machines.
static INSTALLED: LazyLock<String> = LazyLock::new(|| {
    let mut facts = Machine::detect().cpu;
    for name in SETTINGS {
        let value = std::env::var(name).unwrap_or_default();
        let _ = writeln!(facts, "{name}={value} {}", files_named(&value));
    }
    let chosen = ["CC", "CXX"].into_iter().filter_map(|name| std::env::var(name).ok());
    for compiler in chosen.chain(COMPILERS.map(String::from)) {
        // Away from any project, whose own settings might pick another version.
        let asked = Command::new(&compiler)
            .arg("--version")
            .current_dir(std::env::temp_dir())
            .stdin(Stdio::null())
            .output();
        if let Ok(output) = asked {
            let path = which::which(&compiler).unwrap_or_default();
            let _ =
                writeln!(facts, "{} {}", path.display(), String::from_utf8_lossy(&output.stdout));
        }
    }
    facts
});

/// A text that changes whenever the same commit might be built into another binary.
pub(super) fn describe(command: &str) -> String {
    format!("{}{}", *INSTALLED, files_named(command))
}

/// The size and age of each file that `text` names by its absolute path, such as a network to embed.
fn files_named(text: &str) -> String {
    let words = text.split([' ', '=', '"', '\'']).map(Path::new).filter(|path| path.is_absolute());
    let files = words
        .filter_map(|path| path.metadata().ok())
        .filter(|facts| facts.is_file() && facts.len() > 0);
    files.map(|facts| format!("{} {:?}", facts.len(), facts.modified().ok())).collect()
}
