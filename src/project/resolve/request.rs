//! What is asked of one environment, with every name checked against the catalog.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::gpu::Gpu;
use crate::base::version::{Requirement, Version};
use crate::project::catalog::{Catalog, Host, Preset, Recipe};
use crate::project::lock::{Asked, Record, Slot};
use crate::project::manifest::{Profile, Spanned, Tool};
use crate::project::package::Package;

#[derive(Debug, Clone)]
pub struct Request<'a> {
    pub catalog: &'a Catalog,
    pub host: &'a Host,
    pub profile: String,
    pub target: Spanned<&'a Preset>,
    pub tools: BTreeMap<String, Tool>,
    pub conda: BTreeMap<String, Spanned<String>>,
    /// Sorted. With none, the preset's are narrowed to what the tools support.
    pub gpus: Vec<Spanned<Gpu>>,
    pub ptx: bool,
    pub driver: Option<Spanned<Version>>,
    /// The recipe of each tool that an earlier lock holds. It stays if it can.
    pub preferred: BTreeMap<String, String>,
    /// The packages of that lock, whose archives stay too.
    pub kept: Vec<&'a Package>,
}

impl<'a> Request<'a> {
    /// One request for each of the profile's targets that `host` can build for, the default first.
    pub fn all(catalog: &'a Catalog, host: &'a Host, name: &str, profile: &Profile) -> Result<Vec<Self>> {
        let mut tools = BTreeMap::new();
        for (name, tool) in &profile.tools {
            check_tool(catalog, tool)?;
            let only = catalog.listed_hosts(&tool.hosts)?;
            if only.is_empty() || only.iter().any(|listed| listed.value.name == host.name) {
                tools.insert(name.clone(), tool.clone());
            }
        }
        let gpu =
            |text: &Spanned<String>| Ok(text.with(catalog.gpus.find(&text.value).map_err(|error| text.blame(error))?));
        let mut gpus = profile.gpus.iter().map(gpu).collect::<Result<Vec<_>>>()?;
        gpus.sort_by(|a, b| a.value.cmp(&b.value));
        gpus.dedup_by(|a, b| a.value == b.value);

        let native = [Spanned::bare(host.target.clone())];
        let mut requests = Vec::<Self>::new();
        for target in if profile.targets.is_empty() { &native[..] } else { &profile.targets } {
            let preset = catalog.preset(&target.value).map_err(|error| target.blame(error))?;
            if host.builds_for(preset) && requests.iter().all(|request| request.target.value.name != preset.name) {
                requests.push(Self {
                    catalog,
                    host,
                    profile: name.to_owned(),
                    target: target.with(preset),
                    tools: tools.clone(),
                    conda: profile.conda.clone(),
                    gpus: gpus.clone(),
                    ptx: profile.ptx.unwrap_or(true),
                    driver: profile.driver.clone(),
                    preferred: BTreeMap::new(),
                    kept: Vec::new(),
                });
            }
        }
        if requests.is_empty() {
            let error = Diagnostic::new(format!("no compiler that runs on {} builds for these targets", host.cpu));
            let error = profile.targets.iter().fold(error, |error, target| target.blame(error));
            return Err(error.hint(format!("add \"{}\" to `targets`; each host builds those that it can", host.target)));
        }
        Ok(requests)
    }

    /// The request that a lock's environment answers. It is the reverse of [`Self::asked`].
    pub(super) fn of_record(catalog: &'a Catalog, Record { slot, asked, inputs, .. }: &Record) -> Result<Self> {
        let bare = |text: &String| Spanned::bare(text.clone());
        let mut profile = Profile {
            conda: asked.conda.iter().map(|(name, spec)| (name.clone(), bare(spec))).collect(),
            targets: vec![bare(&slot.target)],
            gpus: asked.gpus.iter().map(bare).collect(),
            ptx: Some(asked.ptx),
            driver: asked.driver.clone().map(Spanned::bare),
            ..Profile::default()
        };
        let mut left_out = BTreeMap::new();
        for (name, spelling) in &asked.tools {
            let tool = read_tool(name, spelling)?;
            // The lock has no recipe of a tool that is left out.
            let tools = if tool.version.value.is_some() { &mut profile.tools } else { &mut left_out };
            tools.insert(name.clone(), tool);
        }
        let mut request = Self::all(catalog, catalog.host(&slot.host)?, &slot.profile, &profile)?.remove(0);
        request.tools.extend(left_out);
        request.preferred = inputs.tools.iter().map(|tool| (tool.tool.clone(), tool.recipe.clone())).collect();
        Ok(request)
    }

    pub fn slot(&self) -> Slot {
        Slot { host: self.host.name.clone(), profile: self.profile.clone(), target: self.target.value.name.clone() }
    }

