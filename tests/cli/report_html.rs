//! `report.html` and the pages of `serve`, most of them in a real browser.

use serde_json::json;

use crate::browser::{Browser, WIDTHS};
use crate::sandbox::{Sandbox, engine, eventually, in_project};
use crate::serve::{Owned, Server};

const GAMES: &str = "[data-key=Games] > summary";
const TITLE: &str = "$('#game-title').textContent";
const PLY: &str = "[...$('#moves').children].indexOf($('#moves .now')) + 1";

fn file_url(sandbox: &Sandbox, name: &str) -> String {
    format!("file://{}", sandbox.path(name).display())
}

#[test]
#[ignore = "needs chromium"]
fn a_reader_goes_from_a_table_to_a_game_and_back_in_the_file_and_on_the_server() {
    let sandbox = Sandbox::new();
    let engines =
        "--engine 'name=\"</script><img src=x>\" backend=bitboard' --engine backend=mailbox";
    let line = format!(
        "run '{}' {engines} --rounds 8 --games 16 --nodes 300 --seed 1 --epd --out out --json",
        in_project("configs/quickstart.toml")
    );
    let summary = sandbox.flagfall(&line).ends(0).json();
    let (finals, pgn) = (sandbox.read("out/games.epd"), sandbox.read("out/games.pgn"));
    let (server, mut browser) = (Server::start(&sandbox, "out"), Browser::start(&sandbox));
    let urls =
        [file_url(&sandbox, "out/report.html"), format!("http://{}/run?path=", server.address)];

    for (url, width) in urls.iter().flat_map(|url| WIDTHS.map(|width| (url, width))) {
        browser.open(url, width);
        browser.until("!$('details[open]') && $('svg').getBoundingClientRect().bottom < 800");
        let llr = summary["match"]["sprt"]["llr"].as_f64().unwrap();
        browser.until(&format!("$('main').textContent.includes('{llr:.2} [-2.94, 2.94]')"));

        browser.click("[data-key='Speed in the games'] > summary");
        browser.click("[data-key='Speed in the games'] td a");
        browser.until("$('#count').textContent == '16 of 16 games.' && $('[name=engine]').value");
        browser.value("const it = $('[name=result]'); it.value = 'won'; it.dispatchEvent(new Event('change', { bubbles: true }))");
        let wins = &summary["match"]["wins"];
        assert_eq!(browser.value("$('#count').textContent"), format!("{wins} of 16 games."));
        browser.click("#clear");

        for number in [3, 8] {
            browser.click(&format!("#list [data-key='{number}'] a"));
            browser.until(&format!("{TITLE}.startsWith('Game {number}:')"));
            browser.press("ArrowRight");
            assert_eq!(browser.value(PLY), 1);
            browser.press("End");
            assert_eq!(browser.copied_by("#copy-fen"), finals.lines().nth(number - 1).unwrap());
            assert!(pgn.contains(&browser.copied_by("#copy-pgn")));
        }
        let last = browser.value(PLY).as_f64().unwrap();
        browser.click_at("#scores", 0.55);
        let ply = browser.value(PLY);
        assert!((0.4..0.6).contains(&(ply.as_f64().unwrap() / last)), "{ply} of {last}");
        browser.click("#flip");
        browser.until(
            "$('#board span').ariaLabel.startsWith('h1, ') && $('#board span').dataset.rank == 1",
        );

        let link = browser.value("location.href");
        browser.value("history.back()");
        browser.until(&format!(
            "{TITLE}.startsWith('Game 3:') && $('#list .now small').textContent == 3"
        ));
        browser.open(link.as_str().unwrap(), width);
        browser.until(&format!("{TITLE}.startsWith('Game 8:') && {PLY} == {ply}"));

        browser.click("[data-key='Copy a post'] > summary");
        assert_eq!(
            browser.copied_by(".copy:nth-of-type(2) button"),
            sandbox.read("out/discord.txt")
        );
        browser.value("document.querySelectorAll('details').forEach(fold => fold.open = true)");
        browser.assert_sound();
    }

    // The page's policy blocks any request and complains of it, so silence means that there was none.
    sandbox.write(
        "out/report.html",
        sandbox.read("out/report.html").replace("<main>", "<main><img src=x.png>"),
    );
    browser.open(&urls[0], WIDTHS[0]);
    eventually("a complaint", || browser.value("true") == true && !browser.complaints.is_empty());
}

