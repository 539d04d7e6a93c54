//! A report as blocks of plain text, and the text formats that it can be written in.

use comfy_table::{CellAlignment, presets};

use crate::text::regex;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub title: Option<String>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub enum Block {
    Heading(String),
    Paragraph(String),
    /// Labels and their values.
    Facts(Vec<(String, String)>),
    Table(Table),
    Warnings(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The column of names, which alone is aligned to the left.
    pub names_at: usize,
}

/// A heading, and how to fill the cell below it for one item. `None` is an undefined figure.
pub type Column<'a, T> = (&'a str, &'a dyn Fn(&T) -> Option<String>);

impl Table {
    /// One row for each item. A column with no figure at all is left out.
    pub fn of<T>(items: &[T], columns: &[Column<T>]) -> Self {
        let used: Vec<_> = columns
            .iter()
            .filter(|(_, cell)| items.iter().any(|item| cell(item).is_some()))
            .collect();
        let row = |item| {
            used.iter().map(|(_, cell)| super::figures::or_none(cell(item), |text| text)).collect()
        };
        let header = used.iter().map(|(heading, _)| (*heading).to_owned()).collect();
        Self { header, rows: items.iter().map(row).collect(), names_at: 0 }
    }

    fn text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if index == 0 { 0 } else { 2 }, 0));
            if index != self.names_at {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }

    fn markdown(&self) -> String {
        let line =
            |cells: &Vec<String>| format!("| {} |", joined(cells, " | ", |cell| markdown(cell)));
        let rule = (0..self.header.len())
            .map(|index| if index == self.names_at { "|:--" } else { "|--:" });
        format!(
            "{}\n{}|\n{}",
            line(&self.header),
            rule.collect::<String>(),
            joined(&self.rows, "\n", line)
        )
    }
}

impl Block {
    /// Facts whose value is known.
    pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Self {
        Self::Facts(
            facts
                .into_iter()
                .filter_map(|(label, value)| Some((label.to_owned(), value?)))
                .collect(),
        )
    }

    fn text(&self) -> String {
        match self {
            Block::Heading(text) => underlined(text, '-'),
            Block::Paragraph(text) => text.clone(),
            Block::Facts(facts) => {
                let width = facts.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
                let indent = format!("\n{:width$}   ", "");
                joined(facts, "\n", |(label, value)| {
                    format!("{label:width$} : {}", value.replace('\n', &indent))
                })
            }
            Block::Table(table) => table.text(),
            Block::Warnings(warnings) => {
                joined(warnings, "\n", |warning| format!("Warning: {warning}"))
            }
        }
    }

    fn markdown(&self) -> String {
        match self {
            Block::Heading(text) => format!("## {}", markdown(text)),
            Block::Paragraph(text) => markdown(text),
            Block::Facts(facts) => joined(facts, "\n", |(label, value)| {
                format!("- **{}:** {}", markdown(label), markdown(value))
            }),
            Block::Table(table) => table.markdown(),
            Block::Warnings(warnings) => {
                joined(warnings, "\n>\n", |text| format!("> **Warning:** {}", markdown(text)))
            }
        }
    }
}

impl Document {
    pub fn text(&self) -> String {
        let title = self.title.iter().map(|title| underlined(title, '='));
        let text =
            title.chain(self.blocks.iter().map(Block::text)).collect::<Vec<_>>().join("\n\n");
        text.replace(|c: char| c.is_control() && c != '\n', " ") + "\n"
    }

    pub fn markdown(&self) -> String {
        let title = self.title.iter().map(|title| format!("# {}", markdown(title)));
        title.chain(self.blocks.iter().map(Block::markdown)).collect::<Vec<_>>().join("\n\n") + "\n"
    }
}

fn joined<T>(items: &[T], separator: &str, write: impl Fn(&T) -> String) -> String {
    items.iter().map(write).collect::<Vec<_>>().join(separator)
}

fn underlined(text: &str, rule: char) -> String {
    format!("{text}\n{}", rule.to_string().repeat(text.chars().count().min(100)))
}

/// Text that no Markdown reader takes for markup.
fn markdown(text: &str) -> String {
    let inline = regex!(r"[\\`*_\[\]|~#$!]").replace_all(text, r"\$0");
    let inline = inline.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let one_line = inline.replace('\n', "<br>").replace(char::is_control, " ");
    regex!(r"^(\d*)([-+.)] )").replace(&one_line, r"$1\$2").into_owned()
}
