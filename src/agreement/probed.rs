//! A configuration that answers probes, and remembers its answers.

use std::collections::HashMap;
use std::time::Duration;

use crate::engine::probe::{Answer, Probe, Prober};
use crate::engine::{Engine, Fault, Launch, Output, SetupError};

/// An engine under comparison.
pub struct Probed {
    pub launch: Launch,
    /// Loaded when it is first needed.
    engine: Option<Engine>,
    answers: HashMap<usize, Result<Answer, Fault>>,
    /// The last output of a process that crashed.
    pub crash: Option<Output>,
}

impl Probed {
    pub fn new(launch: Launch) -> Self {
        Self { launch, engine: None, answers: HashMap::new(), crash: None }
    }

    pub fn name(&self) -> &str {
        &self.launch.spec.name
    }

    pub async fn load(&mut self) -> Result<&mut Engine, SetupError> {
        match &mut self.engine {
            Some(engine) => Ok(engine),
            none => Ok(none.insert(Engine::start(&self.launch, None).await?)),
        }
    }

    /// Its answer to the probe of this number. The inner error is a crash or stall during the probe.
    pub async fn ask(
        &mut self,
        number: usize,
        probe: &Probe,
        allowance: Duration,
    ) -> Result<Result<Answer, Fault>, SetupError> {
        if !self.answers.contains_key(&number) {
            let prober = self.launch.kind.facts().prober;
            let answer = answer(self.load().await?, prober, probe, allowance).await;
            match (&answer, self.engine.take_if(|_| answer.is_err())) {
                (Err(Fault::Timeout), Some(engine)) => engine.abandon().await,
                (_, Some(engine)) => self.crash = Some(engine.kill().await),
                (_, None) => {}
            }
            self.answers.insert(number, answer);
        }
        Ok(self.answers[&number].clone())
    }

    /// Ends the process, which frees its card. The answers are kept.
    pub async fn unload(&mut self) {
        if let Some(engine) = self.engine.take() {
            engine.quit().await;
        }
    }
}

async fn answer(
    engine: &mut Engine,
    prober: &dyn Prober,
    probe: &Probe,
    allowance: Duration,
) -> Result<Answer, Fault> {
    tokio::time::timeout(allowance, engine.new_game()).await.map_err(|_| Fault::Timeout)??;
    let mut answer = Answer::default();
    for (index, search) in probe.searches.iter().enumerate() {
        let reply = engine.search_by(search.game.command(), &search.go, allowance).await?;
        prober.read(engine, reply, probe, index, &mut answer);
    }
    Ok(answer)
}
