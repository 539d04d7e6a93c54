//! Saying in the user's terms why a key or its value was not taken.

use crate::text::{excerpt, hint, if_near, regex};

/// What people and other tools call a key, and what it is called here.
const SYNONYMS: [(&str, &str); 10] = [
    ("weights weightsfile net network", "options.WeightsFile"),
    ("threads", "options.Threads"),
    ("hash", "options.Hash"),
    ("command path exe program", "cmd"),
    ("branch commit tag", "ref"),
    ("time time_control timecontrol", "tc"),
    ("rounds", "games"),
    ("openings", "book"),
    ("parallel jobs", "concurrency"),
    ("engines", "engine"),
];

/// Serde's message in the user's terms, with the nearest valid word.
pub(super) fn helpful(message: &str) -> String {
    let Some(found) =
        regex!(r"(?s)^unknown (field|variant) `(.*?)`, expected (.*)").captures(message)
    else {
        let plain = regex!(r"(a nonzero) (u\d+|usize)").replace(message, "a whole number above 0");
        let plain = regex!(r"\b(u\d+|usize)\b").replace(&plain, "a whole number, 0 or more");
        let plain = plain.replace("f64", "a number").replace("a sequence", "a list");
        let has_comma = regex!(r#"string "\d+,\d+""#).is_match(message);
        let fix = if has_comma {
            "; write a fraction with a point, thousands with nothing, and a list in brackets"
        } else {
            ""
        };
        return excerpt(&plain.replace("field", "key")) + fix;
    };
    let (_, [kind, word, expected]) = found.extract();
    let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    let (word, choices) = (excerpt(word), known.iter().copied());
    let synonym = SYNONYMS.iter().find(|(words, key)| {
        words.split(' ').any(|other| other.eq_ignore_ascii_case(&word))
            && known.iter().any(|known| key.split('.').next() == Some(known))
    });
    match (kind, synonym) {
        ("field", Some((_, key))) => format!("unknown key `{word}`; write `{key}`"),
        ("field", _) if known.contains(&"options") && word.starts_with(char::is_uppercase) => {
            format!(
                "unknown key `{word}`{}; a UCI option is written `options.{word}`",
                if_near(&word, choices)
            )
        }
        ("field", _) => format!("unknown key `{word}`; {}", hint(&word, choices)),
        _ => format!("`{word}` is not one of {}{}", known.join(", "), if_near(&word, choices)),
    }
}
