//! What two builds show of a change before either has searched a position.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::bench::Signature;
use crate::engine::Launch;
use crate::source::{Built, is_compiled_source};
use crate::text::{excerpt, regex};

/// The outcome of comparing the builds of a change and its base.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Builds {
    Identical,
    /// Nothing so far says that they play differently.
    Alike {
        takes_threads: bool,
    },
    /// Why no shortcut can be taken, as a clause about the change.
    Differ(String),
}

/// The new build comes first in each pair. `changed` are the files in which their commits differ.
pub fn compare(launches: &[Launch; 2], signatures: &[Signature; 2], changed: &[String]) -> Builds {
    if are_identical(launches, changed) {
        return Builds::Identical;
    }
    let [new, base] = launches;
    match signatures {
        [_, found @ (Signature::Unsteady(_) | Signature::Crashed(_))] => {
            return Builds::Differ(format!("the base cannot be compared with, since {found}"));
        }
        [found, Signature::Nodes(nodes)] if *found != signatures[1] => {
            return Builds::Differ(format!("{found}, and the base's gives {nodes}"));
        }
        [found, Signature::Missing] if *found != signatures[1] => {
            return Builds::Differ(format!("{found}, and the base has none"));
        }
        _ => {}
    }
    for own in &new.handshake.options {
        if let Some(old) = base.declared(&own.name).filter(|old| old.default != own.default) {
            let [name, old, own] =
                [&own.name, &old.default, &own.default].map(|text| excerpt(text));
            return Builds::Differ(format!(
                "it changes the default of `{name}` from `{old}` to `{own}`"
            ));
        }
    }
    let prober = new.kind.facts().prober;
    if let Some(path) = changed.iter().find(|path| !is_for_people(path) && !prober.covers(path)) {
        return Builds::Differ(format!("it changes {}, which only games can judge", excerpt(path)));
    }
    let takes_two =
        |launch: &Launch| launch.declared("Threads").is_some_and(|it| it.accept("2").is_ok());
    Builds::Alike { takes_threads: launches.iter().all(takes_two) }
}

/// Whether the two are the same program, beside the same files for it to read.
fn are_identical([new, base]: &[Launch; 2], changed: &[String]) -> bool {
    let (Some(own), Some(old)) = (&new.built, &base.built) else { return false };
    // A script may run the sources themselves.
    let is_never_read = |path: &PathBuf| {
        let path = path.to_string_lossy();
        is_for_people(&path) || is_for_the_compiler(&path) && !new.spec.program.is_script()
    };
    // What a build generates or downloads may differ too, so the built files are compared.
    own.has_same_code(old)
        && (changed.iter().all(|path| is_for_people(path))
            || differing_files([own, old]).all(|path| is_never_read(&path)))
}

fn is_for_people(path: &str) -> bool {
    regex!(
        r"(?ix) \.(md|rst|png|jpe?g|svg)$ | ^\.(github[/\\]|gitignore$|clang-format$) | ^flagfall\.toml$
          | (^|[/\\])(README|LICEN[CS]E|COPYING|AUTHORS|CHANGELOG)(\.txt)?$"
    )
    .is_match(path)
}

/// Such a file reaches the engine only through the program that is built from it.
fn is_for_the_compiler(path: &str) -> bool {
    let for_the_build = regex!(
        r"(?i)\.(d|mk|cmake)$|(^|[/\\])((GNU)?makefile|CMakeLists\.txt|meson\.build|Cargo\.(toml|lock))$"
    );
    is_compiled_source(path) || for_the_build.is_match(path)
}

/// The paths that are not the same file under both roots. One that cannot be read is among them.
fn differing_files(builds: [&Built; 2]) -> impl Iterator<Item = PathBuf> {
    let roots = builds.map(Built::root);
    let mut paths = BTreeSet::new();
    for root in &roots {
        let files = WalkDir::new(root).into_iter().flatten().filter(|it| !it.file_type().is_dir());
        paths
            .extend(files.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_owned())));
    }
    paths.into_iter().filter(move |path| {
        let [own, old] = builds.map(|built| built.fingerprint(path));
        own.is_none() || own != old
    })
}
