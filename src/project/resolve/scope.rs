//! What a recipe's conditions and templates can see.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, UndefinedBehavior, Value};

use super::Request;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Version;
use crate::project::catalog::{Catalog, Recipe};

type Included = Arc<Mutex<BTreeSet<String>>>;

#[derive(Clone)]
pub struct TemplateContext {
    engine: Arc<Environment<'static>>,
    /// The names that `file()` was called with, by this context or any that was made from it.
    included: Included,
    values: BTreeMap<&'static str, Value>,
    /// Whose text is being read, for messages.
    owner: String,
}

/// `host` in a template. Its facts are those of the preset that builds for it.
#[derive(serde::Serialize)]
struct HostFacts<'a> {
    name: &'a str,
    cpu: &'a str,
    facts: Option<&'a toml::Table>,
}

impl TemplateContext {
    /// The host, the target, the named GPUs, the driver and the manifest's demands.
    pub fn new(request: &Request<'_>) -> Self {
        let (host, target) = (request.host, request.target.value);
        let included = Included::default();
        let native = request.catalog.presets.get(&host.target);
        let vendors: BTreeSet<_> =
            request.gpus.iter().flat_map(|gpu| &gpu.value.archs).map(|arch| arch.vendor()).collect();
        Self {
            engine: engine(request.catalog, included.clone()).into(),
            included,
            values: BTreeMap::new(),
            owner: format!("the preset {}", target.name),
        }
        .with("host", HostFacts { name: &host.name, cpu: &host.cpu, facts: native.map(|preset| &preset.facts) })
        .with("target", target)
        .with("cross", host.cpu != target.platform.cpu)
        .with("vendors", vendors)
        .with("asked", request.asked())
        .with("ptx", request.ptx)
        .with("driver", request.driver.as_ref().map(|driver| &driver.value))
    }

    #[must_use]
    pub fn with(self, name: &'static str, value: impl serde::Serialize) -> Self {
        self.with_value(name, Serde(value).into())
    }

    #[must_use]
    pub fn with_value(mut self, name: &'static str, value: Value) -> Self {
        self.values.insert(name, value);
        self
    }

    /// Adds the recipe's own version, facts and options.
    #[must_use]
    pub fn of(&self, recipe: &Recipe, request: &Request<'_>) -> Self {
        let mut scope = Self { owner: format!("the recipe {}.toml", recipe.id), ..self.clone() };
        scope.values.extend(describe(recipe, request));
        scope
    }

    /// An absent condition holds.
    pub fn holds(&self, condition: Option<&String>) -> Result<bool> {
        let Some(condition) = condition else { return Ok(true) };
        let value = self.engine.compile_expression(condition).and_then(|expression| expression.eval(self.context()));
        value.map(|value| value.is_true()).map_err(|error| self.blame(condition, &error))
    }

    pub fn render(&self, template: &str) -> Result<String> {
        if !template.contains('{') {
            return Ok(template.to_owned());
        }
        self.engine.render_str(template, self.context()).map_err(|error| self.blame(template, &error))
    }

    /// Renders `template`, and reads the result as a path, a version or the like.
    pub fn parse<T: std::str::FromStr<Err: std::error::Error>>(&self, template: &str) -> Result<T> {
        self.render(template)?.parse().map_err(|error| self.context_for(Diagnostic::caused_by(&error)))
    }

    /// The files of `recipes/files` that templates have included so far.
    pub fn included(&self) -> BTreeSet<String> {
        self.included.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn context_for(&self, error: Diagnostic) -> Diagnostic {
        error.context(format_args!("in {}", self.owner))
    }

    fn context(&self) -> Value {
        Value::from_object(self.values.clone())
    }

    fn blame(&self, template: &str, error: &minijinja::Error) -> Diagnostic {
        let line = template.lines().nth(error.line().unwrap_or(1).saturating_sub(1)).unwrap_or(template);
        self.context_for(Diagnostic::caused_by(error)).note(format!("the line is: {line}"))
    }
}

/// A chosen recipe, as its own templates see it and as others see it in `tools`.
pub fn describe(recipe: &Recipe, request: &Request<'_>) -> BTreeMap<&'static str, Value> {
    let mut options: BTreeMap<&String, Value> =
        recipe.definition.variant.iter().map(|(key, value)| (key, value.into())).collect();
    for (key, choice) in &recipe.definition.options {
        let values = option_values(recipe, request, key);
        let value = match &choice.default {
            Some(default) => values.first().unwrap_or(default).into(),
            None => Serde(values).into(),
        };
        options.insert(key, value);
    }
    let number = |index| Value::from(recipe.version.numbers().get(index).copied().unwrap_or(0_u64));
    BTreeMap::from([
        ("version", recipe.version.to_string().into()),
        ("major", number(0)),
        ("minor", number(1)),
        ("facts", Serde(&recipe.definition.facts).into()),
        ("options", Serde(options).into()),
    ])
}

/// The values that the manifest gives one of the recipe's options, and those that they imply.
pub fn option_values(recipe: &Recipe, request: &Request<'_>, option: &str) -> BTreeSet<String> {
    let mut values = request.tools.get(&recipe.tool).and_then(|tool| tool.values(option)).unwrap_or_default();
    let Some(choice) = recipe.definition.options.get(option) else { return values };
    let mut pending = Vec::from_iter(values.clone());
    while let Some(value) = pending.pop() {
        let implied = choice.implies.get(&value).into_iter().flatten();
        pending.extend(implied.filter(|implied| values.insert((*implied).clone())).cloned());
    }
    values
}

fn engine(catalog: &Catalog, included: Included) -> Environment<'static> {
    let mut engine = Environment::new();
    let mut syntax = minijinja::syntax::SyntaxConfig::builder();
    syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true);
    engine.set_syntax(syntax.build().expect("the default delimiters are valid"));
    engine.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    engine.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
    // Scripts and patches are taken as they are: their own syntax would clash with a template's.
    let includes = catalog.includes.clone();
    engine.add_function("file", move |name: &str| {
        included.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
        includes.get(name).cloned().ok_or_else(|| invalid(format!("there is no recipes/files/{name}")))
    });
    engine.add_filter("cmake", |text: &str| {
        text.chars()
            .flat_map(|c| ['\\'].into_iter().filter(move |_| "\\\"$".contains(c)).chain([c]))
            .collect::<String>()
    });
    engine.add_filter("sh", |text: &str| shlex::try_quote(text).map(String::from).map_err(invalid));
    engine.add_test("older", |given: &str, floor: &str| {
        Ok::<_, minijinja::Error>(
            given.parse::<Version>().map_err(invalid)?.is_older_than(&floor.parse().map_err(invalid)?),
        )
    });
    engine
}

fn invalid(why: impl ToString) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, why.to_string())
}
