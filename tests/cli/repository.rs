//! A git repository of an engine, for the tests of the commands that build commits.

use crate::sandbox::{Ran, Sandbox, scripted};

pub const BUILD: &str = "cc -o engine engine.c";

/// How many builds a command reported.
pub fn builds(stderr: &str) -> usize {
    stderr.matches("Building ").count()
}

/// A sandbox that is a repository. Its engine is a C program that starts the scripted engine.
pub struct Repository(pub Sandbox);

impl Repository {
    /// With one commit on `main`, and `keys` in its `flagfall.toml`.
    pub fn new(keys: &str) -> Self {
        let repository = Self(Sandbox::new());
        repository.git("init -q -b main");
        repository.0.write(".git/info/exclude", ".cache\nc\n*.out\n*.err\n");
        repository.0.write(
            "flagfall.toml",
            format!("seed = 1\neach.build = '{BUILD}'\nagreement.positions = 8\ntest.guard_games = 2\n{keys}"),
        );
        repository.commit("", "Begin");
        repository
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let mut git = self.0.command_of(
            "git".as_ref(),
            &format!("-c user.name=Test -c user.email=test@example.org {line}"),
        );
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_OPTIONAL_LOCKS", "0");
        Ran::from(git.output().unwrap()).ends(0).stdout.trim().to_owned()
    }

    /// Makes the engine the scripted one with these arguments. With `broken` it does not compile.
    pub fn edit(&self, args: &str, comment: &str) {
        let words: String = args.split_whitespace().map(|word| format!("{word:?}, ")).collect();
        let error = if args == "broken" { "#error half a thought" } else { "" };
        let program = scripted().display().to_string();
        self.0.write("engine.c", format!(
            "/* {comment} */\n{error}\n#include <unistd.h>\nint main(int n, char **v) {{\n\
             char *all[] = {{\"{program}\", {words} n > 1 ? v[1] : 0, 0}};\nreturn execv(all[0], all);\n}}\n"
        ));
    }

    /// The new commit's id.
    pub fn commit(&self, args: &str, message: &str) -> String {
        self.edit(args, message);
        self.git("add -A");
        self.git(&format!("commit -q -m '{message}'"));
        self.git("rev-parse HEAD")
    }

    /// A branch with one commit on top of `main`, which stays checked out.
    pub fn branch(&self, name: &str, args: &str, message: &str) -> String {
        self.git(&format!("checkout -q -b {name} main"));
        let id = self.commit(args, message);
        self.git("checkout -q main");
        id
    }

    /// All that the user could see change in the checkout.
    pub fn state(&self) -> String {
        let commands = [
            "status --porcelain --branch",
            "diff",
            "diff --cached",
            "for-each-ref",
            "count-objects",
            "stash list",
            "worktree list",
        ];
        commands.map(|line| self.git(line)).join("\n")
    }
}
