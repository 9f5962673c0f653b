//! Shares `[conda]` out in a cross build: libraries are for the target, and programs for the build machine.
//!
//! A channel's list does not say which packages hold programs, so by default a package is taken for both.

use std::collections::BTreeMap;

use globset::GlobSet;

use super::Index;
use super::solve::{Pool, Problem, Solution};
use crate::base::diagnostic::Result;

/// The packages that are known to serve only one of the machines.
pub struct Roles {
    pub programs: GlobSet,
    pub libraries: GlobSet,
}

/// The archives for the target, and those for the build machine. Both problems have the manifest's `wanted`.
pub fn solve_cross(
    target: &Problem<'_>,
    build: &Problem<'_>,
    roles: &Roles,
    index: &dyn Index,
) -> Result<[Solution; 2]> {
    let without = |others: &GlobSet| {
        let own = target.wanted.iter().filter(|(name, _)| !others.is_match(name));
        BTreeMap::from_iter(own.map(|(name, spec)| (name.clone(), spec.clone())))
    };
    let (mut for_target, for_build) = (without(&roles.programs), without(&roles.libraries));
    let target = Problem { wanted: &for_target.clone(), ..target.clone() };
    let build = Problem { wanted: &for_build, ..build.clone() };
    let (target, build) = (Pool::gather(&target, index)?, Pool::gather(&build, index)?);

    // A package that does not exist for the target can only be meant for its programs.
    for (name, spec) in &for_build {
        let alone = BTreeMap::from([(name.clone(), spec.clone())]);
        if !target.has_own_build(name) && target.pins(&alone).is_err() && build.pins(&alone).is_ok() {
            for_target.remove(name);
        }
    }
    let target_pins = target.pins(&for_target)?;

    // The others come as far as they fit, and in the target's version if they can: protoc must match its library.
    let (both, mut wanted): (BTreeMap<_, _>, BTreeMap<_, _>) =
        for_build.clone().into_iter().partition(|(name, _)| for_target.contains_key(name));
    let mut build_pins = build.pins(&wanted)?;
    for (name, spec) in both {
        let Some(file) = target_pins.get(&name).and_then(|pin| pin.conda_file()) else { continue };
        let variant = spec.value.split_once(' ').map_or("", |(_, variant)| variant);
        for spec in [spec.with(format!("=={} {variant}", file.version)), spec.clone()] {
            let mut more = wanted.clone();
            more.insert(name.clone(), spec);
            if let Ok(pins) = build.pins(&more) {
                (wanted, build_pins) = (more, pins);
                break;
            }
        }
    }
    Ok([target_pins, build_pins])
}
