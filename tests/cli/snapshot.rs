//! Comparing output with a file under `tests/fixtures`.

use std::fs;
use std::path::Path;

use crate::sandbox::in_project;

const UPDATE: &str = "UPDATE_SNAPSHOTS";

/// Compares `text` with the fixture or, if `UPDATE_SNAPSHOTS=1`, writes it there.
#[track_caller]
pub fn assert_snapshot(fixture: &str, text: &str) {
    if std::env::var(UPDATE).is_ok_and(|value| value == "1") {
        let path = in_project(&format!("tests/fixtures/{fixture}"));
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    } else if let Some(difference) = difference_from(fixture, text) {
        panic!("{difference}\nIf that is meant, run this test with {UPDATE}=1 and read the diff.");
    }
}

/// The first line in which `text` differs from the fixture.
pub fn difference_from(fixture: &str, text: &str) -> Option<String> {
    let path = format!("tests/fixtures/{fixture}");
    let stored = match fs::read_to_string(in_project(&path)) {
        Ok(stored) => stored,
        Err(why) => return Some(format!("cannot read {path}: {why}")),
    };
    if stored == text {
        return None;
    }
    let lines = [&*stored, text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let same = lines[0].iter().zip(&lines[1]).take_while(|(then, now)| then == now).count();
    let [then, now] = lines.map(|lines| lines.get(same).copied().unwrap_or("(the end)"));
    Some(format!("{path}:{} differs\nstored: {then:?}\n   now: {now:?}", same + 1))
}
