//! Keeping home folders, user names and credentials out of what people publish.

use crate::text::regex;

/// An option's value without its folders, or not at all if it is a secret.
pub fn option_value(name: &str, value: &str) -> String {
    if regex!(r"(?i)pass(word|wd|phrase)|secret|token|credential|licen[cs]e|api.?key|user.?name")
        .is_match(name)
    {
        return "(hidden)".to_owned();
    }
    // Here, unlike in free text, a path may hold blanks. It ends at a quote or a list's separator.
    let path = regex!(r#"(^|[=;:"'])(?:~|[A-Za-z]:)?[/\\](?:[^;:"']*[/\\])?([^;:"'/\\])"#);
    let home =
        regex!(r#"(?i)(^|[=;:"'])(?:[A-Z]:)?[/\\](?:home|Users)[/\\][^/\\;:"']+[/\\]?($|[;:"'])"#);
    let value = scrub_credentials(value);
    if value.contains("://") {
        return scrub(&value);
    }
    scrub(&path.replace_all(&home.replace_all(&value, "$1/~$2"), "$1$2"))
}

/// An engine's arguments without folders and secrets. A secret may follow its flag as a separate word.
pub fn arguments(args: &[String]) -> Vec<String> {
    let flags = std::iter::once("").chain(
        args.iter().map(|arg| if arg.starts_with('-') && !arg.contains('=') { arg } else { "" }),
    );
    let shown = |(arg, flag): (&String, &str)| {
        if arg.starts_with('-') && arg.contains('=') {
            setting(arg)
        } else {
            option_value(flag, arg)
        }
    };
    args.iter().zip(flags).map(shown).collect()
}

/// A list of `name=value` settings, without folders and secrets.
pub fn settings(settings: &[String]) -> String {
    settings.iter().map(|text| setting(text)).collect::<Vec<_>>().join(", ")
}

pub fn setting(text: &str) -> String {
    match text.split_once('=') {
        Some((name, value)) => format!("{name}={}", option_value(name, value)),
        None => scrub(text),
    }
}

/// Free text, such as a comment or an engine's warning, without home folders and credentials.
pub fn scrub(text: &str) -> String {
    let home = regex!(
        r"(?i)/home/[^/\s]+|/root\b|(?:\b[A-Z]:)?[/\\]Users[/\\](?:[^/\\\n]+([/\\])|[^/\\\s]+)"
    );
    home.replace_all(&scrub_credentials(text), "~$1").into_owned()
}

/// Text with its URLs cut down to what may be shown.
pub fn scrub_credentials(text: &str) -> String {
    regex!(r"://(?:[^/@\s]+@)?([^?\s]*)(?:\?\S*)?").replace_all(text, "://$1").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_files_own_name_is_published() {
        for (name, value, shown) in [
            ("WeightsFile", "/home/ann lee/nets/a.pb.gz", "a.pb.gz"),
            ("WeightsFile", r"C:\Users\Ann Lee\a.pb.gz", "a.pb.gz"),
            ("SyzygyPath", "/home/ann/tb5:/mnt/ann/tb6/", "tb5:tb6/"),
            ("SyzygyPath", r"D:\tb5;C:\Users\Ann", "tb5;~"),
            ("BackendOptions", "gpu=0,tuner_file=/home/ann/t.txt", "gpu=0,tuner_file=t.txt"),
            ("Server", "nats://ann:pw@host:4222", "nats://host:4222"),
            ("WeightsFile", "/srv/home/a.pb.gz", "a.pb.gz"),
            ("SyzygyPath", "/home/ann", "~"),
            ("API Token", "abc", "(hidden)"),
            ("Server", "https://h.example/e?token=abc", "https://h.example/e"),
            ("", "-w/home/ann/n.pb", "-w~/n.pb"),
            ("TimeManager", "smooth(a=1/2)", "smooth(a=1/2)"),
        ] {
            assert_eq!(option_value(name, value), shown);
        }
        assert_eq!(
            settings(&["A=/x/a.pb", "B=4", "Token=/y/z"].map(String::from)),
            "A=a.pb, B=4, Token=(hidden)"
        );
        let args =
            ["/home/ann/e.py", "--token", "abc", "--weights=/home/ann/n.pb"].map(String::from);
        assert_eq!(arguments(&args), ["e.py", "--token", "(hidden)", "--weights=n.pb"]);
        assert_eq!(scrub(r"see /home/ann/x and C:\Users\Ann Lee\y"), r"see ~/x and ~\y");
    }
}
