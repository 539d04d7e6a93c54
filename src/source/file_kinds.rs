//! What a file is to a build, as far as its name tells.

use std::path::Path;

use crate::text::regex;

/// Whether only a compiler or a linker has a use for this file.
pub(super) fn is_intermediate(path: &Path) -> bool {
    regex!(r"\.(o|obj|a|rlib|rmeta|gch|pch)$").is_match(&path.to_string_lossy())
}

pub fn is_compiled_source(path: &str) -> bool {
    regex!(r"(?i)\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|inc|inl|s|asm|rs|zig|go)$").is_match(path)
}

pub(super) fn is_library(path: &Path) -> bool {
    regex!(r"(?i)\.(dll|dylib|so(\.\d+)*)$").is_match(&path.to_string_lossy())
}
