//! Reading `--anchor` and `--alias`. A player's name may itself hold `=`, so their values are matched
//! against the known names and not split.

use anyhow::{Context, Result, ensure};

use crate::stats::Anchor;
use crate::text::{excerpt, hint};

/// What follows `NAME=` in `text`.
pub fn after_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    Some(text.trim().strip_prefix(name)?.trim_start().strip_prefix('=')?.trim())
}

/// The rating that an anchor of `NAME` or `NAME=3000` gives to the player of this name.
pub fn anchor_rating(text: &str, name: &str) -> Option<f64> {
    if text == name {
        return Some(0.0);
    }
    after_name(text, name)?.parse().ok().filter(|rating: &f64| rating.abs() < 1e6)
}

pub fn find_anchors(texts: &[String], names: &[&str]) -> Result<Vec<Anchor>> {
    let mut anchors: Vec<Anchor> = Vec::new();
    for text in texts {
        let anchor = find_anchor(text, names)?;
        let name = names[anchor.player];
        ensure!(
            texts.len() == 1 || text != name,
            "of several anchors each needs its rating; write {name}=3000"
        );
        ensure!(
            anchors.iter().all(|known| known.player != anchor.player),
            "`{name}` is an anchor twice; keep one"
        );
        anchors.push(anchor);
    }
    Ok(anchors)
}

fn find_anchor(text: &str, names: &[&str]) -> Result<Anchor> {
    let anchors = names
        .iter()
        .enumerate()
        .filter_map(|(player, name)| Some(Anchor { player, rating: anchor_rating(text, name)? }));
    anchors.max_by_key(|anchor| names[anchor.player].len()).with_context(|| {
        let shown = excerpt(text);
        if names.iter().any(|name| after_name(text, name).is_some()) {
            return format!("the anchor `{shown}` has no rating that can be read; write NAME=3000");
        }
        let name = text.rsplit_once('=').map_or(text, |(name, _)| name);
        let hint = hint(name, names.iter().copied());
        format!("the anchor `{shown}` is not among the players; {hint}")
    })
}
