//! A `config.json` that fastchess itself wrote, as the flags that it stands for.

use serde_json::Value;

use crate::compat::flags::Flag;
use crate::compat::json::plain;

/// A flag, the table that holds its settings, and each key with its name in that table. A key of
/// no name is the flag's only value. The flag is given if the table is `enabled` or has a `file`.
const TABLES: [(&str, &str, &str); 10] = [
    ("-resign", "resign", "movecount=move_count score=score twosided=twosided"),
    ("-draw", "draw", "movenumber=move_number movecount=move_count score=score"),
    ("-maxmoves", "maxmoves", "move_count"),
    ("-tb", "tb_adjudication", "syzygy_dirs"),
    ("-tbpieces", "tb_adjudication", "max_pieces"),
    ("-sprt", "sprt", "elo0=elo0 elo1=elo1 alpha=alpha beta=beta model=model"),
    ("-openings", "opening", "file=file format=format order=order plies=plies start=start"),
    ("-epdout", "epd", "file=file append=append_file"),
    (
        "-log",
        "log",
        "file=file level=level append=append_file compress=compress engine=engine_coms",
    ),
    (
        "-pgnout",
        "pgn",
        "file=file append=append_file notation=notation min=min nodes=track_nodes seldepth=track_seldepth \
         nps=track_nps hashfull=track_hashfull tbhits=track_tbhits timeleft=track_timeleft \
         latency=track_latency pv=track_pv match_line=additional_lines_rgx",
    ),
];

/// Flags with one setting each, by its JSON pointer.
const SINGLES: [(&str, &str); 16] = [
    ("-games", "/games"),
    ("-rounds", "/rounds"),
    ("-concurrency", "/concurrency"),
    ("-srand", "/seed"),
    ("-seeds", "/gauntlet_seeds"),
    ("-wait", "/wait"),
    ("-variant", "/variant"),
    ("-tournament", "/type"),
    ("-ratinginterval", "/ratinginterval"),
    ("-scoreinterval", "/scoreinterval"),
    ("-event", "/pgn/event_name"),
    ("-site", "/pgn/site"),
    ("-output format=", "/output"),
    ("-report penta=", "/report_penta"),
    ("-crc32 pgn=", "/pgn/crc"),
    ("-autosaveinterval", "/autosaveinterval"),
];

const SWITCHES: [(&str, &str); 8] = [
    ("-force-concurrency", "/force_concurrency"),
    ("-recover", "/recover"),
    ("-noswap", "/noswap"),
    ("-reverse", "/reverse"),
    ("-use-affinity", "/affinity"),
    ("-check-mate-pvs", "/check_mate_pvs"),
    ("-show-latency", "/show_latency"),
    ("-tbignore50", "/tb_adjudication/ignore_50_move_rule"),
];

/// A setting as a flag takes it. The file numbers the choices.
fn written(name: &str, value: &Value) -> String {
    let choices: &[&str] = match name.trim_start_matches('/') {
        "format" => &["epd", "pgn"],
        "order" => &["random", "sequential"],
        "notation" => &["san", "lan", "uci"],
        "level" => &["trace", "trace", "info", "warn", "err", "fatal"],
        "output" => &["fastchess", "cutechess"],
        "variant" => &["standard", "fischerandom"],
        "type" => &["roundrobin", "gauntlet"],
        _ => &[],
    };
    value
        .as_u64()
        .and_then(|place| choices.get(place as usize))
        .map_or_else(|| plain(value), |&word| word.into())
}

pub fn flags(config: &Value) -> Option<Vec<Flag>> {
    let flag = |name: &str, words| Flag { name: name.into(), words };
    let mut flags = Vec::new();
    for engine in config["engines"].as_array()? {
        flags.push(flag("-engine", engine_words(engine)?));
    }
    for (name, table, keys) in TABLES {
        let table = &config[table];
        let words = keys.split_whitespace().flat_map(|key| {
            let (prefix, stored) = key.split_at(key.find('=').map_or(0, |at| at + 1));
            let values = match table.get(stored) {
                Some(Value::Array(values)) => values.as_slice(),
                Some(value) => std::slice::from_ref(value),
                None => &[],
            };
            values.iter().map(move |value| format!("{prefix}{}", written(stored, value)))
        });
        let is_given =
            table["enabled"] == true || table["file"].as_str().is_some_and(|file| !file.is_empty());
        flags.extend(is_given.then(|| flag(name, words.collect())));
    }
    for (words, pointer) in SINGLES {
        let (name, prefix) = words.split_once(' ').unwrap_or((words, ""));
        if let Some(value) = config.pointer(pointer) {
            flags.push(flag(name, vec![format!("{prefix}{}", written(pointer, value))]));
        }
    }
    for (name, pointer) in SWITCHES {
        if config.pointer(pointer) == Some(&Value::Bool(true)) {
            flags.push(flag(name, Vec::new()));
        }
    }
    Some(flags)
}

fn engine_words(engine: &Value) -> Option<Vec<String>> {
    let (limit, clock) = (&engine["limit"], &engine["limit"]["tc"]);
    let seconds = |key: &str| Some(clock[key].as_f64()? / 1000.0);
    let mut words = ["name", "cmd", "dir", "args"]
        .map(|key| format!("{key}={}", engine[key].as_str().unwrap_or_default()))
        .to_vec();
    words.extend(["nodes", "plies"].map(|key| format!("{key}={}", limit[key])));
    words.push(format!("timemargin={}", clock["timemargin"]));
    words.extend((engine["restart"] == true).then(|| "restart=on".into()));
    let (time, increment, fixed) =
        (seconds("time")?, seconds("increment")?, seconds("fixed_time")?);
    if time + increment > 0.0 {
        words.push(format!("tc={}/{time}+{increment}", clock["moves"]));
    }
    words.extend((fixed > 0.0).then(|| format!("st={fixed}")));
    for pair in engine["options"].as_array()? {
        words.push(format!("option.{}={}", plain(&pair[0]), plain(&pair[1])));
    }
    Some(words)
}

pub fn has_results(config: &Value) -> bool {
    let mut counts = config["stats"].as_object().into_iter().flat_map(|pairings| pairings.values());
    counts
        .any(|counts| ["wins", "draws", "losses"].iter().any(|key| counts[key].as_u64() > Some(0)))
}
