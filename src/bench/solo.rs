//! Sampling one configuration at a time, with nothing left loaded in between, as a tune needs.

use super::backendbench::Point;
use super::native::{Refusal, Task};
use super::search::Searches;
use crate::engine::{Launch, SetupError};
use crate::experiment::{BenchPlan, Method};

pub struct Solo {
    launch: Launch,
    way: Way,
}

enum Way {
    Native(Task),
    Uci,
    Backend(Point),
}

impl Solo {
    pub async fn new(plan: &BenchPlan, method: Method, launch: Launch) -> Result<Self, Refusal> {
        let way = match method {
            Method::Native => Way::Native(
                Task::new(plan, &launch)
                    .map_err(|why| Refusal::Unreachable(SetupError::new(&launch.spec, why)))?,
            ),
            Method::Uci => Way::Uci,
            Method::Backendbench => {
                Way::Backend(Point::find(plan, &launch, None).await.map_err(Refusal::Failed)?.0)
            }
        };
        Ok(Self { launch, way })
    }

    /// Its nodes per second.
    pub async fn measure(&self, plan: &BenchPlan) -> Result<f64, Refusal> {
        let sample = match &self.way {
            Way::Native(task) => task.measure(&self.launch).await?,
            Way::Backend(point) => point.measure(&self.launch).await.map_err(Refusal::Failed)?,
            Way::Uci => Searches::once(plan, &self.launch).await.map_err(Refusal::Failed)?,
        };
        Ok(sample.nps)
    }
}
