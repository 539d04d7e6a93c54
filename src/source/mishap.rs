//! Reading in a build's log that the machine failed, and not the commit.

use crate::text::regex;

/// Something that may not happen again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Mishap {
    #[error("the disk is full; make room")]
    FullDisk,
    #[error("the machine ran out of memory or processes; free some, or build with fewer jobs")]
    NoMemory,
    #[error("it was killed from outside, perhaps for lack of memory")]
    Killed,
    #[error("a download failed; check the connection")]
    NoNetwork,
    #[error("a program that it needs is missing; install it")]
    MissingTool,
}

impl Mishap {
    pub(super) fn in_line(line: &str) -> Option<Self> {
        // Compilers quote the source, which may have any of these words in a message of its own.
        if regex!(r#"^\s*\d*\s*\||#\s*error|"\s*[,)].*;"#).is_match(line) {
            return None;
        }
        let signs = [
            (Self::FullDisk, regex!(r"(?i)no space left on|quota exceeded|not enough space on")),
            (
                Self::NoMemory,
                regex!(
                    r"(?i)out of memory|cannot allocate memory|memory exhausted|memory allocation of|cannot fork|resource temporarily unavailable"
                ),
            ),
            (
                Self::Killed,
                regex!(
                    r"\b(Killed|Terminated)( signal|: \d+| \(program|$)|SIG(KILL|TERM)\b|terminated with signal (9|15)\b|\] Error (137|143)$"
                ),
            ),
            (
                Self::NoNetwork,
                regex!(r"(?i)(could not|couldn't|unable to) resolve host|network is unreachable"),
            ),
            (
                Self::MissingTool,
                regex!(
                    r"sh: (line )?\d+: [\w+.-]+: (command )?not found$|: [\w+.-]+: command not found$|^make(\[\d+\])?: [\w+-]+: No such file|linker `.*` not found|is not recognized as an internal"
                ),
            ),
        ];
        signs.into_iter().find(|(_, sign)| sign.is_match(line)).map(|(mishap, _)| mishap)
    }
}

#[cfg(test)]
mod tests {
    use super::Mishap::{self, *};

    #[test]
    fn the_machines_faults_are_told_from_the_codes() {
        for (line, mishap) in [
            ("ld: final link failed: No space left on device", Some(FullDisk)),
            ("cc1plus: out of memory allocating 65536 bytes", Some(NoMemory)),
            ("g++: fatal error: Killed signal terminated program cc1plus", Some(Killed)),
            ("make: *** [Makefile:3: all] Killed", Some(Killed)),
            (
                "  process didn't exit successfully: `rustc` (signal: 9, SIGKILL: kill)",
                Some(Killed),
            ),
            ("curl: (6) Could not resolve host: example.org", Some(NoNetwork)),
            ("build.sh: 1: clang++: not found", Some(MissingTool)),
            ("make: clang: No such file or directory", Some(MissingTool)),
            ("sh: 1: ./configure: not found", None),
            ("tt.c:9:10: fatal error: tt.h: No such file or directory", None),
            ("   12 |     puts(\"out of memory\")", None),
            ("compilation terminated.", None),
        ] {
            assert_eq!(Mishap::in_line(line), mishap, "{line}");
        }
    }
}
