//! The tables of a recipe that has components: which there are, and how each source supplies them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::recipe::{Choice, Condition, Definition, Template};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::layout::Layout;
use crate::project::package::Fetch;

/// The option by which a manifest asks for components.
pub const COMPONENTS: &str = "components";

/// One row of `[core]` or `[components]`.
#[derive(Debug, Clone, Deserialize)]
pub struct Component {
    /// Picks the rows of `[[source]]` that can supply it.
    pub kind: String,
    pub when: Option<Condition>,
    #[serde(default)]
    pub implies: Vec<String>,
    /// Its packages, as words, by the name of the source that has them.
    #[serde(flatten)]
    pub packages: BTreeMap<String, Template>,
}

/// One row of `[[source]]`: how one publisher's archives of some kinds are found and unpacked.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ComponentSource {
    pub name: String,
    pub kinds: Vec<String>,
    /// Also sees `component` and `kind`.
    pub when: Option<Condition>,
    /// The pin of the package `name`. By default it is `name` itself.
    pub pin: Option<Template>,
    /// The tool's name by default.
    pub into: Option<Template>,
    #[serde(default)]
    pub layout: Layout,
    /// With `link-only` or `both`, the row is no source by itself. Every such row that fits adds to a component's source.
    pub fetch: Option<Fetch>,
}

impl ComponentSource {
    pub fn is_addition(&self) -> bool {
        self.fetch.is_some_and(Fetch::is_addition)
    }
}

impl Definition {
    /// Checks the tables, and makes each of `[components]` a value of the option.
    pub(super) fn offer_components(&mut self) -> Result<()> {
        for (name, component) in self.core.iter().chain(&self.components) {
            let unknown = |what, word, known: Vec<&String>| {
                let known = std::collections::BTreeSet::from_iter(known.into_iter().map(String::as_str));
                Err(Diagnostic::unknown(what, word, known).context(format_args!("in the component {name}")))
            };
            if !self.source.iter().any(|source| source.kinds.contains(&component.kind)) {
                return unknown("kind", &component.kind, self.source.iter().flat_map(|row| &row.kinds).collect());
            }
            if let Some(word) = component.packages.keys().find(|word| self.source.iter().all(|row| row.name != **word))
            {
                return unknown("source", word, self.source.iter().map(|row| &row.name).collect());
            }
            if let Some(word) = component.implies.iter().find(|word| !self.components.contains_key(*word)) {
                return unknown("component", word, self.components.keys().collect());
            }
        }
        for (name, component) in &self.components {
            let choice: &mut Choice = self.options.entry(COMPONENTS.to_owned()).or_default();
            if !choice.values.contains(name) {
                choice.values.push(name.clone());
            }
            choice.implies.entry(name.clone()).or_default().extend(component.implies.iter().cloned());
        }
        Ok(())
    }
}
