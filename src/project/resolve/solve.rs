//! Chooses one recipe for each tool, with PubGrub.
//!
//! A tool is a package whose versions are its recipes, numbered best first, and [`ABSENT`]. Each constraint is a
//! package of its own with a single version, so that a failure can be traced back to the reasons for it.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Bound::{Excluded, Included};

use pubgrub::{Dependencies, DependencyProvider, DerivationTree, External, PubGrubError, Ranges};

use super::request::{asked_variant, offered};
use super::scope::TemplateContext;
use super::{Request, components, gpus};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Requirement;
use crate::project::catalog::{Recipe, Rule};

const ABSENT: usize = 0;

/// Why no choice works, the reason for the best recipe first.
pub type Reasons = Vec<String>;

#[derive(Debug, Clone)]
pub struct Chosen<'a> {
    pub recipe: &'a Recipe,
    /// The tools that it needs, each with the reason.
    pub needs: BTreeMap<String, String>,
}

pub type Solution<'a> = BTreeMap<String, Chosen<'a>>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Node {
    Root,
    Tool(String),
    Constraint(usize),
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Debug, Clone, PartialEq)]
struct Constraint {
    tool: String,
    allowed: Ranges<usize>,
}

/// A constraint with its reason, if it needs one.
type Reasoned = (Constraint, Option<String>);

/// Who has a constraint, and why: a version of a tool, or the root for the manifest and the preset.
struct Statement {
    by: Node,
    version: usize,
    constraint: usize,
    why: Option<String>,
}

struct Provider<'r, 'a> {
    request: &'r Request<'a>,
    scope: &'r TemplateContext,
    /// No two are equal, so that what is learnt about one holds for every recipe that has it.
    constraints: RefCell<Vec<Constraint>>,
    stated: RefCell<Vec<Statement>>,
    ranked: RefCell<BTreeMap<String, Vec<&'a Recipe>>>,
}

pub fn solve<'a>(request: &Request<'a>, scope: &TemplateContext) -> Result<Result<Solution<'a>, Reasons>> {
    let provider = Provider {
        request,
        scope,
        constraints: RefCell::default(),
        stated: RefCell::default(),
        ranked: RefCell::default(),
    };
    let selected = match pubgrub::resolve(&provider, Node::Root, 1_usize) {
        Ok(selected) => selected,
        Err(PubGrubError::NoSolution(tree)) => return Ok(Err(provider.reasons(&tree))),
        Err(
            PubGrubError::ErrorRetrievingDependencies { source, .. }
            | PubGrubError::ErrorChoosingVersion { source, .. }
            | PubGrubError::ErrorInShouldCancel(source),
        ) => return Err(source),
    };
    let mut solution = Solution::new();
    for (node, &version) in selected.iter() {
        if let (Node::Tool(tool), Some(index)) = (node, version.checked_sub(1)) {
            let recipe = provider.ranked(tool)?[index];
            let constraints = provider.constraints.borrow();
            let stated = provider.stated.borrow();
            let own = stated.iter().filter(|statement| statement.by == *node && statement.version == version);
            let own = own.map(|statement| (&constraints[statement.constraint], &statement.why));
            let needs = own.filter(|(constraint, _)| !constraint.allowed.contains(&ABSENT));
            let needs = needs.map(|(need, why)| (need.tool.clone(), why.clone().unwrap_or_default())).collect();
            solution.insert(tool.clone(), Chosen { recipe, needs });
        }
    }
    Ok(Ok(solution))
}

/// Whether `tool` comes without being asked for.
pub fn is_default(recipes: &[Recipe], scope: &TemplateContext) -> Result<bool> {
    let condition = recipes.iter().find_map(|recipe| recipe.definition.default.as_ref());
    Ok(condition.is_some() && scope.holds(condition)?)
}

/// Why `recipe` should be passed over for any other that fits and has fewer such reasons.
pub fn avoided(recipe: &Recipe, request: &Request<'_>, scope: &TemplateContext) -> Result<Vec<String>> {
    reasons_of(recipe, request, scope, |rule| rule.avoid.as_ref())
}

/// The `why` of each rule whose `condition` holds.
fn reasons_of(
    recipe: &Recipe,
    request: &Request<'_>,
    scope: &TemplateContext,
    condition: fn(&Rule) -> Option<&String>,
) -> Result<Vec<String>> {
    let (mut own, mut reasons) = (None, Vec::new());
    for rule in recipe.definition.rule.iter().filter(|rule| condition(rule).is_some()) {
        let own = own.get_or_insert_with(|| scope.of(recipe, request));
        if own.holds(rule.when.as_ref())? && own.holds(condition(rule))? {
            reasons.push(own.render(&rule.why)?);
        }
    }
    Ok(reasons)
}

