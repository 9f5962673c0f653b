//! CMake presets that give an editor the environment without a shell.

use serde_json::{Map, Value, json};

use super::Setup;

/// The first with `include`.
pub const VERSION: u32 = 4;

pub fn presets(setups: &[&Setup<'_>]) -> Value {
    let follower = |setup: &&Setup<'_>| json!({ "name": setup.preset(), "configurePreset": setup.preset() });
    let followers: Vec<Value> = setups.iter().map(follower).collect();
    let configure: Vec<Value> = setups.iter().map(|setup| configure(setup)).collect();
    json!({ "version": VERSION, "configurePresets": configure, "buildPresets": followers, "testPresets": followers })
}

/// CMake would read `$` as the start of a macro.
fn literal(text: &str) -> String {
    text.replace('$', "${dollar}")
}

fn configure(setup: &Setup<'_>) -> Value {
    let variable = |(name, value): (&String, &String)| {
        (name.clone(), (literal(value) + if name == "PATH" { ":$penv{PATH}" } else { "" }).into())
    };
    let has = |tool| setup.environment.package(tool).is_some();
    let mut preset = json!({
        "name": setup.preset(),
        "displayName": format!("cutool: {}", setup.environment.slot),
        "generator": if has("ninja") { "Ninja" } else { "Unix Makefiles" },
        "binaryDir": format!("${{sourceDir}}/{}", setup.build_folder()),
        "cacheVariables": { "CMAKE_EXPORT_COMPILE_COMMANDS": "ON" },
        "environment": setup.variables.iter().map(variable).collect::<Map<_, _>>(),
    });
    if let Some(file) = setup.variables.get("CMAKE_TOOLCHAIN_FILE") {
        preset["toolchainFile"] = literal(file).into();
    }
    if has("cmake") {
        preset["cmakeExecutable"] = setup.root.join("cmake/bin/cmake").to_string_lossy().into();
    }
    preset
}