#[test]
#[ignore = "needs chromium"]
fn a_live_page_gains_games_without_moving_its_reader_and_shows_a_death() {
    let sandbox = Sandbox::with(&(engine("a", "--think 2") + &engine("b", "--think 2 --seed 2")));
    let line = "match x.toml --no-agreement --nodes 50 --games 100000 --max-moves 20 --out out";
    let run = Owned(sandbox.spawn(line));
    eventually("the page", || sandbox.path("out/report.html").exists());
    let (server, mut browser) = (Server::start(&sandbox, "."), Browser::start(&sandbox));
    let games = "parseInt($('.status p').lastChild.textContent)";
    let reads_on = |browser: &mut Browser, mark: &str| {
        let top = format!("Math.round($(`{mark}`).getBoundingClientRect().top / 4)");
        let (before, count) = (browser.value(&top), browser.value(games));
        browser.until(&format!("{games} > {count} && document.readyState == 'complete'"));
        browser.until(&format!("Math.abs({top} - {before}) <= 1 && scrollY > 0"));
        browser.assert_sound();
    };

    browser.open(&file_url(&sandbox, "out/report.html"), WIDTHS[1]);
    browser.click(GAMES);
    browser.value(&format!("$(`{GAMES}`).scrollIntoView()"));
    reads_on(&mut browser, GAMES);
    browser.until("$('[data-key=Games]').open && $('.status').textContent.includes('Updated')");

    for width in WIDTHS {
        browser.open(&format!("http://{}/", server.address), width);
        browser.click(".runs a");
        browser.click(GAMES);
        browser.until("$('#list a')");
        browser.value("$('#list a').click()");
        browser.click("#next");
        let (title, listed) = (browser.value(TITLE), browser.value("$('#count').textContent"));
        reads_on(&mut browser, "#board");
        browser.until(&format!("$('#count').textContent != {listed}"));
        assert_eq!(browser.value(&format!("[{TITLE}, {PLY}]")), json!([title, 1]));
    }
    drop(run);
    browser.until("$('#state').textContent == 'dead'");
}

#[test]
fn the_page_of_a_pgn_holds_its_wins_and_stays_near_two_megabytes() {
    let game = |number: usize| {
        let result = if number == 1 { "1-0" } else { "1/2-1/2" };
        let moves = |ply: usize| {
            let choice = number >> (ply / 2) & 1;
            let (white, black) =
                [[("Nf3", "Nf6"), ("Nc3", "Nc6")], [("Ng1", "Ng8"), ("Nb1", "Nb8")]][ply % 2]
                    [choice];
            format!(
                "{}. {white} {{+0.31/14 0.250s, n=45519, sd=17, nps=151730}} {black} {{-0.28/15 0.310s, n=45519}} ",
                ply + 1
            )
        };
        let moves = String::from_iter((0..50).map(moves));
        format!("[White \"a\"]\n[Black \"b\"]\n[Result \"{result}\"]\n\n{moves}{result}\n\n")
    };
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", String::from_iter((1..=400).map(game)));
    let page = sandbox.flagfall("report games.pgn --format html").ends(0);
    assert!((1_700_000..2_100_000).contains(&page.stdout.len()), "{}", page.stdout.len());
    page.prints(" of 400 games").prints(r#""rows":[[1,0,1,"1-0""#);
}

#[test]
fn an_engine_that_won_every_game_heads_the_top_plot() {
    let games = [("a", "b", "1-0"), ("a", "c", "1-0"), ("b", "c", "1/2-1/2")].map(|(white, black, result)| {
        format!("[White \"{white}\"]\n[Black \"{black}\"]\n[Result \"{result}\"]\n\n1. e4 {result}\n\n")
    });
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", games.concat());
    sandbox.flagfall("report games.pgn --format html").ends(0).prints("a: 2/2");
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
