//! `flagfall serve`: what it answers, and what it refuses.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::Value;

use crate::repository::Repository;
use crate::sandbox::{Sandbox, engine, eventually};

/// A process that is killed when its test ends, however it ends.
pub struct Owned(pub Child);

impl Drop for Owned {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Server {
    pub address: String,
    _process: Owned,
}

impl Server {
    pub fn start(sandbox: &Sandbox, folder: &str) -> Self {
        let mut process = Owned(sandbox.spawn(&format!("serve {folder} --listen 127.0.0.1:0")));
        let url =
            BufReader::new(process.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self {
            address: url.trim_start_matches("http://").trim_end_matches('/').into(),
            _process: process,
        }
    }

    /// The status and the body.
    fn ask(&self, request: &str, host: &str) -> (u16, String) {
        let (mut stream, mut response) =
            (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn get(&self, path: &str) -> String {
        self.ask(&format!("GET {path}"), &self.address).1
    }

    fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(path)).unwrap_or_default()
    }

    #[track_caller]
    fn comes_to_show(&self, path: &str, part: &str) {
        eventually(&format!("`{part}` in {path}"), || self.get(path).contains(part));
    }
}

const SHORT: &str = "match x.toml --nodes 50 --games 6 --max-moves 8";

fn two_engines() -> Sandbox {
    let engines = engine("a", "--think 1") + &engine("b", "--think 1 --seed 2");
    Sandbox::with(&format!("agreement.enabled = false\n{engines}"))
}

#[test]
fn it_lists_the_queue_and_the_runs_newest_first_and_opens_every_game() {
    let sandbox = two_engines();
    sandbox.flagfall(&format!("{SHORT} --title Older --out runs/one")).ends(0);
    sandbox.flagfall(&format!("{SHORT} --concurrency 2 --title '<i>Newer' --out runs/a&b")).ends(0);
    sandbox
        .flagfall(&format!("queue add -- {SHORT} --title /home/ann/Queued --out elsewhere"))
        .ends(0);
    sandbox.flagfall("queue run --until-empty").ends(0);
    let server = Server::start(&sandbox, "runs");

    let page = server.get("/");
    let places = ["~/Queued", "i&#62;Newer", "Older"].map(|title| page.find(title).expect(title));
    assert!(places.is_sorted() && !page.contains("<i>Newer") && !page.contains("/home/ann"));
    assert!(
        page.contains("\"run?path=a%26b\"") && page.contains("\"run?entry=1&#38;path=\""),
        "{page}"
    );
    server.comes_to_show("/run?entry=1&path=", "in 6 games");
    assert_eq!(server.json("/api/runs"), sandbox.flagfall("history runs --json").json());

    eventually("every game", || server.json("/games?path=a%26b&after=4")["rows"][1][0] == 6);
    let game = |number| server.json(&format!("/game?path=a%26b&number={number}"))["pgn"].take();
    let pgn: String = (1..=6).map(|number| game(number).as_str().unwrap().to_owned()).collect();
    assert_eq!(pgn, sandbox.read("runs/a&b/games.pgn"));
    assert_eq!(server.get("/game?path=one&number=7"), "there is no game 7");
}

#[test]
fn it_tells_a_running_run_from_a_dead_and_a_stopped_one() {
    let sandbox = two_engines();
    let run =
        Owned(sandbox.spawn("match x.toml --nodes 50 --games 100000 --max-moves 8 --out out"));
    eventually("a game", || sandbox.recorded("game") > 0);
    let server = Server::start(&sandbox, ".");
    let is_now = |state: &str| {
        for path in ["/", "/run?path=out"] {
            server.comes_to_show(path, &format!(">{state}</b>"));
        }
    };
    is_now("running");
    server.comes_to_show("/run?path=out", " left</p>");
    drop(run);
    is_now("dead");

    // The resume cuts off a torn line that the server has already seen.
    let journal = std::fs::File::options().append(true).open(sandbox.path("out/journal.jsonl"));
    journal.unwrap().write_all(b"{\"game\":{\"id").unwrap();
    std::thread::sleep(std::time::Duration::from_millis(300));
    let games =
        sandbox.flagfall("resume out --max-time 0.2 --json").ends(0).json()["match"]["games"]
            .take();
    is_now("stopped");
    server.comes_to_show("/run?path=out", &format!(" {games} of 100000 games"));
}

#[test]
fn a_patch_has_its_verdict_in_words_and_links_to_its_runs_and_back() {
    let repository = Repository::new("[match]\ngames = 2\nnodes = 50\nmax_moves = 6");
    repository.branch("patch", "--nodes 7", "Patch");
    repository.0.flagfall("test patch --out c/t").ends(0);
    let server = Server::start(&repository.0, "c");
    server.comes_to_show("/", "patch is undecided");
    server.comes_to_show("/run?path=t", "\"run?path=t/1-patch-stage-1\"");
    server.comes_to_show("/run?path=t/1-patch-stage-1", "\"run?path=t\"");

    assert!(repository.0.read("c/t/report.html").contains("\"1-patch-stage-1/report.html\""));
    assert!(repository.0.read("c/t/1-patch-stage-1/report.html").contains("\"../report.html\""));
    let history = repository.0.flagfall("history c --format html").ends(0);
    history.prints("patch is undecided").prints("\"c/t/report.html\"");
}

#[test]
fn it_only_reads_and_only_its_own_runs() {
    let sandbox = two_engines();
    sandbox.flagfall(&format!("{SHORT} --title Private --out outside")).ends(0);
    sandbox.flagfall(&format!("{SHORT} --out runs/inside")).ends(0);
    let links = "ln -s ../outside runs/linked && cp -r runs/inside runs/files \
                 && ln -sf ../../outside/journal.jsonl ../../outside/summary.json runs/files && touch then";
    sandbox.shell(links).ends(0);
    let server = Server::start(&sandbox, "runs");

    let outside =
        sandbox.path("outside").display().to_string().replace(' ', "%20").replace('ë', "%C3%AB");
    for path in
        ["../outside", "%2E%2E/outside", "inside/../../outside", &outside, "linked", "files"]
    {
        for route in ["run", "games", "game"] {
            assert_eq!(
                server.ask(&format!("GET /{route}?number=1&path={path}"), "localhost").0,
                404
            );
        }
    }
    assert!(["/", "/api/runs"].iter().all(|path| !server.get(path).contains("Private")));
    for (request, host, status) in [
        ("GET /run?path=inside", "localhost", 200),
        ("GET /run?path=inside", "example.org", 403),
        ("POST /run?path=inside", "localhost", 405),
        ("GET /inside/journal.jsonl", "localhost", 404),
    ] {
        assert_eq!(server.ask(request, host).0, status, "{request} {host}");
    }
    assert_eq!(sandbox.shell("find . -newer then").ends(0).stdout, "");
}
