//! A line of EPD with the operations `bm` and `am`, and with the points of the Strategic Test Suite.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use shakmaty::uci::UciMove;

use super::moves;
use super::problem::{Problem, Solution};
use crate::book;
use crate::chess::Variant;
use crate::text::{excerpt, non_empty, regex};

pub fn problem(line: &str, variant: Variant) -> Result<Problem> {
    let start = book::epd::opening(line.as_bytes(), variant, true)?;
    let (position, operations) = (start.start(variant)?, operations(line));
    let read = |text: &str| moves::read(text, &position, variant);
    let moves_of = |opcode: &str| {
        let Some(operand) = operations.get(opcode) else { return Ok(Vec::new()) };
        let words = Vec::from_iter(operand.split([' ', ',']).filter(|word| !moves::is_mark(word)));
        ensure!(!words.is_empty(), "its `{opcode}` names no move");
        words
            .into_iter()
            .map(read)
            .collect::<Result<Vec<_>>>()
            .with_context(|| format!("in `{opcode}`"))
    };
    let (mut best, avoid) = (moves_of("bm")?, moves_of("am")?);
    let points = written_points(&operations)?.into_iter().map(|(text, it)| Ok((read(text)?, it)));
    let points = points.collect::<Result<Vec<(UciMove, u32)>>>().context("among its points")?;
    if best.is_empty() && avoid.is_empty() {
        let most = points.iter().map(|it| it.1).max().context("it has neither `bm` nor `am`")?;
        best = points.iter().filter(|it| it.1 == most).map(|it| it.0).collect();
    }
    ensure!(!best.iter().any(|it| avoid.contains(it)), "it has one move as both `bm` and `am`");
    let id = operations.get("id").and_then(|id| non_empty(excerpt(id)));
    let theme = id.as_ref().and_then(|id| regex!(r"^STS\S*\s+(.+?)[. ]\d+$").captures(id));
    let themes = Vec::from_iter(theme.map(|found| found[1].to_owned()));
    let solution = Solution::Move { best, avoid, points };
    Ok(Problem { line: 0, id, start, solution, themes, rating: None })
}

/// Each opcode with its operands, without quotes and with one blank between two.
fn operations(line: &str) -> HashMap<&str, String> {
    let fen = regex!(r"^([^\s;]+[\s;]*){4}(\d+\b\s*){0,2}").find(line);
    let rest = &line[fen.map_or(0, |fen| fen.end())..];
    let (mut operations, mut opcode) = (HashMap::<&str, String>::new(), None);
    for word in regex!(r#"["“][^"”]*["”]?|;|[^\s;"“]+"#).find_iter(rest).map(|it| it.as_str())
    {
        // Some files leave out the semicolons. `c1` to `c8` are moves too, so they need theirs.
        let is_opcode = || regex!("^(bm|am|dm|id|ce|pv|ac[dns]|hmvc|fmvn|c[09])$").is_match(word);
        match opcode {
            _ if word == ";" => opcode = None,
            Some(open) if !is_opcode() => {
                let operand = operations.entry(open).or_default();
                *operand =
                    format!("{operand} {}", word.trim_matches(['"', '“', '”'])).trim().into();
            }
            _ => {
                operations.entry(word).or_default();
                opcode = Some(word);
            }
        }
    }
    operations
}

/// STS has `c0 "f5=10, Bf2=3"`, and in later editions also `c8 "10 3"; c9 "f4f5 d4f2"`.
fn written_points<'a>(operations: &'a HashMap<&str, String>) -> Result<Vec<(&'a str, u32)>> {
    let words = |opcode| {
        let all = operations.get(opcode).map_or("", String::as_str).split([' ', ',']);
        Vec::from_iter(all.filter(|word| !word.is_empty()))
    };
    let numbers = words("c8").iter().map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>();
    let mut listed = [words("c9"), words("c7")].into_iter();
    let listed =
        listed.find(|it| !it.is_empty() && it.iter().all(|word| moves::looks_like_one(word)));
    if let (Some(numbers @ [_, ..]), Some(listed)) = (numbers.as_deref(), listed) {
        ensure!(
            numbers.len() == listed.len(),
            "its `c8` does not have points for each listed move"
        );
        return Ok(listed.into_iter().zip(numbers.iter().copied()).collect());
    }
    // Elsewhere `c0` is a comment.
    let item = |word: &'a str| {
        let (text, points) =
            word.rsplit_once('=').filter(|(text, _)| moves::looks_like_one(text))?;
        Some((text, points.parse().ok()?))
    };
    Ok(words("c0").into_iter().map(item).collect::<Option<_>>().unwrap_or_default())
}
