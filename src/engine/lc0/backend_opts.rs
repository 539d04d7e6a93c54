//! The value of the `BackendOptions` option, in Lc0's grammar:
//!
//! ```text
//! list = [ item { "," item } [ "," ] ]
//! item = name "=" value | name [ "(" list ")" ] | "(" list ")"
//! ```

use std::fmt;
use std::str::FromStr;

use anyhow::{bail, ensure};

use crate::text::{excerpt, regex};

const MAX_NESTING: usize = 8;

/// The key of a TOML table under which its unnamed sub-dictionaries stand.
pub const CHILDREN: &str = "children";

/// Lc0's backend-opts: keys with typed values, and sub-dictionaries with or without names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BackendOpts {
    values: Vec<(String, OptValue)>,
    /// Lc0 reads a key without a value as an empty sub-dictionary of that name.
    pub children: Vec<(Option<String>, BackendOpts)>,
}

/// Backend-opts that cannot be read. The message says where, and how to write them.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "cannot read the backend-opts `{text}`: expected {wanted} {place}. Write key=value,key=value, \
     with a Windows path in quotes"
)]
pub struct BadBackendOpts {
    text: String,
    wanted: &'static str,
    place: String,
}

/// Lc0 never converts between these types.
#[derive(Clone, Debug, PartialEq)]
pub enum OptValue {
    Bool(bool),
    Int(i32),
    Float(f64),
    Text(String),
}

impl OptValue {
    pub fn from_toml(value: &toml::Value) -> Option<Self> {
        match value {
            toml::Value::Boolean(flag) => Some(Self::Bool(*flag)),
            toml::Value::Integer(n) => i32::try_from(*n).ok().map(Self::Int),
            toml::Value::Float(x) => x.is_finite().then_some(Self::Float(*x)),
            toml::Value::String(text) => Some(Self::Text(text.clone())),
            _ => None,
        }
    }
}

impl BackendOpts {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.children.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, &OptValue)> {
        self.values.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn get(&self, key: &str) -> Option<&OptValue> {
        self.values().find_map(|(known, value)| (known == key).then_some(value))
    }

