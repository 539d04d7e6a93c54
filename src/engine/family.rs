//! What the rest of the program may ask of a family of engines.

use std::path::Path;
use std::pin::Pin;
use std::time::Duration;

use anyhow::{Context, Result};

use super::bench::Bench;
use super::probe::{Prober, Trees};
use super::setup::Setup;
use super::{Kind, Launch};
use crate::source::{BuildError, Built, Recipe, Recipes, Source};
use crate::text::regex;

/// All that is particular to a family: how it is recognised, set up, benched, compared, built from
/// git and tuned.
pub trait Family: Setup + Bench + Sync {
    fn facts(&self) -> &'static Facts;

    /// How to build the source tree at `root`, if it is this family's. `binary` is the user's name
    /// for the program, if there is one.
    fn recipe(&self, root: &Path, binary: Option<&Path>) -> Option<Recipe>;

    /// Copies files that git ignores, but that the build would have to download, from the user's
    /// checkout to the tree that is about to be built. It is called for every tree.
    fn lend_files(&self, _checkout: &Path, _tree: &Path) {}

    /// The comparison that `flagfall init` suggests for the program `cmd`, found in or near `folder`.
    fn example(&self, cmd: &str, _folder: &Path) -> Example {
        Example::of(cmd, &[])
    }
}

/// What is known of a family without looking at any configuration.
pub struct Facts {
    /// Its name in messages.
    pub name: &'static str,
    /// Whether an engine with this `id name`, given in lower case, belongs to it.
    pub has_id_name: fn(&str) -> bool,
    /// The usual file names of its programs, in lower case and without an extension.
    pub program_names: &'static [&'static str],
    /// The option that names its network file, if it has one.
    pub network_option: Option<&'static str>,
    /// It takes options that its handshake does not list, and itself refuses those that it lacks.
    pub has_unlisted_options: bool,
    /// A line that begins with `error` means that it did not do as it was told.
    pub reports_errors: bool,
    /// It is known to obey the limits of `go` and the depth of its bench, so they need no test.
    pub obeys_limits: bool,
    /// A search to a fixed depth has a node count that identifies the code.
    pub has_signature: bool,
    /// Whether this value of its option `Backend` runs on a GPU.
    pub is_gpu_backend: fn(&str) -> bool,
    /// The options that make it search for exactly as long as it is told to.
    pub timing_options: &'static [(&'static str, &'static str)],
    /// A warning for users who choose its own bench as the method.
    pub own_bench_caveat: Option<&'static str>,
    /// A warning for a bench against another family's engine.
    pub mixed_bench_caveat: Option<&'static str>,
    /// How two of its configurations are compared in what they compute.
    pub prober: &'static dyn Prober,
    /// How `tune --auto` finds the settings to race, if it can.
    pub discoverer: Option<Discoverer>,
    /// How its options can also be given as flags, if they can.
    pub flag_syntax: Option<FlagSyntax>,
}

impl Facts {
    /// Those of an engine with no quirks. A family states what differs from these.
    pub const PLAIN: Self = Self {
        name: "a UCI engine",
        has_id_name: |_| false,
        program_names: &[],
        network_option: None,
        has_unlisted_options: false,
        reports_errors: false,
        obeys_limits: false,
        has_signature: true,
        is_gpu_backend: |_| false,
        timing_options: &[],
        own_bench_caveat: None,
        mixed_bench_caveat: None,
        prober: &Trees::USUAL,
        discoverer: None,
        flag_syntax: None,
    };
}

/// An engine's options as flags, on its command line or in a file beside the program.
pub struct FlagSyntax {
    pub program: &'static str,
    pub config_file: &'static str,
    /// The option that names that file.
    pub config_option: &'static str,
    /// The flag for an option, without its dashes, in the version with this `id name`.
    pub flag_for: fn(id_name: &str, option: &str) -> Option<String>,
}

/// Tries out the untuned engine, with the given time limit for each load.
pub type Discoverer = for<'a> fn(&'a Launch, Duration) -> Discovering<'a>;
pub type Discovering<'a> = Pin<Box<dyn Future<Output = Result<Discovery>> + 'a>>;

