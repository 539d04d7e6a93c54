//! The options that an engine declares, and the values that a user gives them.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail};

use crate::text::{excerpt, if_near, regex};

/// An `option` line of the handshake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    pub default: String,
    /// The `min` and `max` of a text option. Engines declare fractions so, since a `spin` has none.
    range_of_text: Option<[String; 2]>,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Check,
    Spin(RangeInclusive<i64>),
    Combo(Vec<String>),
    Button,
    Text,
}

impl Declared {
    pub fn parse(line: &str) -> Option<Self> {
        let pattern = regex!(
            r"^\s*option\s+name\s+(.+?)\s+type\s+(check|spin|combo|button|string)(?-u:\b)(.*)"
        );
        let (_, [name, kind, rest]) = pattern.captures(line)?.extract();
        let first = |key| fields(rest, key).next().unwrap_or_default();
        let kind = match kind {
            "check" => Kind::Check,
            "button" => Kind::Button,
            "spin" => {
                let min = first("min").parse().unwrap_or(i64::MIN);
                Kind::Spin(min..=first("max").parse().unwrap_or(i64::MAX))
            }
            "combo" => Kind::Combo(fields(rest, "var").collect()),
            _ => Kind::Text,
        };
        let is_number = |key| first(key).parse::<f64>().is_ok();
        let range_of_text = (kind == Kind::Text
            && ["default", "min", "max"].into_iter().all(is_number))
        .then(|| ["min", "max"].map(first));
        let default = match kind {
            Kind::Button => String::new(),
            Kind::Text if range_of_text.is_none() => {
                rest.trim().trim_start_matches("default").trim().replace("<empty>", "")
            }
            _ => first("default"),
        };
        Some(Self { name: name.to_owned(), default, range_of_text, kind })
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind, Kind::Spin(_))
    }

    /// The range that a text option is declared with, if it has one.
    pub fn range_of_text(&self) -> Option<RangeInclusive<f64>> {
        let [min, max] = self.range_of_text.as_ref()?;
        Some(min.parse().ok()?..=max.parse().ok()?)
    }

    pub fn takes_text(&self) -> bool {
        self.kind == Kind::Text
    }

    pub fn choices(&self) -> &[String] {
        match &self.kind {
            Kind::Combo(choices) => choices,
            _ => &[],
        }
    }

    /// `value` as the engine spells it, or what is wrong with it.
    pub fn accept(&self, value: &str) -> Result<String> {
        let (name, value, shown) = (&self.name, value.trim(), excerpt(value));
        match &self.kind {
            Kind::Text => Ok(value.to_owned()),
            Kind::Button if value.is_empty() || value == "true" => Ok(String::new()),
            Kind::Button => bail!("`{name}` is a button: give it true, or leave it out"),
            Kind::Check => Some(value.to_lowercase())
                .filter(|value| value == "true" || value == "false")
                .with_context(|| format!("`{name}` takes true or false, not `{shown}`")),
            Kind::Spin(range) => {
                let (min, max) = (*range.start(), *range.end());
                let takes = format!("`{name}` takes a whole number from {min} to {max}");
                match value.parse::<i64>() {
                    Ok(n) if range.contains(&n) => Ok(n.to_string()),
                    Ok(n) => bail!("{takes}, not {n}; the nearest is {}", n.max(min).min(max)),
                    Err(_) => bail!("{takes}, not `{shown}`"),
                }
            }
            Kind::Combo(choices) => {
                let found = choices.iter().find(|choice| choice.eq_ignore_ascii_case(value));
                found.cloned().with_context(|| {
                    format!(
                        "this build has no {name} `{shown}`{}. Choose one of: {}",
                        if_near(value, choices.iter().map(String::as_str)),
                        choices.join(", ")
                    )
                })
            }
        }
    }

    /// The `setoption` line for a value that [`Self::accept`] returned.
    pub fn command(&self, value: &str) -> String {
        match self.kind {
            Kind::Button => format!("setoption name {}", self.name),
            _ => format!("setoption name {} value {value}", self.name),
        }
    }
}

