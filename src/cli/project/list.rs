use std::process::ExitCode;

use serde_json::json;

use crate::base::diagnostic::Result;
use crate::cli::{Outcome, output};
use crate::ops::Context;
use crate::ops::project::list;
use crate::project::catalog::{Catalog, Files, Recipe, Status};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A tool, to see its options; or `targets`, or `gpus` [default: every tool]
    topic: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the digests of all that this cutool ships, for recipes/released
    #[arg(long, hide = true, exclusive = true)]
    digests: bool,
}

pub fn run(context: &Context, args: Args) -> Outcome {
    if args.digests {
        return output::print(Catalog::load(&Files::new())?.digests()?).map(|()| ExitCode::SUCCESS);
    }
    let project = context.any_project()?;
    let catalog = project.catalog()?;
    match args.topic.map(|topic| topic.to_lowercase()).as_deref() {
        Some("targets") => targets(&catalog, args.json)?,
        Some("gpus") => gpus(&catalog, args.json)?,
        tool => {
            let recipes = list::recipes(&catalog, tool)?;
            let locked_ids = list::locked_recipes(&project, &catalog)?;
            let locked = |recipe: &Recipe| locked_ids.contains(&recipe.id);
            if !args.json && tool.is_none() {
                return overview(&catalog, &recipes, locked).map(|()| ExitCode::SUCCESS);
            }
            tools(&recipes, locked, args.json)?;
            if !args.json {
                options(&recipes)?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// One line for each tool. `recipes` are sorted by tool and version.
fn overview(catalog: &Catalog, recipes: &[&Recipe], locked: impl Fn(&Recipe) -> bool) -> Result<()> {
    let version = |alike: &[&Recipe]| {
        let mark = if alike.iter().any(|recipe| recipe.status() == Status::Proven) { "" } else { "*" };
        let text = catalog.short_version(alike[0]) + mark;
        if alike.iter().any(|recipe| locked(recipe)) { format!("[{text}]") } else { text }
    };
    let row = |own: &[&Recipe]| {
        let versions = own.chunk_by(|a, b| catalog.short_version(a) == catalog.short_version(b)).map(version);
        let description = own[own.len() - 1].definition.description.clone().unwrap_or_default();
        [own[0].tool.clone(), Vec::from_iter(versions).join(" "), description]
    };
    output::table(&Vec::from_iter(recipes.chunk_by(|a, b| a.tool == b.tool).map(row)))?;
    output::println(
        "\n[ ] is locked, and * is pinned but not proven. `cutool list TOOL` shows each recipe and its options.",
    )
}

fn tools(recipes: &[&Recipe], locked: impl Fn(&Recipe) -> bool, as_json: bool) -> Result<()> {
    if as_json {
        let describe = |recipe: &&Recipe| {
            let definition = &recipe.definition;
            let options: serde_json::Map<_, _> =
                definition.options.iter().map(|(key, choice)| (key.clone(), json!(choice.values))).collect();
            json!({
                "tool": recipe.tool, "version": recipe.version, "variant": definition.variant, "status": recipe.status(),
                "locked": locked(recipe), "description": definition.description, "options": options,
            })
        };
        return output::json(&recipes.iter().map(describe).collect::<Vec<_>>());
    }
    let row = |recipe: &&Recipe| {
        let status = if recipe.status() == Status::Proven { "proven" } else { "pinned" };
        let description = recipe.definition.description.clone().unwrap_or_default();
        [
            recipe.tool.clone(),
            recipe.label(),
            status.into(),
            if locked(recipe) { "locked" } else { "" }.into(),
            description,
        ]
    };
    output::table(&recipes.iter().map(row).collect::<Vec<_>>())
}

fn options(recipes: &[&Recipe]) -> Result<()> {
    let mut options = std::collections::BTreeMap::<_, std::collections::BTreeSet<&str>>::new();
    for (key, choice) in recipes.iter().flat_map(|recipe| &recipe.definition.options) {
        options.entry(key).or_default().extend(choice.values.iter().map(String::as_str));
    }
    options
        .into_iter()
        .try_for_each(|(key, values)| output::println(format_args!("\n{key}: {}", Vec::from_iter(values).join(", "))))
}

fn targets(catalog: &Catalog, as_json: bool) -> Result<()> {
    if as_json {
        return output::json(&catalog.presets.values().collect::<Vec<_>>());
    }
    output::table(
        &catalog.presets.values().map(|preset| [preset.name.clone(), preset.description.clone()]).collect::<Vec<_>>(),
    )
}

fn gpus(catalog: &Catalog, as_json: bool) -> Result<()> {
    if as_json {
        return output::json(&catalog.gpus.gpu);
    }
    let archs = |archs: &[crate::base::gpu::Arch]| archs.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    output::table(&catalog.gpus.gpu.iter().map(|row| [archs(&row.archs), row.names.join(" ")]).collect::<Vec<_>>())
}
