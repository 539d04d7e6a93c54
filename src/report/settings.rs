//! An engine's settings in the forms that people paste: UCI commands, and Lc0's own flags.

use crate::engine::{EngineInfo, Kind, lc0};

/// An engine's options as UCI commands and, for Lc0, as its own flags.
pub struct SettingsForms {
    pub setoptions: String,
    pub config: Option<String>,
    pub command: Option<String>,
}

impl SettingsForms {
    /// `shown` gives the text for an option and its value, which for a post hides what is private.
    pub fn of(info: &EngineInfo, args: &[String], shown: impl Fn(&str, &str) -> String) -> Self {
        let options = || info.options.iter().map(|(name, value)| (name, shown(name, value)));
        let flags: Vec<String> = options()
            .filter_map(|(name, value)| {
                Some(format!("--{}={value}", lc0::flag_in(&info.version, name)?))
            })
            .collect();
        let quoted = |flag: &String| match flag {
            _ if flag.chars().all(|c| c.is_ascii_alphanumeric() || "-_=./".contains(c)) => {
                flag.clone()
            }
            // Both Unix shells and Windows take these quotes, but a shell expands within them.
            _ if !flag.contains(['"', '$', '`', '!', '%']) && !flag.ends_with('\\') => {
                format!("\"{flag}\"")
            }
            _ => format!("'{}'", flag.replace('\'', r"'\''")),
        };
        let is_lc0 = info.kind == Kind::Lc0;
        Self {
            setoptions: options()
                .map(|(name, value)| format!("setoption name {name} value {value}"))
                .collect::<Vec<_>>()
                .join("\n"),
            // Of two flags the later wins, as an option wins over an argument.
            config: is_lc0.then(|| {
                args.iter()
                    .filter(|arg| arg.starts_with("--") && arg.contains('='))
                    .chain(&flags)
                    .cloned()
                    .collect::<Vec<_>>()
                    .join("\n")
            }),
            command: is_lc0.then(|| {
                format!(
                    "lc0 {}",
                    args.iter().chain(&flags).map(quoted).collect::<Vec<_>>().join(" ")
                )
            }),
        }
    }
}
