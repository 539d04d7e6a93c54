//! A report as one Discord message: a few bold lines and one code block.

use super::{Block, Document};
use crate::text::{joined, regex};

/// Discord's limit. It is counted here in UTF-16 units, of which a character has at least one.
const MAX_LENGTH: usize = 2000;

impl Document {
    pub fn discord(&self) -> String {
        message(&self.shortened(Self::fits_discord))
    }

    pub(super) fn fits_discord(&self) -> bool {
        message(self).encode_utf16().count() <= MAX_LENGTH
    }
}

fn message(document: &Document) -> String {
    let mut bold: Vec<String> =
        document.title.iter().map(|title| format!("__**{}**__", prose(title))).collect();
    let (mut code, mut warnings) = (Vec::new(), Vec::new());
    for block in document.blocks.iter().filter(|block| !block.is_empty()) {
        match block {
            Block::Verdicts(lines) => {
                bold.extend(lines.iter().map(|line| format!("**{}**", prose(line))))
            }
            Block::Warnings(lines) => {
                warnings.extend(lines.iter().map(|line| format!("> Warning: {}", prose(line))))
            }
            Block::Plots(_) | Block::Page(_) => {}
            _ => code.push(mentioning_nobody(&block.text()).replace('`', "'")),
        }
    }
    let code = (!code.is_empty()).then(|| format!("```\n{}\n```", code.join("\n\n")));
    let text = joined(bold.into_iter().chain(code).chain(warnings), "\n");
    text.replace(|c: char| c.is_control() && c != '\n', " ") + "\n"
}

/// A space of no width breaks `@everyone`, `<@123>`, `<#123>` and their like.
fn mentioning_nobody(text: &str) -> String {
    regex!("[@<]").replace_all(text, "$0\u{200b}").into_owned()
}

/// Text in which nothing is markup or a link.
fn prose(text: &str) -> String {
    let escaped = regex!(r"[\\`*_~|\[]").replace_all(text.trim(), r"\$0");
    mentioning_nobody(&escaped).replace("://", ":\u{200b}//").replace('\n', " ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::report::Table;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(40))]

        #[test]
        fn any_document_fits_a_message_and_a_screen(text in "(@everyone|<@1>|```|\\*|😀|\n|word ){1,300}", lines in 1..40usize) {
            let table = Table { header: vec!["a".into(); 2], rows: vec![vec![text.clone(); 2]; lines], ..Table::default() };
            let blocks = vec![
                Block::Verdicts(vec![text.clone(); lines]),
                Block::Facts(vec![(text.clone(), text.clone()); lines]),
                Block::Table(table),
                Block::Warnings(vec![text.clone(); lines]),
            ];
            let document = Document { title: Some(text), blocks };
            let message = document.discord();
            prop_assert!(message.chars().count() <= 2000);
            prop_assert!(!message.contains("@e") && !message.contains("<@"));
            prop_assert!([0, 2].contains(&message.matches("```").count()));
            prop_assert!(document.within_lines(26).text().lines().count() <= 26);
        }
    }
}