    pub fn set(&mut self, key: &str, value: OptValue) {
        match self.values.iter_mut().find(|(known, _)| known == key) {
            Some((_, old)) => *old = value,
            None => self.values.push((key.to_owned(), value)),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<OptValue> {
        let place = self.values.iter().position(|(known, _)| known == key)?;
        Some(self.values.remove(place).1)
    }

    /// Sets or removes the key at the end of `path`, and tells whether there was such a place.
    /// On the way, `children` is every unnamed sub-dictionary and `children.1` the second.
    pub fn set_at(&mut self, path: &[String], value: Option<&OptValue>) -> bool {
        match (path, value) {
            ([], _) => return false,
            ([key], Some(value)) => self.set(key, value.clone()),
            ([key], None) => drop(self.remove(key)),
            ([first, rest @ ..], _) if first == CHILDREN => {
                let only: Option<usize> = rest[0].parse().ok();
                let unnamed =
                    self.children.iter_mut().filter(|(name, _)| name.is_none()).enumerate();
                let chosen = unnamed.filter(|(index, _)| only.is_none_or(|only| only == *index));
                let rest = &rest[usize::from(only.is_some())..];
                return chosen
                    .fold(false, |landed, (_, (_, child))| child.set_at(rest, value) | landed);
            }
            ([first, rest @ ..], _) => {
                let is_it = |name: &Option<String>| name.as_ref() == Some(first);
                if value.is_some() && !self.children.iter().any(|(name, _)| is_it(name)) {
                    self.children.push((Some(first.clone()), Self::default()));
                }
                let child = self.children.iter_mut().find(|(name, _)| is_it(name));
                return child.is_none_or(|(_, child)| child.set_at(rest, value));
            }
        }
        true
    }

    /// Keys of `over` win one by one; its sub-dictionaries, if it has any, win as a whole.
    pub fn overlaid(mut self, over: &Self) -> Self {
        for (key, value) in over.values() {
            self.set(key, value.clone());
        }
        if !over.children.is_empty() {
            self.children.clone_from(&over.children);
        }
        self
    }

    pub fn sorted(mut self) -> Self {
        self.values.sort_by(|a, b| a.0.cmp(&b.0));
        self
    }

    /// A nested table is a named sub-dictionary, and `children` lists the unnamed ones.
    pub fn from_table(table: &toml::Table) -> anyhow::Result<Self> {
        use toml::Value;
        let mut opts = Self::default();
        for (key, value) in table {
            match value {
                _ if let Some(value) = OptValue::from_toml(value) => opts.set(key, value),
                Value::Table(child) => {
                    opts.children.push((Some(key.clone()), Self::from_table(child)?))
                }
                Value::Array(list) if key == CHILDREN && list.iter().all(Value::is_table) => {
                    for child in list.iter().filter_map(Value::as_table) {
                        opts.children.push((None, Self::from_table(child)?));
                    }
                }
                _ => bail!(
                    "`{key}` must be true, false, text, a 32-bit number or a table; unnamed \
                         sub-dictionaries go in `{CHILDREN} = [{{ gpu = 0 }}, {{ gpu = 1 }}]`"
                ),
            }
        }
        // The grammar has no escapes, so some text cannot be written in it.
        let survives = opts.to_string().parse::<Self>()? == opts;
        ensure!(survives, "no key or value may hold both ' and \"");
        Ok(opts)
    }
}

fn is_word(text: &str) -> bool {
    regex!(r"^[A-Za-z/][A-Za-z0-9_./-]*$").is_match(text) && text != "true" && text != "false"
}

fn write_text(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    match text {
        _ if is_word(text) => f.write_str(text),
        _ if text.contains('"') => write!(f, "'{text}'"),
        _ => write!(f, "\"{text}\""),
    }
}

impl fmt::Display for OptValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            OptValue::Bool(flag) => write!(f, "{flag}"),
            OptValue::Int(n) => write!(f, "{n}"),
            // The debug form keeps the point or exponent that makes it a float.
            OptValue::Float(x) => write!(f, "{x:?}"),
            OptValue::Text(text) => write_text(f, text),
        }
    }
}

impl fmt::Display for BackendOpts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut comma = "";
        for (key, value) in self.values() {
            f.write_str(std::mem::replace(&mut comma, ","))?;
            write_text(f, key)?;
            write!(f, "={value}")?;
        }
        for (name, child) in &self.children {
            f.write_str(std::mem::replace(&mut comma, ","))?;
            name.iter().try_for_each(|name| write_text(f, name))?;
            if name.is_none() || !child.is_empty() {
                write!(f, "({child})")?;
            }
        }
        Ok(())
    }
}

impl FromStr for BackendOpts {
    type Err = BadBackendOpts;

    fn from_str(text: &str) -> Result<Self, BadBackendOpts> {
        let mut parser = Parser { rest: text };
        let whole = parser.list(0).and_then(|opts| match parser.rest.trim() {
            "" => Ok(opts),
            _ => Err("a comma"),
        });
        whole.map_err(|wanted| {
            let place = match parser.rest.trim() {
                "" => "at the end".to_owned(),
                rest => format!("at `{}`", excerpt(rest)),
            };
            BadBackendOpts { text: excerpt(text), wanted, place }
        })
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn list(&mut self, depth: usize) -> Result<BackendOpts, &'static str> {
        let mut opts = BackendOpts::default();
        loop {
            match self.quoted().or_else(|| self.word()) {
                Some(key) if self.eat('=') => opts.set(key, self.value().ok_or("a value")?),
                name if self.eat('(') => {
                    if depth == MAX_NESTING {
                        return Err("no more than 8 levels of brackets");
                    }
                    opts.children.push((name.map(str::to_owned), self.list(depth + 1)?));
                    self.eat(')').then_some(()).ok_or("a closing bracket")?;
                }
                Some(name) => opts.children.push((Some(name.to_owned()), BackendOpts::default())),
                None => return Ok(opts),
            }
            if !self.eat(',') {
                return Ok(opts);
            }
        }
    }