/// What `tune --auto` is to race, and what it learnt on the way.
pub struct Discovery {
    /// In the form of `[tune.space]`.
    pub space: toml::Table,
    /// If the engine does not load as it is, a backend with which it does.
    pub fallback: Option<String>,
    /// Options that the user has set in the engine's own file. The untuned engine should have them.
    pub configured: Vec<(String, String)>,
    /// Lines to show the user.
    pub findings: Vec<String>,
}

/// The parts of a first experiment file that depend on the family.
pub struct Example {
    /// The title's first words.
    pub subject: String,
    /// Of these backends, the first two that the build has are compared. With none, two sizes of
    /// `Hash` are.
    pub backends: &'static [&'static str],
    /// A further line for `[each]`.
    pub shared_key: Option<String>,
    pub tc: &'static str,
}

impl Example {
    pub(super) fn of(cmd: &str, backends: &'static [&'static str]) -> Self {
        Self { subject: format!("{cmd},"), backends, shared_key: None, tc: "1+0.01" }
    }
}

/// Whether this option names the network file in any family. Paths are settled before an engine has
/// said which family it belongs to.
pub fn is_network_option(name: &str) -> bool {
    Kind::all()
        .filter_map(|kind| kind.facts().network_option)
        .any(|it| it.eq_ignore_ascii_case(name))
}

/// Whether this option decides what an engine loads, so that changing it needs a new process.
pub fn is_loading_option(name: &str) -> bool {
    is_network_option(name) || regex!("(?i)^Backend(Options)?$").is_match(name)
}

/// How to build the source tree at `root`. `binary` is the user's name for the program, if any.
pub fn recipe(root: &Path, binary: Option<&Path>) -> Result<Recipe> {
    let found = Kind::all().find_map(|kind| kind.family().recipe(root, binary)).context(
        "it has no Makefile that takes EXE= (or has several, in unusual folders), no Cargo.toml and none of Stockfish's or Lc0's build files; set `build` and `binary`",
    )?;
    Ok(Recipe { binary: binary.map(Path::to_owned).or(found.binary), ..found })
}

/// The build of a commit, from the cache or made now.
pub async fn build(source: &Source) -> Result<Built, BuildError> {
    let lend_files = |checkout: &Path, tree: &Path| {
        Kind::all().for_each(|kind| kind.family().lend_files(checkout, tree));
    };
    source.built(Recipes { recognise: recipe, lend_files }).await
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::PathBuf;

    use super::*;

    fn recipe_for(files: &[(&str, &str)]) -> Result<Recipe> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        recipe(root.path(), None)
    }

    #[test]
    fn each_familys_source_tree_is_recognised() {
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
            let found = recipe_for(files).unwrap();
            assert!(found.command.contains(command), "{found:?}");
            assert_eq!(found.binary, binary.map(PathBuf::from));
        }
        assert!(recipe_for(&[("main.c", "")]).unwrap_err().to_string().contains("set `build`"));
    }

    #[test]
    fn a_makefile_is_found_in_any_folder_unless_it_may_be_another_programs() {
        let binary = |paths: &[&str]| {
            let files: Vec<_> = paths.iter().map(|&path| (path, "EXE = x")).collect();
            recipe_for(&files).ok().map(|found| found.binary)
        };
        let built_in = |folder| Some(Some(PathBuf::from(format!("{folder}/built-engine"))));
        assert_eq!(binary(&["build/makefile", "tools/Makefile"]), built_in("build"));
        assert_eq!(binary(&["Toy/Makefile", "Toy/tuner/Makefile"]), built_in("Toy"));
        assert_eq!(binary(&["toy/my src/Makefile"]), built_in("toy/my src"));
        assert_eq!(binary(&["fathom/Makefile", "Cargo.toml"]), Some(None));
        assert_eq!(binary(&["one/Makefile", "two/Makefile"]), None);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn stockfish_is_built_for_an_architecture_that_its_makefile_knows() {
        let makefile = "EXE = stockfish\nifeq ($(ARCH),x86-64-modern)\nbuild: config-sanity";
        let command = recipe_for(&[("src/Makefile", makefile)]).unwrap().command;
        assert!(command.ends_with(" build ARCH=x86-64-modern"), "{command}");
    }
}
