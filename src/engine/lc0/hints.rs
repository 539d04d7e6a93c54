//! Warnings about backend-opts that look wrong, from the table of known keys.

use super::backend::Backend;
use super::backend_opts::OptValue;
use super::keys::Type::{self, Bool, Int, Text};
use super::keys::{BACKEND_GROUPS, WRAPPER, keys_of};
use crate::engine::Launch;
use crate::text::nearest;

/// One sentence for each backend-opt that looks wrong.
pub fn hints(launch: &Launch) -> Vec<String> {
    let Ok(backend) = Backend::of(launch) else { return Vec::new() };
    let wrapper = if backend.is_wrapper() { WRAPPER } else { &[] };
    let mut hints = Vec::new();
    for worker in backend.workers(launch) {
        let Some(mut keys) = keys_of(&worker.name) else { continue };
        keys.extend(wrapper);
        for hint in worker.opts.values().filter_map(|(key, value)| hint(&worker, &keys, key, value))
        {
            if !hints.contains(&hint) {
                hints.push(hint);
            }
        }
    }
    hints
}

fn hint(worker: &Backend, keys: &[(&str, Type)], key: &str, value: &OptValue) -> Option<String> {
    let backend = &worker.name;
    let Some((_, wanted)) = keys.iter().find(|(known, _)| *known == key) else {
        let reads_it =
            |name: &&str| keys_of(name).is_some_and(|keys| keys.iter().any(|k| k.0 == key));
        let readers: Vec<&str> =
            BACKEND_GROUPS.iter().map(|(name, _)| *name).filter(reads_it).collect();
        return Some(match nearest(key, keys.iter().map(|(known, _)| *known)) {
            _ if !readers.is_empty() => {
                format!("`{key}` is a key of {}, not of {backend}.", readers.join(" and "))
            }
            Some(near) => format!("`{key}` is no known key of {backend}; the nearest is `{near}`."),
            None if keys.is_empty() => format!("{backend} has no known keys."),
            None => format!("`{key}` is no known key of {backend}."),
        });
    };
    let without_winograd = worker.opts.get("custom_winograd") == Some(&OptValue::Bool(false));
    match (wanted, value) {
        (Bool, OptValue::Bool(_)) if key == "res_block_fusing" && without_winograd => {
            Some(format!("{backend} reads `{key}` only when `custom_winograd` is on."))
        }
        (Bool, OptValue::Bool(_)) | (Int, OptValue::Int(_)) | (Text, OptValue::Text(_)) => None,
        (Bool, _) => Some(format!("`{key}` takes true or false, in lower case and unquoted.")),
        (Int, _) => Some(format!("`{key}` takes a whole number, unquoted and without a point.")),
        (Text, _) => Some(format!("`{key}` takes a word.")),
    }
}
