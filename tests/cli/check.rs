//! `flagfall check`.

use crate::sandbox::Sandbox;

#[test]
fn check_ends_with_its_result_and_lists_options_on_request() {
    let check = |flags: &str| {
        Sandbox::new().flagfall(&format!("check --engine builtin {flags}")).ends(0).stdout
    };
    assert!(check("").ends_with("builtin loads, and passes every check.\n"));
    assert!(!check("").contains("Options") && check("--options").contains("Options"));
}
