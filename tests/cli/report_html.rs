//! `report.html` in a real browser.

use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, engine, in_project};

/// Opens the report in a frame of some width, uses it as a reader would, and writes down what it saw.
const READER: &str = r#"<iframe src="out/report.html" style="border: 0; width: WIDTHpx; height: 800px"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, part = id => page.getElementById(id), all = what => [...page.querySelectorAll(what)];
  const board = () => [...part("board").children].map(cell => cell.textContent || ".").join("");
  const seen = { folded: all("details").every(fold => !fold.open), top: page.querySelector("svg").getBoundingClientRect().bottom };
  all("summary").forEach(summary => summary.click());
  const boards = [board()];
  for (const step of ["next", "back", "last"]) { part(step).click(); boards.push(board()); }
  part("first").click();
  for (let ply = 1; ply < part("moves").children.length; ply++) part("next").click();
  boards.push(board());
  Object.assign(seen, { boards, scores: [part("white").textContent, part("black").textContent], text: page.body.textContent,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth, images: all("img").length,
    plots: all("figure:has(svg) figcaption").map(caption => caption.textContent).join() });
  document.querySelector("pre").textContent = JSON.stringify(seen).replace(/[<>&]/g, "?");
}</script>"#;

/// The page's DOM, and whether anything was written to the console.
fn show(sandbox: &Sandbox, file: &str) -> (String, bool) {
    let mut browser = Command::new("chromium");
    let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    browser.args(quiet.split(' ')).args([
        "--enable-logging=stderr",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]);
    #[cfg(unix)]
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let shown = browser
        .arg(format!("--user-data-dir={}", sandbox.path("profile").display()))
        .arg(sandbox.path(file))
        .output()
        .unwrap();
    (
        String::from_utf8(shown.stdout).unwrap(),
        String::from_utf8_lossy(&shown.stderr).contains("CONSOLE"),
    )
}

#[test]
#[ignore = "needs chromium"]
fn a_reader_steps_through_a_game_at_two_widths_without_a_request_or_an_error() {
    let sandbox = Sandbox::new();
    let engines =
        "--engine 'name=\"</script><img src=x>\" backend=bitboard' --engine backend=mailbox";
    let line = format!(
        "run '{}' {engines} --rounds 8 --games 40 --nodes 300 --seed 1 --epd --out out --json",
        in_project("configs/quickstart.toml")
    );
    let summary = sandbox.flagfall(&line).ends(0).json();
    // The viewer opens on the first of the last four games.
    let finals = sandbox.read("out/games.epd");
    let last = finals.lines().rev().nth(3).unwrap().split(' ').next().unwrap();
    let square = |c: char| match "kqrbnp".find(c.to_ascii_lowercase()) {
        Some(piece) => ["♚", "♛", "♜", "♝", "♞", "♟\u{fe0e}"][piece].to_owned(),
        None => ".".repeat(c.to_digit(10).unwrap_or(0) as usize),
    };
    let last: String = last.chars().map(square).collect();

    for width in ["400", "1200"] {
        sandbox.write("reader.html", READER.replace("WIDTH", width));
        let (dom, has_console_output) = show(&sandbox, "reader.html");
        assert!(!has_console_output);
        let seen: Value =
            serde_json::from_str(dom.split("pre>").nth(1).unwrap().trim_end_matches("</")).unwrap();
        assert_eq!(
            [&seen["folded"], &seen["overflow"], &seen["images"]],
            [&json!(true), &json!(0), &json!(0)]
        );
        assert!(seen["top"].as_f64().unwrap() < 800.0);
        let boards = &seen["boards"];
        assert!(
            boards[0] != boards[1]
                && boards[0] == boards[2]
                && boards[3] == last
                && boards[4] == last,
            "{boards}"
        );
        assert!(!seen["scores"].to_string().contains("no score"));
        let text = seen["text"].as_str().unwrap();
        assert!(text.contains(&format!(
            "{:.2} [-2.94, 2.94]",
            summary["match"]["sprt"]["llr"].as_f64().unwrap()
        )));
        assert!(text.contains(&summary["bench"]["engines"][0]["nps"].to_string()));
        for plot in [
            "Speed by configuration",
            "over time",
            "between its bounds",
            "Pairs by",
            "How games ended",
        ] {
            assert!(seen["plots"].as_str().unwrap().contains(plot), "{plot}");
        }
    }

    // The page's policy blocks any request and reports it on the console, so silence means none.
    sandbox.write(
        "out/report.html",
        sandbox.read("out/report.html").replace("<body>", "<body><img src=\"other.png\">"),
    );
    assert!(show(&sandbox, "reader.html").1);
}

#[test]
fn a_plots_long_label_keeps_its_figures_and_what_tells_it_apart() {
    let entry = |(end, nps)| {
        engine(&format!("{}-{end}", ["a-long-name"; 6].join("-")), &format!("--nps {nps}"))
    };
    let sandbox = Sandbox::with(&[("new", 255_000), ("old", 100_000)].map(entry).concat());
    sandbox.flagfall("bench x.toml --rounds 2 --no-agreement --out out").ends(0);
    assert!(sandbox.read("out/report.html").contains("-new: 255000 NPS, +155"));
}