impl<'a> Provider<'_, 'a> {
    fn ranked(&self, tool: &str) -> Result<Vec<&'a Recipe>> {
        if let Some(ranked) = self.ranked.borrow().get(tool) {
            return Ok(ranked.clone());
        }
        let mut ranked = Vec::new();
        for recipe in self.request.catalog.recipes(tool)? {
            let locked = self.request.preferred.get(tool) == Some(&recipe.id);
            // Those of other hosts come last, so that their excuses do too.
            let foreign = !recipe.runs_on(&self.request.host.name);
            ranked.push(((foreign, !locked, avoided(recipe, self.request, self.scope)?.len()), recipe));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let ranked = Vec::from_iter(ranked.into_iter().map(|(_, recipe)| recipe));
        self.ranked.borrow_mut().insert(tool.to_owned(), ranked.clone());
        Ok(ranked)
    }

    fn matching(&self, tool: &str, fits: impl Fn(&Recipe) -> bool) -> Result<Ranges<usize>> {
        let fitting = self.ranked(tool)?.into_iter().zip(1_usize..).filter(|(recipe, _)| fits(recipe));
        let versions = Vec::from_iter(fitting.map(|(_, version)| version));
        let runs = versions.chunk_by(|a, b| a + 1 == *b);
        Ok(runs.map(|run| (Included(run[0]), Excluded(run[0] + run.len()))).collect())
    }

    fn demands(&self) -> Result<Vec<Reasoned>> {
        let mut demands = self.rules(&self.request.target.value.rule, self.scope)?;
        for (name, recipes) in &self.request.catalog.tools {
            let tool = self.request.tools.get(name);
            let (allowed, why) = match tool.map(|tool| (tool, &tool.version.value)) {
                None if !is_default(recipes, self.scope)? => continue,
                None => (self.matching(name, |_| true)?, None),
                Some((_, None)) => (Ranges::singleton(ABSENT), None),
                Some((tool, Some(version))) => {
                    // A variant is part of what is asked for, so the other variants need no excuse.
                    let variant = asked_variant(tool, recipes);
                    let allowed = self.matching(name, |recipe| recipe.fits(version, &variant))?;
                    let versions = recipes.iter().filter(|recipe| recipe.fits(&Requirement::Any, &variant));
                    let versions: BTreeSet<_> = versions.map(|recipe| &recipe.version).collect();
                    let versions = versions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                    let why = allowed.is_empty().then(|| format!("no recipe matches; there is {name} {versions}"));
                    (allowed, why)
                }
            };
            demands.push((Constraint { tool: name.clone(), allowed }, why));
        }
        Ok(demands)
    }

    fn rules(&self, rules: &[Rule], scope: &TemplateContext) -> Result<Vec<Reasoned>> {
        let mut constraints = Vec::new();
        for rule in rules {
            let Some(tool) = rule.needs.as_ref().or(rule.limits.as_ref()).or(rule.conflicts.as_ref()) else { continue };
            // A limit on a tool that has no recipe holds by itself.
            if !scope.holds(rule.when.as_ref())?
                || rule.needs.is_none() && !self.request.catalog.tools.contains_key(tool)
            {
                continue;
            }
            let version = rule.version.as_ref().map(|version| scope.parse(version)).transpose()?.unwrap_or_default();
            let allowed =
                self.matching(tool, |recipe| recipe.fits(&version, &rule.variant) == rule.conflicts.is_none());
            let mut allowed = allowed.map_err(|error| scope.context_for(error))?;
            if rule.needs.is_none() {
                allowed = allowed.union(&Ranges::singleton(ABSENT));
            }
            constraints.push((Constraint { tool: tool.clone(), allowed }, Some(scope.render(&rule.why)?)));
        }
        Ok(constraints)
    }

    /// Why `recipe` cannot be used, whatever the other tools are.
    fn exclusion(&self, recipe: &Recipe) -> Result<Option<String>> {
        let request = self.request;
        if !recipe.runs_on(&request.host.name) {
            return Ok(Some(format!("{recipe} does not run on {}", request.host.name)));
        }
        if recipe.definition.build.is_none()
            && request.tools.get(&recipe.tool).is_some_and(|tool| tool.source.is_some())
        {
            return Ok(Some(format!("{recipe} is not built from source")));
        }
        for (option, values) in request.tools.get(&recipe.tool).into_iter().flat_map(|tool| &tool.options) {
            if let Some(value) =
                values.value.iter().find(|value| !offered(recipe, option).any(|known| known == value.value))
            {
                return Ok(Some(format!("{recipe} has no `{}` among its {option}", value.value)));
            }
        }
        if let Some(why) = reasons_of(recipe, request, self.scope, |rule| rule.refuse.as_ref())?.into_iter().next() {
            return Ok(Some(why));
        }
        if let Some(why) = gpus::unsupported(recipe, request, self.scope)? {
            return Ok(Some(why));
        }
        if recipe.definition.source.is_empty() {
            return Ok(None);
        }
        Ok(components::groups(recipe, request, &self.scope.of(recipe, request))?.err())
    }

    fn reasons(&self, tree: &DerivationTree<Node, Ranges<usize>, String>) -> Reasons {
        let (mut reasons, mut pending, mut seen) = (Vec::new(), vec![tree], BTreeSet::new());
        while let Some(tree) = pending.pop() {
            match tree {
                DerivationTree::Derived(derived) if derived.shared_id.is_none_or(|id| seen.insert(id)) => {
                    pending.extend([&*derived.cause1, &*derived.cause2]);
                }
                DerivationTree::External(External::Custom(_, versions, why)) => {
                    reasons.push((versions.as_singleton().copied().unwrap_or(ABSENT), why.clone()));
                }
                DerivationTree::External(External::FromDependencyOf(by, versions, Node::Constraint(index), _)) => {
                    for statement in self.stated.borrow().iter().filter(|statement| statement.constraint == *index) {
                        if statement.by == *by && versions.contains(&statement.version) {
                            let rank = if *by == Node::Root { ABSENT } else { statement.version };
                            reasons.extend(statement.why.clone().map(|why| (rank, why)));
                        }
                    }
                }
                _ => {}
            }
        }
        reasons.sort();
        let mut seen = BTreeSet::new();
        reasons.into_iter().map(|(_, why)| why).filter(|why| seen.insert(why.clone())).collect()
    }
}