/// The value after each `key` in the rest of an `option` line. The fields come in any order, and a
/// value may have blanks. A key's first word is its value, so that a choice may be called `min`.
fn fields(rest: &str, key: &str) -> impl Iterator<Item = String> {
    let keys: &[&str] =
        if rest.contains("var") { &["default", "var"] } else { &["default", "min", "max"] };
    let (mut words, mut values) = (rest.split_whitespace().peekable(), Vec::new());
    while let Some(name) = words.next() {
        let mut value = Vec::from_iter(words.next_if(|word| *word != "var"));
        value.extend(std::iter::from_fn(|| words.next_if(|word| !keys.contains(word))));
        if name == key {
            values.push(value.join(" "));
        }
    }
    values.into_iter()
}

/// Option values in the user's order. UCI ignores the case of names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings(Vec<(String, String)>);

impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(&self.0[self.position(name)?].1)
    }

    /// An option that was already set keeps its place.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        match self.position(name) {
            Some(i) => self.0[i].1 = value.into(),
            None => self.0.push((name.to_owned(), value.into())),
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<String> {
        Some(self.0.remove(self.position(name)?).1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Stockfish rebuilds its hash table when the thread count changes, so the other order
    /// would allocate and clear it twice.
    pub fn put_threads_before_hash(&mut self) {
        if let (Some(hash), Some(threads)) = (self.position("Hash"), self.position("Threads"))
            && hash < threads
        {
            self.0[hash..=threads].rotate_right(1);
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|(known, _)| known.eq_ignore_ascii_case(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(rest: &str) -> Declared {
        Declared::parse(&format!("option name {rest}")).unwrap()
    }

    #[test]
    fn values_are_sent_as_the_engine_spells_them() {
        let style = declared("Play Style type combo default Very Solid var Very Solid var Risky");
        assert_eq!(style.default, "Very Solid");
        let value = style.accept("very solid").unwrap();
        assert_eq!(style.command(&value), "setoption name Play Style value Very Solid");
        assert_eq!(declared("Ponder type check default false").accept("True").unwrap(), "true");
    }

    #[test]
    fn a_refusal_names_the_nearest_valid_value() {
        let threads = declared("Threads type spin default 1 min 1 max 1024");
        assert!(threads.accept("9999").unwrap_err().to_string().ends_with("the nearest is 1024"));
        let backend = declared("Backend type combo default blas var blas var eigen");
        assert!(
            backend.accept("eigne").unwrap_err().to_string().contains("the nearest is `eigen`")
        );
    }

    #[test]
    fn a_text_option_may_be_a_fraction_with_a_range() {
        let slope = declared("Slope type string default 1.25 min 0.5 max 4");
        assert_eq!((&*slope.default, slope.range_of_text()), ("1.25", Some(0.5..=4.0)));
        let book = declared("Book type string default my min max book");
        assert_eq!((&*book.default, book.range_of_text()), ("my min max book", None));
    }

    #[test]
    fn only_threads_moves_to_stand_before_hash() {
        let mut settings = Settings::default();
        for name in ["A", "hash", "B", "Threads", "C"] {
            settings.set(name, "1");
        }
        settings.put_threads_before_hash();
        let names: Vec<_> = settings.iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["A", "Threads", "hash", "B", "C"]);
    }

    #[test]
    fn an_options_fields_come_in_any_order() {
        let tables = declared("E type combo var None var Tables default None");
        assert_eq!(
            (tables.choices(), &*tables.default),
            (&["None", "Tables"].map(String::from)[..], "None")
        );
        assert_eq!(
            declared("E type combo default default var default var min").choices(),
            ["default", "min"]
        );
        assert_eq!(
            declared("H type spin min 1 max 9 default 4"),
            declared("H type spin default 4 max 9 min 1")
        );
    }
}
