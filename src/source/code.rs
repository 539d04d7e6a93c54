//! Telling whether the files of two builds are the same, though each was made in its own folder.

use std::fs;
use std::ops::Range;
use std::path::Path;

use object::read::elf::{ElfFile64, FileHeader};
use object::{Endianness, Object, ObjectSection};

use crate::machine::sha256;
use crate::text::regex;

/// Where the header of a 64-bit ELF file gives the offset of its table of sections.
const TABLE_OFFSET: Range<usize> = 0x28..0x30;
/// Sections are aligned with fewer zero bytes than this.
const PADDING: usize = 8;

/// A checksum of what a file does. It leaves out `folder_name`, the name of the file's own build,
/// and the parts of a program that only a debugger reads.
pub(super) fn fingerprint(file: &Path, folder_name: &str) -> std::io::Result<String> {
    let mut bytes = fs::read(file)?;
    let places: Vec<usize> = memchr::memmem::find_iter(&bytes, folder_name).collect();
    for place in places {
        bytes[place..][..folder_name.len()].fill(b'#');
    }
    let Some(skipped) = for_debuggers(&bytes) else { return sha256(&bytes[..]) };
    let (mut kept, mut next) = (Vec::new(), 0);
    for range in skipped {
        let between = bytes.get(next..range.start).unwrap_or_default();
        if between.len() >= PADDING || between.iter().any(|&byte| byte != 0) {
            kept.extend(between);
        }
        next = next.max(range.end);
    }
    // Some engines append their network to the program.
    kept.extend(bytes.get(next..).unwrap_or_default());
    sha256(&kept[..])
}

/// In order, the ranges of an ELF program that hold symbols, debugging data and the id that is
/// computed from those. `None` for any other file.
fn for_debuggers(bytes: &[u8]) -> Option<Vec<Range<usize>>> {
    let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
    let (header, endian) = (file.elf_header(), file.endian());
    let range = |start: u64, size: u64| start as usize..start.saturating_add(size) as usize;
    let table_size = u64::from(header.e_shnum(endian)) * u64::from(header.e_shentsize(endian));
    let mut ranges = vec![TABLE_OFFSET, range(header.e_shoff(endian), table_size)];
    let names = regex!(r"^\.(z?debug_.*|symtab|(sh)?strtab|gnu_debuglink|note\.gnu\.build-id)$");
    for section in file.sections() {
        if section.name().is_ok_and(|name| names.is_match(name)) {
            ranges.extend(section.file_range().map(|(start, size)| range(start, size)));
        }
    }
    ranges.sort_by_key(|range| range.start);
    Some(ranges)
}