impl DependencyProvider for Provider<'_, '_> {
    type P = Node;
    type V = usize;
    type VS = Ranges<usize>;
    type M = String;
    type Err = Diagnostic;
    type Priority = Reverse<(u8, String)>;

    /// Constraints first, so that all are known; then locked tools, which keep their place; optional tools last.
    fn prioritize(
        &self,
        node: &Node,
        range: &Ranges<usize>,
        _: &pubgrub::PackageResolutionStatistics,
    ) -> Self::Priority {
        Reverse(match node {
            Node::Root | Node::Constraint(_) => (0, node.to_string()),
            Node::Tool(tool) if range.contains(&ABSENT) => (4, tool.clone()),
            Node::Tool(tool) if self.request.preferred.contains_key(tool) => (1, tool.clone()),
            Node::Tool(tool) if self.request.tools.contains_key(tool) => (2, tool.clone()),
            Node::Tool(tool) => (3, tool.clone()),
        })
    }

    fn choose_version(&self, node: &Node, range: &Ranges<usize>) -> Result<Option<usize>> {
        let mut versions = match node {
            Node::Tool(tool) => ABSENT..=self.ranked(tool)?.len(),
            Node::Root | Node::Constraint(_) => 1..=1,
        };
        Ok(versions.find(|version| range.contains(version)))
    }

    fn get_dependencies(&self, node: &Node, version: &usize) -> Result<Dependencies<Node, Ranges<usize>, String>> {
        let constraints = match node {
            Node::Root => self.demands()?,
            Node::Tool(_) if *version == ABSENT => Vec::new(),
            Node::Tool(tool) => {
                let recipe = self.ranked(tool)?[version - 1];
                if let Some(why) = self.exclusion(recipe)? {
                    return Ok(Dependencies::Unavailable(why));
                }
                self.rules(&recipe.definition.rule, &self.scope.of(recipe, self.request))?
            }
            Node::Constraint(index) => {
                let Constraint { tool, allowed } = self.constraints.borrow()[*index].clone();
                return Ok(Dependencies::Available([(Node::Tool(tool), allowed)].into_iter().collect()));
            }
        };
        let (mut all, mut stated) = (self.constraints.borrow_mut(), self.stated.borrow_mut());
        let mut nodes = BTreeSet::new();
        for (constraint, why) in constraints {
            let index = all.iter().position(|known| *known == constraint).unwrap_or(all.len());
            if index == all.len() {
                all.push(constraint);
            }
            stated.push(Statement { by: node.clone(), version: *version, constraint: index, why });
            nodes.insert(index);
        }
        Ok(Dependencies::Available(nodes.into_iter().map(|index| (Node::Constraint(index), Ranges::full())).collect()))
    }
}