    fn value(&mut self) -> Option<OptValue> {
        if let Some(text) = self.quoted() {
            return Some(OptValue::Text(text.to_owned()));
        }
        if let Some(word) = self.word() {
            return Some(word.parse().map_or_else(|_| OptValue::Text(word.into()), OptValue::Bool));
        }
        // Lc0 would read 0x10 as 0 and 1-2 as 1. Here they are errors.
        let before = self.rest;
        let number = self.take(regex!(r"^[0-9.-][0-9.eExX+-]*"))?;
        let value = if number.contains(['.', 'e', 'E']) {
            number.parse().ok().filter(|x: &f64| x.is_finite()).map(OptValue::Float)
        } else {
            number.parse().ok().map(OptValue::Int)
        };
        if value.is_none() {
            self.rest = before;
        }
        value
    }

    fn word(&mut self) -> Option<&'a str> {
        self.take(regex!(r"^[A-Za-z/][A-Za-z0-9_./-]*"))
    }

    fn quoted(&mut self) -> Option<&'a str> {
        self.take(regex!(r#"^("[^"]*"|'[^']*')"#)).map(|text| &text[1..text.len() - 1])
    }

    fn take(&mut self, pattern: &regex::Regex) -> Option<&'a str> {
        let rest = self.rest.trim_start();
        let (token, rest) = rest.split_at(pattern.find(rest)?.end());
        self.rest = rest;
        Some(token)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn tidied(text: &str) -> Result<String, BadBackendOpts> {
        text.parse::<BackendOpts>().map(|opts| opts.to_string())
    }

    #[test]
    fn types_survive_and_the_last_of_two_keys_wins() {
        let forum = "backend=cuda-fp16,res_block_fusing=true,(gpu=0),(gpu=1),(gpu=2),(gpu=3)";
        assert_eq!(tidied(forum).unwrap(), forum);
        assert_eq!(
            tidied("a = 1. , b='1', c='true', d=True,").unwrap(),
            r#"a=1.0,b="1",c="true",d=True"#
        );
        assert_eq!(tidied("batch_size=8,batch_size=16,").unwrap(), "batch_size=16");
    }

    #[test]
    fn an_error_shows_where_it_is() {
        for (text, part) in [
            ("(batch_size=16", "a closing bracket at the end"),
            (r"file=C:\a", r"a comma at `:\a`"),
            ("seed=0x10", "a value at `0x10`"),
            ("a=1 b=2", "a comma at `b=2`"),
            (&"(".repeat(100_000), "no more than 8 levels"),
        ] {
            assert!(tidied(text).unwrap_err().to_string().contains(part), "{text}");
        }
    }

    #[test]
    fn a_table_spells_both_kinds_of_sub_dictionary() {
        let table = "x = 1.0\nblas = { batch_size = 16 }\nchildren = [{ gpu = 0 }, { gpu = 1 }]";
        let opts = BackendOpts::from_table(&table.parse().unwrap()).unwrap();
        assert_eq!(opts.to_string(), "x=1.0,blas(batch_size=16),(gpu=0),(gpu=1)");
    }

    fn any_opts() -> impl Strategy<Value = BackendOpts> {
        let text = || "[a-z_]{1,6}|true|[ -&(-~é]{0,6}|[ !#-~]{0,6}";
        let value = prop_oneof![
            any::<bool>().prop_map(OptValue::Bool),
            any::<i32>().prop_map(OptValue::Int),
            (prop::num::f64::NORMAL | prop::num::f64::ZERO).prop_map(OptValue::Float),
            text().prop_map(OptValue::Text),
        ];
        let flat = prop::collection::btree_map(text(), value, 0..4).prop_map(|values| {
            BackendOpts { values: values.into_iter().collect(), children: Vec::new() }
        });
        flat.clone().prop_recursive(3, 12, 3, move |inner| {
            let children = prop::collection::vec((prop::option::of(text()), inner), 0..3);
            (flat.clone(), children).prop_map(|(opts, children)| BackendOpts { children, ..opts })
        })
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn what_is_printed_reads_back_the_same(opts in any_opts()) {
            prop_assert_eq!(opts.to_string().parse(), Ok(opts));
        }
    }
}
