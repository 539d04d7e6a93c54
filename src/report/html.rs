//! A report as one web page that needs nothing else.

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::{Block, Document};
use crate::summary::ShownGame;

#[derive(Template)]
#[template(path = "page.html", config = "src/report/askama.toml")]
struct Page<'a> {
    title: Option<&'a str>,
    /// The blocks under each heading. Those before the first have none.
    sections: Vec<(Option<&'a str>, Vec<&'a Block>)>,
    refreshes: bool,
    is_folded: bool,
    /// The game viewer, and the hash by which the page's policy lets it and no other script run.
    script: Option<(String, String)>,
}

impl Page<'_> {
    /// JSON that cannot close the element that holds it.
    fn json(games: &[ShownGame]) -> serde_json::Result<String> {
        Ok(serde_json::to_string(games)?.replace('<', r"\u003c"))
    }
}

impl Document {
    /// A page that `refreshes` reloads itself every few seconds. It has no folded sections and no game
    /// viewer, since each reload would reset them.
    pub fn html(&self, refreshes: bool) -> anyhow::Result<String> {
        let mut sections = vec![(None, Vec::new())];
        for block in self.blocks.iter().filter(|block| !block.is_empty()) {
            match (block, sections.last_mut()) {
                (Block::Heading(text), _) => sections.push((Some(text.as_str()), Vec::new())),
                (Block::Games(_), _) if refreshes => {}
                (_, Some((_, blocks))) => blocks.push(block),
                (_, None) => {}
            }
        }
        sections.retain(|(_, blocks)| !blocks.is_empty());
        let is_folded = !refreshes && matches!(self.blocks.first(), Some(Block::Verdicts(_)));
        let has_games =
            !refreshes && self.blocks.iter().any(|block| matches!(block, Block::Games(_)));
        let script = has_games.then(|| {
            // A browser hashes it with Unix line ends, whatever the checkout has.
            let code = include_str!("viewer.js").replace('\r', "");
            let hash = BASE64_STANDARD.encode(Sha256::digest(&code));
            (code, hash)
        });
        Ok(Page { title: self.title.as_deref(), sections, refreshes, is_folded, script }
            .render()?)
    }
}
