use std::time::Duration;

use super::*;

fn experiment(text: &str) -> Result<Experiment> {
    let config = Config::parse(&format!("each.cmd = 'builtin'\n{text}"), "x.toml")?;
    Experiment::new(config.resolve(&std::env::temp_dir())?)
}

fn options(engine: &Participant) -> Vec<String> {
    engine.spec.options.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

#[test]
fn an_engines_own_values_win_over_each_and_the_match() {
    let experiment = experiment(
        "each.options = { Zeta = 1, Hash = 16, backend = 'a' }
         each.backend_opts = { x = 1, y = 2 }
         engine = [
           { options = { hash = 64 }, backend = 'b', backend_opts = { y = 3 }, time_odds = 2 },
           { backend_opts = 'z=true', nodes = 100 },
         ]
         match.tc = '1.8+0.03'",
    )
    .unwrap();
    let [first, second] = &experiment.engines[..] else { panic!() };
    assert_eq!(options(first), ["Zeta=1", "Hash=64", "Backend=b", "BackendOptions=x=1,y=3"]);
    assert_eq!(options(second), ["Zeta=1", "Hash=16", "Backend=a", "BackendOptions=z=true"]);
    assert_eq!([first, second].map(|engine| engine.limits.to_string()), ["3.6+0.06", "100 nodes"]);

    let stored = experiment.to_toml().unwrap();
    assert_eq!(Config::parse(&stored, "stored").unwrap(), experiment.config);
}

#[test]
fn unnamed_engines_are_named_by_what_sets_them_apart() {
    let text =
        "each.options.Hash = 1\nengine = [{ backend = 'a' }, { backend = 'b' }, { backend = 'b' }]";
    let names: Vec<_> =
        experiment(text).unwrap().engines.into_iter().map(|e| e.spec.name).collect();
    assert_eq!(names, ["builtin a", "builtin b", "builtin b #2"]);
}

#[test]
fn each_mistake_is_named_with_its_fix() {
    for (text, message) in [
        (
            "[match]\n\nconcurency = 2",
            "x.toml, line 4: unknown key `concurency`; the nearest is `concurrency`",
        ),
        ("[[engine]]\nThreads = 2", "`options.Threads`"),
        ("[bench]\nmethod = 'nativ'", "the nearest is `native`"),
        ("[match]\ngames = -4", "a whole number above 0"),
        ("[match]\ntc = 10+0.1", "put the time control in quotes"),
        (
            "[match]\ntc = '1,8+0,03'",
            "line 3: `1,8+0,03` is not a time control; write decimals with a point",
        ),
        ("[match]\nmovetime = 0.1", "a bare number is in ms"),
        ("[bench]\nmargin = 0,01", "write decimals with a point"),
        ("[engine]\nname = 'a'", "[[engine]]"),
        ("title = “a”", "typographic quotes"),
        (r#"each.options.WeightsFile = "C:\nets\b.pb""#, "single quotes"),
        (r#"each.options.WeightsFile = "C:\lc0\a.pb""#, "single quotes"),
        ("engine = [{}]\n[match]", "a match needs two engines"),
        ("engine = [{}, {}]\nmatch.sprt = { elo0 = 3, elo1 = 0 }", "elo0 must be below elo1"),
        ("engine = [{ name = 'a' }, { name = 'a' }]", "two engines are named `a`"),
        ("baseline = 'cudn'\nengine = [{ name = 'cudnn' }]", "the nearest is `cudnn`"),
        (
            "engine = [{ cmd = 'no-such-engine' }]",
            "engine 1: cannot find the program `no-such-engine`",
        ),
    ] {
        let error = format!("{:#}", experiment(text).unwrap_err());
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_command_line_spells_the_same_entry_as_the_file() {
    let flag = r#"cmd="C:\My Engines\lc0.exe" option.Use NNUE=false 'option.Skill Level=3' nodes=5 movetime=0.5s
                  backend-opts=a=1,(gpu=0) gpus=0,1 arg=--x args="-y 1" name=123"#;
    let file = r#"cmd = 'C:\My Engines\lc0.exe'
                  options = { "Use NNUE" = false, "Skill Level" = 3 }
                  nodes = 5
                  movetime = 500
                  backend_opts = "a=1,(gpu=0)"
                  gpus = [0, 1]
                  args = ["--x", "-y", 1]
                  name = 123"#;
    let entry: EngineConfig = flag.parse().unwrap();
    assert_eq!(entry, toml::from_str(file).unwrap());
    assert_eq!(entry.movetime, Some(Millis(Duration::from_millis(500))));
    assert_eq!("stockfish".parse::<EngineConfig>().unwrap().cmd, Some("stockfish".into()));
    assert!(
        "cmd=a bakend=x"
            .parse::<EngineConfig>()
            .unwrap_err()
            .to_string()
            .contains("the nearest is `backend`")
    );
}

#[test]
fn a_tune_takes_thousands_of_parameters_and_names_its_limit() {
    let with = |count: usize| {
        let range = |number| format!("options.w{number} = {{ min = -99, max = 99 }}\n");
        let space: String = (0..count).map(range).collect();
        experiment(&format!(
            "engine = [{{}}]\nmatch.nodes = 1\ntune.objective = 'strength'\n[tune.space]\n{space}"
        ))
    };
    assert_eq!(with(1500).unwrap().tune.unwrap().space.ranges.len(), 1500);
    assert!(format!("{:#}", with(8193).unwrap_err()).contains("8192 for SPSA"));
}

#[test]
fn files_of_one_name_are_told_apart_by_their_folders() {
    let text = "engine = [{ options.Net = '/nets/t1/n.pb' }, { options.Net = '/nets/t2/n.pb' }]";
    let names = experiment(text).unwrap().engines.into_iter().map(|e| e.spec.name);
    assert_eq!(Vec::from_iter(names), ["builtin Net=t1/n.pb", "builtin Net=t2/n.pb"]);
}
