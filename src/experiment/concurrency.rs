//! The key `concurrency`.

use std::num::NonZeroUsize;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::text::{Scalar, excerpt};

/// How many games are played at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concurrency {
    /// As many as the machine has room for.
    Auto,
    Games(NonZeroUsize),
}

impl Concurrency {
    pub fn games(self) -> Option<usize> {
        match self {
            Self::Auto => None,
            Self::Games(games) => Some(games.get()),
        }
    }
}

/// A `concurrency` that cannot be parsed, as it was written.
#[derive(Debug, thiserror::Error)]
#[error("expected a whole number above 0, or \"auto\", not `{0}`")]
pub struct InvalidConcurrency(String);

impl FromStr for Concurrency {
    type Err = InvalidConcurrency;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        text.trim().parse().map(Self::Games).map_err(|_| InvalidConcurrency(excerpt(text)))
    }
}

impl Serialize for Concurrency {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Auto => to.serialize_str("auto"),
            Self::Games(games) => games.serialize(to),
        }
    }
}

impl<'de> Deserialize<'de> for Concurrency {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Scalar::deserialize(from)?.0.parse().map_err(serde::de::Error::custom)
    }
}
