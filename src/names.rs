//! Shortening names to what tells them apart.

use std::collections::BTreeSet;

use crate::text::{GAP, clipped, regex};

/// Each name on one line of at `most` this many characters. One that is too long keeps its start,
/// and the places where it parts from the others.
pub fn shortened(names: &[impl AsRef<str>], most: usize) -> Vec<String> {
    let names =
        Vec::from_iter(names.iter().map(|name| name.as_ref().replace(char::is_control, " ")));
    // Whole words are kept if they fit, and else single characters.
    let splits = [regex!(r"[\p{L}\p{N}]+(?:\.\d+)*|."), regex!(r".")].map(|piece| {
        let split = |name| Vec::from_iter(piece.find_iter(name).map(|found| found.as_str()));
        Vec::from_iter(names.iter().map(String::as_str).map(split))
    });
    let short = |(index, name): (usize, &String)| {
        if name.chars().count() <= most {
            return name.clone();
        }
        let fitted = splits.iter().find_map(|all| fitted(&all[index], all, most));
        fitted.unwrap_or_else(|| clipped(name, most))
    };
    names.iter().enumerate().map(short).collect()
}

/// A file's name without its extensions: `v1.5` for `v1.5.pb.gz`.
pub fn file_stem(name: &str) -> &str {
    let extensions = regex!(r"(\.[A-Za-z][A-Za-z0-9]{0,10})+$").find(name);
    extensions.filter(|found| found.start() > 0).map_or(name, |found| &name[..found.start()])
}

/// The fullest form of `own` that fits and keeps each piece at which it parts from one of `all`.
fn fitted(own: &[&str], all: &[Vec<&str>], most: usize) -> Option<String> {
    let shared = |other: &Vec<&str>| own.iter().zip(other).take_while(|(a, b)| a == b).count();
    let others = all.iter().filter(|other| **other != own);
    let forks: BTreeSet<usize> = others.map(|other| shared(other).min(own.len() - 1)).collect();
    let form = |(head, reach): (usize, usize)| {
        let is_kept = |at: usize| at < head || forks.iter().any(|fork| fork.abs_diff(at) <= reach);
        let (mut text, mut is_in_gap) = (String::new(), false);
        for (at, piece) in own.iter().enumerate() {
            let was_in_gap = std::mem::replace(&mut is_in_gap, !is_kept(at));
            text += if !is_in_gap {
                piece
            } else if was_in_gap {
                ""
            } else {
                GAP
            };
        }
        text
    };
    let with_head = (0..most).rev().map(|reach| (reach + 1, reach));
    let without = (!forks.is_empty()).then_some((0, 0));
    with_head.chain(without).map(form).find(|text| text.chars().count() <= most)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn names_that_differ_only_at_their_ends_keep_those() {
        let names =
            [1230000, 1240000].map(|step| format!("lc0 t1-512x15x8h-distilled-swa-{step}.pb.gz"));
        assert_eq!(shortened(&names, 24), ["lc0 ...-1230000....", "lc0 ...-1240000...."]);
        assert_eq!(shortened(&["short", "a name that is long"], 12), ["short", "a name ..."]);
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn two_names_fit_and_still_differ(shared in "[ab é-]{0,80}", ends in ["[ab -]{0,40}", "[ab -]{0,40}"]) {
            let short = shortened(&[format!("{shared}x{}", ends[0]), format!("{shared}y{}", ends[1])], 14);
            prop_assert!(short.iter().all(|name| name.chars().count() <= 14));
            prop_assert_ne!(&short[0], &short[1]);
        }
    }
}
