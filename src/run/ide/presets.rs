//! CMake presets that give an editor the environment without a shell.

use serde_json::{Map, Value, json};

use super::Setup;
use crate::base::diagnostic::{Diagnostic, Result};

/// The first with `include`.
pub const VERSION: u32 = 4;

pub fn presets(setups: &[&Setup<'_>]) -> Result<Value> {
    let follower = |setup: &&Setup<'_>| json!({ "name": setup.preset(), "configurePreset": setup.preset() });
    let followers: Vec<Value> = setups.iter().map(follower).collect();
    let configure: Vec<Value> = setups.iter().map(|setup| configure(setup)).collect::<Result<_>>()?;
    Ok(
        json!({ "version": VERSION, "configurePresets": configure, "buildPresets": followers, "testPresets": followers }),
    )
}

/// CMake would read `$` as the start of a macro.
fn literal(text: &str) -> String {
    text.replace('$', "${dollar}")
}

fn configure(setup: &Setup<'_>) -> Result<Value> {
    let variable = |(name, value): (String, String)| {
        let rest = if name == "PATH" { ":$penv{PATH}" } else { "" };
        (name, (literal(&value) + rest).into())
    };
    let mut preset = json!({
        "name": setup.preset(),
        "displayName": format!("cutool: {}", setup.environment.slot),
        "binaryDir": format!("${{sourceDir}}/{}", setup.build_folder()),
        "environment": setup.ready.variables(&setup.ready.path).into_iter().map(variable).collect::<Map<_, _>>(),
    });
    for fragment in setup.fragments("presets")? {
        let fields = serde_json::from_str::<Map<_, _>>(&fragment).map_err(|error| {
            Diagnostic::caused_by(&error).context("a recipe's file in editor/presets is not a JSON object")
        })?;
        fields.into_iter().for_each(|(name, value)| preset[name] = value);
    }
    Ok(preset)
}
