//! `add` and `remove`. Neither touches a file unless the result resolves.

use std::process::ExitCode;

use toml_edit::Value;

use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::version::Requirement;
use crate::cli::Outcome;
use crate::ops::Context;
use crate::project::Project;
use crate::project::manifest::edit::Editor;
use crate::project::manifest::{DEFAULT_PROFILE, Manifest, Tool};
use crate::project::resolve::{self, Unlock};

#[derive(Debug, clap::Args)]
pub struct AddArgs {
    /// TOOL or TOOL@VERSION [default: the best version that fits]
    #[arg(required = true, value_name = "TOOL")]
    tools: Vec<String>,
    /// An option of the first tool, such as components=cublas,cufft
    #[arg(short, long, value_name = "KEY=VALUE")]
    option: Vec<String>,
    /// Change this profile only
    #[arg(short, long, default_value = DEFAULT_PROFILE)]
    profile: String,
}

#[derive(Debug, clap::Args)]
pub struct RemoveArgs {
    #[arg(required = true, value_name = "TOOL")]
    tools: Vec<String>,
    /// Change this profile only
    #[arg(short, long, default_value = DEFAULT_PROFILE)]
    profile: String,
}

pub fn add(context: &Context, args: AddArgs) -> Outcome {
    let mut project = context.project()?;
    let (manifest, catalog) = (Manifest::parse(&project.manifest)?, project.catalog()?);
    let present = &manifest.profile(&args.profile).or_else(|_| manifest.profile(DEFAULT_PROFILE))?.tools;
    let mut editor = Editor::new(&project.manifest.text, &args.profile)?;
    let mut open = Vec::new();
    for (index, argument) in args.tools.iter().enumerate() {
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
        let options = args.option.iter().filter(|_| index == 0).map(option).collect::<Result<Vec<_>>>()?;
        let version = version.value.filter(|version| *version != Requirement::Any).map(|version| version.to_string());
        editor.add(&name.value, version.as_deref(), &options)?;
        if version.is_none() && present.get(&name.value).is_none_or(|tool| tool.version.value.is_none()) {
            open.push(name.value);
        }
    }
    set_text(&mut project, editor.finish());
    pin_versions(context, &mut project, &args.profile, &open)?;
    save(context, project)
}

/// Writes the version that the resolver takes for each of `tools` in place of `*`, if all environments agree on it.
pub fn pin_versions(context: &Context, project: &mut Project, profile: &str, tools: &[String]) -> Result<()> {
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

pub fn remove(context: &Context, args: RemoveArgs) -> Outcome {
    let mut project = context.project()?;
    let resolved = project.resolve(Manifest::parse(&project.manifest)?, Unlock::Nothing, context);
    let mut editor = Editor::new(&project.manifest.text, &args.profile)?;
    for tool in args.tools.iter().map(|tool| tool.to_lowercase()) {
        if !editor.remove(&tool)? {
            // It comes by default, or from the tables that the profile inherits.
            let resolved = resolved.as_ref().map_err(|error| Diagnostic::caused_by(error))?;
            let (_, environment) = resolved.select(&args.profile, None)?;
            let locked = environment.packages.iter().map(|package| package.tool.as_str());
            environment.package(&tool).ok_or_else(|| Diagnostic::unknown("tool of this project", &tool, locked))?;
            editor.leave_out(&tool)?;
        }
    }
    set_text(&mut project, editor.finish());
    save(context, project)
}

fn set_text(project: &mut Project, text: String) {
    project.manifest = Source::new(&project.manifest.path, text);
}

pub fn save(context: &Context, mut project: Project) -> Outcome {
    let resolved = context.resolve(&project, Unlock::Nothing)?;
    atomic::replace(&project.manifest.path, &project.manifest.text)?;
    context.save_lock(&mut project, &resolved)?;
    Ok(ExitCode::SUCCESS)
}
