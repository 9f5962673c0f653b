//! Turns a recipe's words for archives into pins, and notes which pins the lock must hold.

use super::Request;
use super::scope::TemplateContext;
use super::verify::PinCheck;
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::layout::Layout;
use crate::base::name::RelPath;
use crate::project::catalog::{PinWord, Recipe};
use crate::project::lock::ToolInputs;
use crate::project::package::Unpack;

pub struct Archives<'a> {
    pub request: &'a Request<'a>,
    pub recipe: &'a Recipe,
    pub context: &'a TemplateContext,
    /// All that the recipe has used so far.
    pub inputs: ToolInputs,
}

impl<'a> Archives<'a> {
    pub fn new(request: &'a Request<'a>, recipe: &'a Recipe, context: &'a TemplateContext) -> Self {
        let catalog = request.catalog;
        let mut texts = catalog.recipe_texts(recipe);
        // Another recipe of the tool may be the one that says when it comes unasked.
        if let Some((other, condition)) = catalog.default_of(&recipe.tool)
            && recipe.definition.default.as_ref() != Some(condition)
        {
            texts.extend(catalog.recipe_texts(other));
        }
        let (tool, version) = (recipe.tool.clone(), recipe.version.to_string());
        let inputs = ToolInputs { tool, version, recipe: recipe.id.clone(), texts, ..ToolInputs::default() };
        Self { request, recipe, context, inputs }
    }

    /// `None` if `words` renders to nothing.
    pub fn unpack(&mut self, words: &str, into: RelPath, layout: &Layout) -> Result<Option<Unpack>> {
        let Self { request, recipe, context, .. } = *self;
        let mut layout = layout.clone();
        for (_, replacement) in &mut layout.moves {
            *replacement = context.render(replacement)?;
        }
        for stub in &mut layout.stub {
            stub.cpu = context.render(&stub.cpu)?;
            if let Some(header) = &mut stub.header {
                header.soname = context.render(&header.soname)?;
            }
        }
        let mut archives = Vec::new();
        for text in context.render(words)?.split_whitespace() {
            let word = PinWord::from(text);
            let found = recipe.pins.find(&request.host.name, word)?;
            if found.is_empty() {
                let target = &request.target.value.name;
                let error = Diagnostic::new(format!("{recipe} has no archive `{text}`, which {target} needs"));
                let hint = format!("pin it with `cutool recipe import --set {}`", word.set);
                return Err(context.context_for(error).hint(hint));
            }
            if text.ends_with('*') {
                self.inputs.wildcards.insert(text.to_owned());
            }
            for (name, current) in found {
                let pin = Artifact { tree: None, ..self.kept(PinWord { name, ..word }, current).clone() };
                archives
                    .push(Artifact { tree: request.catalog.trees.get(&layout.key_for(&pin)).copied(), ..pin.clone() });
                self.inputs.pins.entry(word.set.to_owned()).or_default().insert(name.to_owned(), pin);
            }
        }
        Ok((!archives.is_empty()).then_some(Unpack { into, layout, archives, separate: false, fetch: None }))
    }

    /// A newer cutool may ship other builds under the same recipe. They wait for `update`.
    fn kept(&self, word: PinWord<'_>, current: &'a Artifact) -> &'a Artifact {
        let (request, inputs) = (self.request, &self.inputs);
        let same = request.kept.iter().filter(|old| (&old.recipe, &old.version) == (&inputs.recipe, &inputs.version));
        let mut earlier = same.flat_map(|old| old.archives()).map(|(_, archive)| archive);
        let released = |old: &&Artifact| {
            old.sha256 != current.sha256
                && old.name() == current.name()
                && PinCheck::new(request.catalog, self.recipe, &request.host.name).was_released(word, old)
        };
        earlier.find(released).unwrap_or(current)
    }
}