    pub fn asked(&self) -> Asked {
        let spell = |tool: &Tool| {
            let Some(version) = &tool.version.value else { return "false".to_owned() };
            let options =
                tool.options.keys().filter_map(|key| Some((key, Vec::from_iter(tool.values(key)?).join(","))));
            let options =
                options.filter(|(_, values)| !values.is_empty()).map(|(key, values)| format!("; {key}={values}"));
            let source = tool.source.iter().map(|path| format!("; source={}", path.value));
            std::iter::once(version.to_string()).chain(options).chain(source).collect()
        };
        Asked {
            tools: self.tools.iter().map(|(name, tool)| (name.clone(), spell(tool))).collect(),
            conda: self.conda.iter().map(|(name, spec)| (name.clone(), spec.value.clone())).collect(),
            gpus: self.gpus.iter().map(|gpu| gpu.value.to_string()).collect(),
            ptx: self.ptx,
            driver: self.driver.as_ref().map(|driver| driver.value.clone()),
            recipes: self.catalog.digest,
        }
    }

    /// The same request, with no choice but `recipe` for its tool.
    pub(super) fn insisting_on(&self, recipe: &Recipe) -> Self {
        let mut request = self.clone();
        let tool = request.tools.entry(recipe.tool.clone()).or_insert_with(|| Tool::any(&recipe.tool));
        tool.version.value = Some(Requirement::Prefix(recipe.version.numbers().to_vec()));
        for (key, value) in &recipe.definition.variant {
            tool.options.insert(key.clone(), Spanned::bare(vec![Spanned::bare(value.clone())]));
        }
        request
    }

    /// Looks up GPU names that the preset lists.
    pub(super) fn preset_gpus<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Result<Vec<Gpu>> {
        let find = |name: &String| {
            self.catalog
                .gpus
                .find(name)
                .map_err(|error| error.context(format_args!("in the preset {}", self.target.value.name)))
        };
        names.into_iter().map(find).collect()
    }
}

/// Reads a tool as [`Request::asked`] spells it.
fn read_tool(name: &str, spelling: &str) -> Result<Tool> {
    let mut tool = Tool::any(name);
    let (spelling, source) =
        spelling.split_once("; source=").map_or((spelling, None), |(rest, path)| (rest, Some(path)));
    tool.source = source.map(|path| Spanned::bare(path.to_owned()));
    let mut parts = spelling.split("; ");
    let version = parts.next().filter(|version| *version != "false").map(str::parse).transpose();
    tool.version.value = version.map_err(|error| Diagnostic::caused_by(&error))?;
    for (key, values) in parts.filter_map(|part| part.split_once('=')) {
        let values = values.split(',').map(|value| Spanned::bare(value.to_owned())).collect();
        tool.options.insert(key.to_owned(), Spanned::bare(values));
    }
    Ok(tool)
}

/// The values of `option` that `recipe` offers.
pub(super) fn offered<'r>(recipe: &'r Recipe, option: &str) -> impl Iterator<Item = &'r str> + use<'r> {
    let chosen = recipe.definition.options.get(option).into_iter().flat_map(|choice| &choice.values);
    chosen.chain(recipe.definition.variant.get(option)).map(String::as_str)
}

/// Those of the tool's options that choose between `recipes`.
pub(super) fn asked_variant(tool: &Tool, recipes: &[Recipe]) -> BTreeMap<String, String> {
    let keys =
        tool.options.keys().filter(|key| recipes.iter().any(|recipe| recipe.definition.variant.contains_key(*key)));
    keys.filter_map(|key| Some((key.clone(), tool.values(key)?.pop_first()?))).collect()
}

/// Refuses names that no recipe of the tool knows. What only some know is for the solver.
fn check_tool(catalog: &Catalog, tool: &Tool) -> Result<()> {
    let name = &tool.name.value;
    let recipes = catalog.recipes(name).map_err(|error| tool.name.blame(error))?;
    for (option, values) in &tool.options {
        let known: BTreeSet<&str> = recipes.iter().flat_map(|recipe| offered(recipe, option)).collect();
        if known.is_empty() {
            let definitions = recipes.iter().map(|recipe| &recipe.definition);
            let keys = definitions.flat_map(|definition| definition.options.keys().chain(definition.variant.keys()));
            let keys: BTreeSet<&str> = keys.map(String::as_str).chain(["version", "source", "hosts"]).collect();
            return Err(values.blame(Diagnostic::unknown(&format!("{name} option"), option, keys)));
        }
        if let Some(value) = values.value.iter().find(|value| !known.contains(value.value.as_str())) {
            return Err(value.blame(Diagnostic::unknown(&format!("value for {name}'s {option}"), &value.value, known)));
        }
        if values.value.len() != 1 && !takes_list(recipes, option) {
            return Err(values.blame(Diagnostic::new(format!("{name}'s {option} takes exactly one value"))));
        }
    }
    match &tool.source {
        Some(source) if recipes.iter().all(|recipe| recipe.definition.build.is_none()) => {
            Err(source.blame(Diagnostic::new(format!("{name} is not built from source")).hint("remove `source`")))
        }
        _ => Ok(()),
    }
}

pub fn takes_list(recipes: &[Recipe], option: &str) -> bool {
    recipes.iter().any(|recipe| recipe.definition.options.get(option).is_some_and(|choice| choice.default.is_none()))
}
