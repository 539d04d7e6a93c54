//! The grammar of both dialects: a flag owns the words up to the next flag, and most of those
//! words are `key=value`. Whatever a translation does not take is refused by name.

use std::any::type_name;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::text::{excerpt, hint};

/// One flag of a peer's command line, with the words that follow it up to the next flag.
#[derive(Clone)]
pub struct Flag {
    pub name: String,
    pub words: Vec<String>,
}

pub fn split(words: impl IntoIterator<Item = String>) -> Result<Vec<Flag>> {
    let mut flags = Vec::<Flag>::new();
    for word in words {
        match flags.last_mut() {
            _ if word.starts_with('-') && !word[1..].starts_with(|c: char| c.is_ascii_digit()) => {
                flags.push(Flag { name: word, words: Vec::new() })
            }
            _ if word.starts_with(['–', '—']) => {
                bail!("`{}` begins with a typographic dash; retype it as -", excerpt(&word))
            }
            Some(flag) => flag.words.push(word),
            None => bail!("`{}` stands before any flag; begin with -engine", excerpt(&word)),
        }
    }
    Ok(flags)
}

/// `text` as a number or truth value, for the flag or key that `label` names.
pub fn parse<T: FromStr>(label: &str, text: &str) -> Result<T> {
    let wanted = match type_name::<T>() {
        "bool" => "true or false",
        "f64" => "a number, with a point for any decimals",
        name if name.contains("NonZero") => "a whole number above 0",
        name if name.starts_with('i') => "a whole number",
        _ => "a whole number, 0 or more",
    };
    text.trim().parse().map_err(|_| anyhow!("{label} takes {wanted}, not `{}`", excerpt(text)))
}

/// The meaning of `text` among `choices`.
pub fn choose<T: Copy>(label: &str, text: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|(word, _)| *word == text).map(|(_, meaning)| *meaning).with_context(|| {
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        format!("{label} `{}` is not supported; choose one of: {}", excerpt(text), words.join(", "))
    })
}

/// Named things that are taken one by one: a command's flags, or a flag's keys.
pub struct Args {
    /// The flag that these are the keys of, and a space.
    owner: String,
    items: Vec<Flag>,
    asked_for: Vec<&'static str>,
}

impl Args {
    pub fn new(flags: Vec<Flag>) -> Self {
        Self { owner: String::new(), items: flags, asked_for: Vec::new() }
    }

    /// The words of each time that `name` was given.
    pub fn all(&mut self, name: &'static str) -> Vec<Vec<String>> {
        self.asked_for.push(name);
        self.items.extract_if(.., |item| item.name == name).map(|item| item.words).collect()
    }

    pub fn words(&mut self, name: &'static str) -> Option<Vec<String>> {
        self.all(name).pop()
    }

    pub fn switch(&mut self, name: &'static str) -> Result<bool> {
        let words = self.words(name);
        if let Some(word) = words.iter().flatten().next() {
            bail!("{name} takes no value; remove `{}`", excerpt(word));
        }
        Ok(words.is_some())
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        let Some(mut words) = self.words(name) else { return Ok(None) };
        ensure!(
            words.len() == 1,
            "{name} takes one value, not {}; put one that has blanks in quotes",
            words.len()
        );
        Ok(words.pop())
    }

    pub fn value<T: FromStr>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.text(name)?.map(|text| parse(&format!("{}{name}", self.owner), &text)).transpose()
    }

    pub fn required<T: FromStr>(&mut self, name: &'static str) -> Result<T> {
        self.value(name)?.with_context(|| format!("{}needs {name}=", self.owner))
    }

    pub fn is_on(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.value(name)? == Some(true))
    }

    pub fn choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        self.text(name)?
            .map(|text| choose(&format!("{}{name}", self.owner), &text, choices))
            .transpose()
    }

    /// Reads the keys of the flag `name`, from every time that it was given.
    pub fn keys<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&mut Args) -> Result<T>,
    ) -> Result<Option<T>> {
        let given = self.all(name);
        (!given.is_empty()).then(|| Self::read_keys(name, &given.concat(), read)).transpose()
    }

    pub fn read_keys<T>(
        flag: &str,
        words: &[String],
        read: impl FnOnce(&mut Args) -> Result<T>,
    ) -> Result<T> {
        let mut items = Vec::new();
        for word in words {
            let Some((key, value)) = word.split_once('=') else {
                let word = excerpt(word);
                bail!("{flag} takes key=value, not `{word}`; put a value that has blanks in quotes")
            };
            items.push(Flag { name: key.into(), words: vec![value.into()] });
        }
        let mut keys = Self { owner: format!("{flag} "), ..Self::new(items) };
        let found = read(&mut keys)?;
        keys.finish().map(|()| found)
    }

    pub fn finish(&self) -> Result<()> {
        let Some(Flag { name, .. }) = self.items.first() else { return Ok(()) };
        let hint = hint(name, self.asked_for.iter().copied());
        bail!("{}`{}` is unknown; {hint}", self.owner, excerpt(name))
    }
}
