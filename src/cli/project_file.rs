//! The `flagfall.toml` that `init` writes in an engine's repository.

use std::fs::File;
use std::io::Write;

use anyhow::Result;

use super::project::PROJECT_FILE;
use crate::engine;
use crate::failure::unwritten;
use crate::source::{Recipe, Repository};
use crate::terminal::note;

/// Writes the file, if this is a repository that has none, and tells whether it did.
pub fn write() -> Result<bool> {
    let Ok(repository) = Repository::open(".") else { return Ok(false) };
    // A folder that merely lies within some checkout is not the engine's.
    let Some(root) = repository.checkout.as_ref().filter(|_| repository.covers(".".as_ref()))
    else {
        return Ok(false);
    };
    let path = root.join(PROJECT_FILE);
    if path.exists() {
        return Ok(false);
    }
    let recipe = match engine::recipe(root, None) {
        Ok(Recipe { command, binary }) => format!(
            "# flagfall recognises this build. To use another, set these two.\n# build = {}\n# binary = {}",
            toml::Value::from(command),
            toml::Value::from(binary.map_or("target/release/engine".into(), |path| path.display().to_string()))
        ),
        Err(_) => "# flagfall does not recognise this build, so fill these in. The command runs at the root.\n# build = \"make\"\n# binary = \"engine\"".into(),
    };
    let has = |branch| repository.resolve(branch).is_ok();
    let base = if !has("main") && has("master") { "master" } else { "main" };
    File::create_new(&path)
        .and_then(|mut file| file.write_all(text(&recipe, base).as_bytes()))
        .map_err(unwritten(root, PROJECT_FILE))?;
    note(&format!(
        "Wrote {PROJECT_FILE} at the repository's root.\nTo test your edits against {base}: flagfall test"
    ));
    Ok(true)
}

fn text(recipe: &str, base: &str) -> String {
    format!(
        r#"# The defaults of `flagfall test` and `flagfall bisect`. Flags win over them.

[each]
{recipe}
# options = {{ Hash = 16 }}

# A change that is shown to play as the base does is only timed.
[bench]
margin = 0.01   # a difference below 1% counts as equal

# Any other change plays games.
[match]
tc = "10+0.1"
sprt = {{ elo0 = 0, elo1 = 5, model = "normalized" }}
concurrency = "auto"
adjudicate = "openbench"   # quicker, but blind to changes in converting won games
book = {{ name = "unbalanced-large" }}

[test]
base = "{base}"

# Each stage is played only if the one before passed. It takes any keys of [match], and
# `options` for both engines.
# [[test.stage]]
# tc = "10+0.1"
#
# [[test.stage]]
# tc = "60+0.6"
# options = {{ Hash = 64 }}
"#
    )
}
