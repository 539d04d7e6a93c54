//! What Lc0 says on stderr as it loads.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::backend::{Backend, search_threads};
use super::{flags, hints};
use crate::engine::{EngineInfo, Launch};
use crate::text::{excerpt, regex};

const AUTODISCOVER: &str = "<autodiscover>";

/// The facts in Lc0's start-up lines: the backends, network and cards that it really took.
#[derive(Default)]
pub struct Startup {
    search: Option<String>,
    config: Option<String>,
    pub(super) weights: Option<String>,
    /// Each backend that was created, after any switch of its own.
    backends: Vec<String>,
    left_cudnn: bool,
    gpus: Vec<String>,
    cuda: Option<String>,
    cudnn: Option<String>,
    warnings: Vec<String>,
    /// The last complaint of the `check` backend, which compares two others.
    failed_check: Option<String>,
}

impl Startup {
    pub fn parse(stderr: &str) -> Self {
        let mut seen = Self::default();
        let mut replaces_last = false;
        for line in stderr.lines() {
            let after = |label| line.strip_prefix(label).map(|rest: &str| rest.trim().to_owned());
            let named =
                regex!(r"^(Creating backend|Switching to|Switched to) \[(.+)\]").captures(line);
            if let Some((_, [verb, name])) = named.map(|found| found.extract()) {
                if std::mem::take(&mut replaces_last) || verb != "Creating backend" {
                    seen.backends.pop();
                }
                seen.backends.push(excerpt(name));
            } else if line.contains("not supported by CuDNN backend") {
                (seen.left_cudnn, replaces_last) = (true, true);
            }
            seen.search = after("Search algorithm:").or(seen.search);
            seen.config = after("Found configuration file:").or(seen.config);
            let found =
                after("Found pb network file:").or_else(|| after("Found txt network file:"));
            seen.weights = after("Loading weights file from:").or(found).or(seen.weights);
            // Some builds print a negative number here, and warn of it.
            let version = |label| after(label).filter(|v| regex!(r"^\d+(\.\d+)+$").is_match(v));
            seen.cuda = version("CUDA Runtime version:")
                .or_else(|| version("CUDA runtime version:"))
                .or(seen.cuda);
            seen.cudnn = version("Cudnn version:")
                .map(|printed| cudnn_version(&printed).unwrap_or(printed))
                .or(seen.cudnn);
            // sycl gives each card's memory under the same label as its name.
            let device = after("GPU:").filter(|text| !text.ends_with("(max allocation)"));
            let device = device
                .or_else(|| after("Selected device:"))
                .or_else(|| after("Initialized metal backend on device"));
            seen.gpus.extend(device.as_deref().map(excerpt));
            if line.starts_with("*** ERROR check failed") {
                seen.failed_check = Some(excerpt(line));
            }
            let warning = after("WARNING:").as_deref().map(excerpt);
            seen.warnings.extend(warning.filter(|warning| !seen.warnings.contains(warning)));
        }
        seen
    }

    /// Records what was loaded in `info`, makes later starts load the same, and returns any warnings.
    pub fn apply(self, launch: &mut Launch, info: &mut EngineInfo) -> Result<Vec<String>> {
        self.check_search(launch)?;
        if let Some(message) = &self.failed_check {
            bail!(
                "Lc0 said \"{message}\" Its two backends disagree; `flagfall agree` shows by how much, and which is wrong"
            );
        }
        let backend = Backend::of(launch)?;
        let mut warnings = hints::hints(launch);
        warnings.extend(self.warnings.iter().map(|warning| format!("Lc0 warns: {warning}")));

        info.backend = Some(match &self.backends[..] {
            all if backend.is_wrapper() => {
                let children = all.strip_prefix(std::slice::from_ref(&backend.name)).unwrap_or(all);
                format!("{}({})", backend.name, children.join(", "))
            }
            [only] => only.clone(),
            _ => backend.name.clone(),
        });
        if backend.workers(launch).iter().any(|worker| worker.name == "dx12")
            && launch.value("BackendOptions").is_some_and(|opts| opts.contains("gpu="))
        {
            warnings.push("dx12 numbers cards as DirectX does, integrated graphics included, and does not say which it took.".into());
        }
        if self.left_cudnn {
            warnings.push("cudnn cannot run this network, so Lc0 switched to cuda.".into());
        }
        let cards = self.gpus.len();
        if cards > 1 && backend.name != "demux" && search_threads(launch) < cards {
            warnings
                .push(format!("its {cards} GPUs need at least as many `Threads` to be kept busy."));
        }
        (info.gpus, info.cuda, info.cudnn) = (self.gpus, self.cuda, self.cudnn);

        if let Some(found) = self.weights
            && launch.value("WeightsFile") == Some(AUTODISCOVER)
        {
            let name = Path::new(&found).file_name().unwrap_or_default().display().to_string();
            warnings.push(format!(
                "no `WeightsFile` is set, so Lc0 chose the network {name} by itself."
            ));
            // It takes the newest file, which a download during the run would change.
            // A name in a Windows code page cannot be sent back.
            if !found.contains(char::REPLACEMENT_CHARACTER) {
                launch.spec.options.set("WeightsFile", found);
            }
        }
        launch.other_search = self.search.filter(|search| search != "classic");
        if self.config.is_some() {
            warnings
                .push("it reads a configuration file, whose settings are not listed here.".into());
        } else if !flags::has_config_flag(&launch.spec) && has_config_beside(launch) {
            let fix = "only the options listed apply, unless you set `ConfigFile`";
            warnings.push(format!("the lc0.config beside it is switched off; {fix}."));
        }
        Ok(warnings)
    }

    /// v0.32 picks its search by any part of the path that it was started by, folders included.
    fn check_search(&self, launch: &Launch) -> Result<()> {
        let Some(search) = &self.search else { return Ok(()) };
        let path = launch.spec.program.path().unwrap_or_default();
        let is_in =
            |part: Option<&OsStr>| part.is_some_and(|part| part.to_string_lossy().contains(search));
        let is_meant =
            search == "classic" || launch.spec.args.contains(search) || is_in(path.file_name());
        ensure!(
            is_meant || !is_in(path.parent().map(Path::as_os_str)),
            "Lc0 replaced its search with `{search}` because that word is in the name of \
             its folder. Rename the folder, or choose with args = [\"classic\"]"
        );
        Ok(())
    }
}

fn has_config_beside(launch: &Launch) -> bool {
    launch.spec.program.path().is_ok_and(|path| path.with_file_name(flags::CONFIG_FILE).is_file())
}

/// From version 9 on, cuDNN packs its number otherwise than Lc0 unpacks it: 9.10.2 is printed as 91.0.2.
fn cudnn_version(printed: &str) -> Option<String> {
    let parts =
        printed.split('.').map(|part| part.parse::<u16>().ok()).collect::<Option<Vec<_>>>()?;
    let [major @ (90..), minor, patch] = parts[..] else { return None };
    let packed = 1000 * u32::from(major) + 100 * u32::from(minor) + u32::from(patch);
    Some(format!("{}.{}.{}", packed / 10_000, packed / 100 % 100, packed % 100))
}
