//! Building an engine by OpenBench's `make EXE=name`, or else by Cargo.

use std::fs;
use std::path::Path;

use crate::machine::Machine;
use crate::source::Recipe;
use crate::text::regex;

/// A file's text, or nothing if it cannot be read.
pub fn read_lossy(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// A Makefile that has the variable `EXE`.
pub struct Makefile {
    pub folder: &'static str,
    pub text: String,
}

impl Makefile {
    pub fn find(root: &Path) -> Option<Self> {
        [".", "src", "source", "Source", "engine"].into_iter().find_map(|folder| {
            let read = |name| read_lossy(&root.join(folder).join(name));
            let text = ["GNUmakefile", "makefile", "Makefile"].map(read).concat();
            regex!(r"\bEXE\b").is_match(&text).then_some(Self { folder, text })
        })
    }

    /// Runs `make` with these `arguments`, which leaves a `program` of this name beside the Makefile.
    pub fn recipe(&self, arguments: &str, program: &str) -> Recipe {
        Recipe {
            command: format!("make -C {} -j{} {arguments}", self.folder, Machine::threads()),
            binary: Some(format!("{}/{program}", self.folder).into()),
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
    if let Some(makefile) = Makefile::find(root) {
        let asked = binary.and_then(Path::file_name).and_then(|name| name.to_str());
        let is_plain = |name: &&str| regex!(r"^[\w.-]+$").is_match(name);
        let name = asked.filter(is_plain).unwrap_or("built-engine");
        return Some(makefile.recipe(&format!("EXE={name}{}", makefile.other_compilers()), name));
    }
    let command = "cargo build --release --target-dir target".into();
    root.join("Cargo.toml").is_file().then_some(Recipe { command, binary: None })
}
