//! An engine's settings in the forms that people paste: UCI commands, and the engine's own flags.

use crate::engine::EngineInfo;
use crate::text::joined;

/// An engine's options as UCI commands and, if its family has flags for them, as those.
pub struct SettingsForms {
    pub setoptions: String,
    /// The name and the text of its configuration file.
    pub config: Option<(&'static str, String)>,
    pub command: Option<String>,
}

impl SettingsForms {
    /// `shown` gives the text for an option and its value, which for a post hides what is private.
    pub fn of(info: &EngineInfo, args: &[String], shown: impl Fn(&str, &str) -> String) -> Self {
        let options = || info.options.iter().map(|(name, value)| (name, shown(name, value)));
        let lines = options().map(|(name, value)| format!("setoption name {name} value {value}"));
        let setoptions = joined(lines, "\n");
        let Some(syntax) = &info.kind.facts().flag_syntax else {
            return Self { setoptions, config: None, command: None };
        };
        let flag = |(name, value): (&String, _)| {
            Some(format!("--{}={value}", (syntax.flag_for)(&info.version, name)?))
        };
        // Of two flags the later wins, as an option wins over an argument.
        let mut words: Vec<_> = args.iter().cloned().chain(options().filter_map(flag)).collect();
        let command = joined(words.iter().map(|word| quoted(word)), " ");
        words.retain(|word| word.starts_with("--") && word.contains('='));
        Self {
            setoptions,
            config: Some((syntax.config_file, words.join("\n"))),
            command: Some(format!("{} {command}", syntax.program)),
        }
    }
}

fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=./".contains(c)) {
        word.to_owned()
    } else if !word.contains(['"', '$', '`', '!', '%']) && !word.ends_with('\\') {
        // Both Unix shells and Windows take these quotes, but a shell expands within them.
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
