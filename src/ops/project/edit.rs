//! `add` and `remove`. Neither touches a file unless the result resolves.

use toml_edit::Value;

use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::version::Requirement;
use crate::ops::Context;
use crate::project::Project;
use crate::project::manifest::edit::Editor;
use crate::project::manifest::{DEFAULT_PROFILE, Manifest, Tool};
use crate::project::resolve::{self, Unlock};

/// Each of `tools` is TOOL or TOOL@VERSION. `options` are KEY=VALUE, for the first tool.
pub fn add(context: &Context, tools: &[String], options: &[String], profile: &str) -> Result<()> {
    let (original, _guard) = context.project_to_change()?;
    let mut project = original.clone();
    let (manifest, catalog) = (Manifest::parse(&project.manifest)?, project.catalog()?);
    let present = &manifest.profile(profile).or_else(|_| manifest.profile(DEFAULT_PROFILE))?.tools;
    let mut editor = Editor::new(&project.manifest.text, profile)?;
    let mut open = Vec::new();
    for (index, argument) in tools.iter().enumerate() {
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
    pin_versions(context, &mut project, profile, &open)?;
    save(context, project, || original.refuse_if_changed())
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
    let mut editor = Editor::new(&project.manifest.text, profile)?;
    for tool in tools.iter().map(|tool| tool.to_lowercase()) {
        if !editor.remove(&tool)? {
            // It comes by default, or from the tables that the profile inherits.
            let resolved = resolved.as_ref().map_err(|error| Diagnostic::caused_by(error))?;
            let (_, environment) = resolved.select(profile, None)?;
            let locked = environment.packages.iter().map(|package| package.tool.as_str());
            environment.package(&tool).ok_or_else(|| Diagnostic::unknown("tool of this project", &tool, locked))?;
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
