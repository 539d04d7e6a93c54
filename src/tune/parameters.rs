//! SPSA's parameters, from the user's ranges and from what the engine declares.

use crate::engine::{Launch, SetupError};
use crate::experiment::TunePlan;
use crate::experiment::space::Range;
use crate::stats::Parameter;
use crate::text::listed_up_to;

/// A warning names at most this many options.
const MAX_NAMED: usize = 6;

/// The parameters, and warnings about those that are not as the engine has them. Fails if the
/// engine would refuse an end of a range.
pub fn parameters(
    plan: &TunePlan,
    launch: &Launch,
) -> Result<(Vec<Parameter>, Vec<String>), SetupError> {
    let ranges = &plan.space.ranges;
    for is_upper in [false, true] {
        let mut spec = launch.spec.clone();
        for Range { option, min, max, .. } in ranges {
            spec.options.set(option, if is_upper { max } else { min }.to_string());
        }
        launch.with_spec(spec)?;
    }
    let starts_elsewhere = |range: &Range| {
        range.start.is_none()
            && present(range, launch).is_none_or(|value| !(range.min..=range.max).contains(&value))
    };
    let is_too_wide = |range: &Range| {
        let declared = launch.declared(&range.option).and_then(|option| option.range_of_text());
        declared.is_some_and(|ends| !ends.contains(&range.min) || !ends.contains(&range.max))
    };
    let warning = |holds: &dyn Fn(&Range) -> bool, text: &str| {
        let names =
            Vec::from_iter(ranges.iter().filter(|it| holds(it)).map(|it| it.option.clone()));
        (!names.is_empty()).then(|| format!("{text}: {}.", listed_up_to(&names, MAX_NAMED)))
    };
    let warnings = [
        warning(
            &starts_elsewhere,
            "SPSA cannot start from the engine's own value, which is unknown or out of range, so give a `start` for",
        ),
        warning(
            &is_too_wide,
            "The engine may ignore values beyond the range that it declares, and SPSA has a wider one for",
        ),
    ];
    let parameters = ranges.iter().map(|range| parameter(range, launch, plan)).collect();
    Ok((parameters, warnings.into_iter().flatten().collect()))
}

fn present(range: &Range, launch: &Launch) -> Option<f64> {
    launch.number::<f64>(&range.option).filter(|value| value.is_finite())
}

/// An option is an integer if the engine declares it so. Lc0 declares its floats as strings.
fn parameter(range: &Range, launch: &Launch, plan: &TunePlan) -> Parameter {
    let &Range { ref option, min, max, .. } = range;
    let integer =
        range.is_integer || launch.declared(option).is_some_and(|declared| declared.is_integer());
    let [c_end_share, r_end] = plan.default_steps();
    let c_end =
        range.c_end.unwrap_or((c_end_share * (max - min)).max(if integer { 0.5 } else { 0.0 }));
    let start = range.start.or(present(range, launch)).unwrap_or(min.midpoint(max)).clamp(min, max);
    let r_end = range.r_end.unwrap_or(r_end);
    Parameter { name: option.clone(), start, min, max, c_end, r_end, integer }
}
