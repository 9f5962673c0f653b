//! `add` and `remove`. Neither touches a file unless the result resolves.

use std::collections::BTreeSet;

use toml_edit::Value;

use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::version::{Requirement, Version};
use crate::ops::Context;
use crate::project::manifest::edit::Editor;
use crate::project::manifest::{DEFAULT_PROFILE, Manifest, Tool};
use crate::project::package::Package;
use crate::project::resolve::{self, Unlock};
use crate::project::{Project, conda};

/// Each of `tools` is TOOL or conda:PACKAGE, perhaps with @VERSION. `options` are KEY=VALUE, for the first tool.
pub fn add(context: &Context, tools: &[String], options: &[String], profile: &str) -> Result<()> {
    let (original, _guard) = context.project_to_change()?;
    let mut project = original.clone();
    let (manifest, catalog) = (Manifest::parse(&project.manifest)?, project.catalog()?);
    let present = &manifest.profile(profile).or_else(|_| manifest.profile(DEFAULT_PROFILE))?.tools;
    let mut editor = Editor::new(&project.manifest.text, profile)?;
    let mut open = Vec::new();
    for (index, argument) in tools.iter().enumerate() {
        if conda::edit::split_argument(argument).is_some() {
            if index == 0 && !options.is_empty() {
                let error = Diagnostic::new("a conda package has no options");
                return Err(error.hint("choose a build with the version, as in 'conda:hdf5@1.14 nompi*'"));
            }
            continue;
        }
        let Tool { name, version, .. } = Tool::from_argument(argument)?;
        let recipes = catalog.recipes(&name.value)?;
        let option = |text: &String| {
            let (key, value) = text
                .split_once('=')
                .ok_or_else(|| Diagnostic::new(format!("write the option `{text}` as KEY=VALUE")))?;
            Ok((
                key.to_owned(),
                if resolve::takes_list(recipes, key) { Value::from_iter(value.split(',')) } else { value.into() },
            ))
        };
        let options = options.iter().filter(|_| index == 0).map(option).collect::<Result<Vec<_>>>()?;
        let version = version.value.filter(|version| *version != Requirement::Any).map(|version| version.to_string());
        editor.add(&name.value, version.as_deref(), &options)?;
        if version.is_none() && present.get(&name.value).is_none_or(|tool| tool.version.value.is_none()) {
            open.push(name.value);
        }
    }
    set_text(&mut project, editor.finish());
    let mut open_packages = Vec::new();
    for (name, version) in tools.iter().filter_map(|argument| conda::edit::split_argument(argument)) {
        if version.is_some() || !has_package(&project, profile, &name)? {
            set_package(&mut project, profile, &name, Some(version.unwrap_or("*").into()))?;
            open_packages.extend(version.is_none().then_some(name));
        }
    }
    pin_versions(context, &mut project, profile, &open)?;
    pin_package_versions(context, &mut project, profile, &open_packages)?;
    save(context, project, || original.refuse_if_changed())
}

/// As [`pin_versions`], for packages of `[conda]`. Each gets the first two numbers of its version.
fn pin_package_versions(context: &Context, project: &mut Project, profile: &str, names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let lock = project.resolve(Manifest::parse(&project.manifest)?, Unlock::Nothing, context)?.lock;
    for name in names {
        let affected = lock.environments.iter().filter(|old| [DEFAULT_PROFILE, &old.slot.profile].contains(&profile));
        let archives = affected.filter_map(|environment| environment.package(conda::TOOL)).flat_map(Package::archives);
        let files = archives.filter_map(|(_, archive)| archive.conda_file()).filter(|file| file.name == name);
        let versions = BTreeSet::from_iter(files.map(|file| Vec::from_iter(file.version.split('.').take(2)).join(".")));
        if let [version] = &Vec::from_iter(versions)[..]
            && version.parse::<Version>().is_ok()
        {
            set_package(project, profile, name, Some(version.into()))?;
        }
    }
    Ok(())
}

/// A profile that does not exist yet has the default one's packages.
fn has_package(project: &Project, profile: &str, name: &str) -> Result<bool> {
    let manifest = Manifest::parse(&project.manifest)?;
    Ok(manifest.profile(profile).or_else(|_| manifest.profile(DEFAULT_PROFILE))?.conda.contains_key(name))
}

