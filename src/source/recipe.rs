//! Telling from an engine's files how it is built.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::machine::Machine;
use crate::text::regex;

/// A shell command that builds an engine at the root of its files, and what it makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    pub command: String,
    /// `None` is the one program that the command adds.
    pub binary: Option<PathBuf>,
}

impl Recipe {
    /// `binary` is the user's name for the program, if there is one.
    pub fn recognise(root: &Path, binary: Option<&Path>) -> Result<Self> {
        let read = |path: &str| {
            fs::read(root.join(path))
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .unwrap_or_default()
        };
        let made = |command: String, path: Option<String>| {
            Ok(Self { command, binary: binary.map(PathBuf::from).or(path.map(PathBuf::from)) })
        };
        let jobs = Machine::threads();

        if regex!(r"project\(\s*'lc0'").is_match(&read("meson.build")) {
            return made(
                "meson setup build --buildtype=release -Dgtest=false && meson compile -C build lc0"
                    .into(),
                Some("build/lc0".into()),
            );
        }
        for folder in [".", "src", "source", "Source", "engine"] {
            let makefile = ["GNUmakefile", "makefile", "Makefile"]
                .map(|name| read(&format!("{folder}/{name}")))
                .concat();
            let make = format!("make -C {folder} -j{jobs}");
            if regex!(r"(?m)^\s*EXE\s*=\s*stockfish").is_match(&makefile)
                && regex!(r"(?m)^build:").is_match(&makefile)
            {
                return made(
                    format!("{make} build{}", stockfish_arch()),
                    Some(format!("{folder}/stockfish")),
                );
            }
            if regex!(r"\bEXE\b").is_match(&makefile) {
                let asked = binary.and_then(Path::file_name).and_then(|name| name.to_str());
                let name = asked
                    .filter(|name| regex!(r"^[\w.-]+$").is_match(name))
                    .unwrap_or("built-engine");
                return made(
                    format!("{make} EXE={name}{}", other_compilers(&makefile)),
                    Some(format!("{folder}/{name}")),
                );
            }
        }
        if root.join("Cargo.toml").is_file() {
            return made("cargo build --release --target-dir target".into(), None);
        }
        bail!(
            "it has no Makefile that takes EXE=, no Cargo.toml and none of Stockfish's or Lc0's build files; set `build` and `binary`"
        )
    }
}

/// Old and new versions both know these names. Were it left to each, a range of commits would be
/// built for different processors.
fn stockfish_arch() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    return if is_x86_feature_detected!("avx2") { " ARCH=x86-64-avx2" } else { " ARCH=x86-64" };
    #[cfg(not(target_arch = "x86_64"))]
    ""
}

/// GCC stands in where a Makefile asks for a Clang that is not installed.
fn other_compilers(makefile: &str) -> String {
    let asked = regex!(r"(?m)^(CC|CXX)\s*[:?]?=\s*(clang(?:\+\+)?)\s*$")
        .captures_iter(makefile)
        .map(|found| found.extract().1);
    let missing = asked.filter(|[_, compiler]| which::which(compiler).is_err());
    missing
        .map(|[name, compiler]| {
            format!(" {name}={}", if compiler == "clang" { "gcc" } else { "g++" })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recipe(files: &[(&str, &str)]) -> Result<Recipe> {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("src")).unwrap();
        for (path, text) in files {
            fs::write(root.path().join(path), text).unwrap();
        }
        Recipe::recognise(root.path(), None)
    }

    #[test]
    fn each_kind_of_engine_is_recognised() {
        let cases: [(&[_], _, _); 4] = [
            (&[("meson.build", "project('lc0', 'cpp')")], "meson setup build", Some("build/lc0")),
            (&[("src/Makefile", "\tEXE = stockfish\nbuild: net")], " build", Some("src/stockfish")),
            (
                &[("Makefile", "EXE ?= x"), ("Cargo.toml", "")],
                " EXE=built-engine",
                Some("./built-engine"),
            ),
            (&[("Makefile", "test:"), ("Cargo.toml", "")], "cargo build --release", None),
        ];
        for (files, command, binary) in cases {
            let found = recipe(files).unwrap();
            assert!(found.command.contains(command), "{found:?}");
            assert_eq!(found.binary, binary.map(PathBuf::from));
        }
        assert!(recipe(&[("main.c", "")]).unwrap_err().to_string().contains("set `build`"));
    }
}
