//! Building an engine by OpenBench's `make EXE=name`, or else by Cargo.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path};

use walkdir::{DirEntry, WalkDir};

use crate::machine::Machine;
use crate::source::Recipe;
use crate::text::regex;

/// A file's text, or nothing if it cannot be read.
pub fn read_lossy(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// Where an engine's own Makefile is looked for first, in this order.
const USUAL_FOLDERS: [&str; 7] = [".", "src", "source", "Source", "engine", "src_files", "build"];
/// How many folders deep it is looked for otherwise.
const DEEPEST: usize = 3;

/// A Makefile that has the variable `EXE`.
pub struct Makefile {
    /// From the root, with `/` between its parts.
    folder: String,
    pub text: String,
}

impl Makefile {
    /// The first in one of the usual folders.
    pub fn find(root: &Path) -> Option<Self> {
        USUAL_FOLDERS.into_iter().find_map(|folder| Self::read(root, folder))
    }

    /// The one nearest the root, unless another is as near.
    fn find_anywhere(root: &Path) -> Option<Self> {
        let at_depth = |depth| -> Vec<Self> {
            let entries = WalkDir::new(root).min_depth(depth).max_depth(depth).into_iter();
            let read = |entry: DirEntry| {
                let folder = entry.path().strip_prefix(root).ok()?.to_str()?;
                Self::read(root, &folder.replace(MAIN_SEPARATOR, "/"))
            };
            entries.flatten().filter(|entry| entry.file_type().is_dir()).filter_map(read).collect()
        };
        let mut nearest = (1..=DEEPEST).map(at_depth).find(|found| !found.is_empty())?;
        if nearest.len() == 1 { nearest.pop() } else { None }
    }

    fn read(root: &Path, folder: &str) -> Option<Self> {
        let read = |name| read_lossy(&root.join(folder).join(name));
        let text = ["GNUmakefile", "makefile", "Makefile"].map(read).concat();
        let is_fit_for_a_shell = regex!(r"^[\w.][\w./+ -]*$").is_match(folder);
        (is_fit_for_a_shell && regex!(r"\bEXE\b").is_match(&text))
            .then(|| Self { folder: folder.into(), text })
    }

    /// Runs `make` with these `arguments`, which leaves a `program` of this name beside the Makefile.
    pub fn recipe(&self, arguments: &str, program: &str) -> Recipe {
        let folder = &self.folder;
        let quote = if folder.contains(' ') { "\"" } else { "" };
        Recipe {
            command: format!("make -C {quote}{folder}{quote} -j{} {arguments}", Machine::threads()),
            binary: Some(format!("{folder}/{program}").into()),
        }
    }

    /// Arguments that use GCC where the Makefile asks for a Clang that is not installed.
    fn other_compilers(&self) -> String {
        let asked = regex!(r"(?m)^(CC|CXX)\s*[:?]?=\s*(clang(?:\+\+)?)\s*$");
        let mut arguments = String::new();
        for (_, [name, compiler]) in asked.captures_iter(&self.text).map(|found| found.extract()) {
            if which::which(compiler).is_err() {
                arguments +=
                    &format!(" {name}={}", if compiler == "clang" { "gcc" } else { "g++" });
            }
        }
        arguments
    }
}

pub fn recognise(root: &Path, binary: Option<&Path>) -> Option<Recipe> {
    let is_a_crate = root.join("Cargo.toml").is_file();
    // In a crate, a Makefile in an unusual folder belongs to some C library.
    let elsewhere = || if is_a_crate { None } else { Makefile::find_anywhere(root) };
    if let Some(makefile) = Makefile::find(root).or_else(elsewhere) {
        let asked = binary.and_then(Path::file_name).and_then(|name| name.to_str());
        let is_plain = |name: &&str| regex!(r"^[\w.-]+$").is_match(name);
        let name = asked.filter(is_plain).unwrap_or("built-engine");
        return Some(makefile.recipe(&format!("EXE={name}{}", makefile.other_compilers()), name));
    }
    let command = "cargo build --release --target-dir target".into();
    is_a_crate.then_some(Recipe { command, binary: None })
}