fn set_package(project: &mut Project, profile: &str, name: &str, value: Option<Value>) -> Result<()> {
    set_text(project, conda::edit::set(&project.manifest.text, profile, name, value)?);
    Ok(())
}

fn remove_package(project: &mut Project, profile: &str, name: &str) -> Result<()> {
    let manifest = Manifest::parse(&project.manifest)?;
    let asked = &manifest.profile(profile)?.conda;
    if !asked.contains_key(name) {
        return Err(Diagnostic::unknown("package of [conda]", name, asked.keys().map(String::as_str)));
    }
    let inherited = profile != DEFAULT_PROFILE && manifest.profile(DEFAULT_PROFILE)?.conda.contains_key(name);
    set_package(project, profile, name, inherited.then(|| false.into()))
}

/// Writes the version that the resolver takes for each of `tools` in place of `*`, if all environments agree on it.
pub(super) fn pin_versions(context: &Context, project: &mut Project, profile: &str, tools: &[String]) -> Result<()> {
    let resolved = project.resolve(Manifest::parse(&project.manifest)?, Unlock::Nothing, context)?;
    let mut editor = Editor::new(&project.manifest.text, profile)?;
    for tool in tools {
        let affected = resolved
            .lock
            .environments
            .iter()
            .filter(|environment| [DEFAULT_PROFILE, &environment.slot.profile].contains(&profile));
        let recipes = resolved.catalog.recipes(tool)?;
        let chosen = affected.filter_map(|environment| {
            recipes.iter().find(|recipe| environment.package(tool).is_some_and(|package| package.recipe == recipe.id))
        });
        let mut versions: Vec<String> = chosen.map(|recipe| resolved.catalog.short_version(recipe)).collect();
        versions.dedup();
        if let [version] = &versions[..] {
            editor.add(tool, Some(version), &[])?;
        }
    }
    set_text(project, editor.finish());
    Ok(())
}

pub fn remove(context: &Context, tools: &[String], profile: &str) -> Result<()> {
    let (original, _guard) = context.project_to_change()?;
    let mut project = original.clone();
    let resolved = project.resolve(Manifest::parse(&project.manifest)?, Unlock::Nothing, context);
    for (name, _) in tools.iter().filter_map(|argument| conda::edit::split_argument(argument)) {
        remove_package(&mut project, profile, &name)?;
    }
    let mut editor = Editor::new(&project.manifest.text, profile)?;
    for tool in tools.iter().filter(|tool| conda::edit::split_argument(tool).is_none()).map(|tool| tool.to_lowercase())
    {
        if !editor.remove(&tool)? {
            // It comes by default, or from the tables that the profile inherits.
            let resolved = resolved.as_ref().map_err(|error| Diagnostic::caused_by(error))?;
            let of_profile =
                resolved.lock.environments.iter().filter(|environment| environment.slot.profile == profile);
            let Some(environment) = of_profile.max_by_key(|environment| environment.package(&tool).is_some()) else {
                return resolved.manifest.profile(profile).map(drop);
            };
            let locked = environment.packages.iter().map(|package| package.tool.as_str());
            if environment.package(&tool).is_none() {
                return Err(if environment.asked.conda.contains_key(&tool) {
                    Diagnostic::new(format!("{tool} is under [conda]"))
                        .hint(format!("run `cutool remove conda:{tool}`"))
                } else {
                    Diagnostic::unknown("tool of this project", &tool, locked)
                });
            }
            editor.leave_out(&tool)?;
        }
    }
    set_text(&mut project, editor.finish());
    save(context, project, || original.refuse_if_changed())
}

fn set_text(project: &mut Project, text: String) {
    project.manifest = Source::new(&project.manifest.path, text);
}

/// Writes the manifest and its lock, if it resolves and `last_check` passes then. The caller holds the guard.
pub(super) fn save(context: &Context, mut project: Project, last_check: impl FnOnce() -> Result<()>) -> Result<()> {
    let resolved = context.resolve(&project, Unlock::Nothing)?;
    last_check()?;
    atomic::replace(&project.manifest.path, &project.manifest.text)?;
    context.save_lock(&mut project, &resolved)
}
