//! Turns a failure into a message: the lines that clash, the reason, and changes that were tried and work.

use std::cmp::Reverse;

use super::gpus::Misfit;
use super::solve::Reasons;
use super::{Failure, Request, choose};
use crate::base::diagnostic::{Diagnostic, Span};
use crate::base::gpu::Gpu;
use crate::base::version::Requirement;
use crate::project::catalog::Recipe;
use crate::project::manifest::{DEFAULT_HOST, Spanned, Tool};

/// More reasons than this only repeat the first for older releases.
const MAX_REASONS: usize = 3;

/// How many recipes of one tool are tried as a fix. Each trial is a whole solve.
const MAX_TRIALS: usize = 32;

/// One demand of the manifest.
#[derive(Debug, Clone)]
enum Demand {
    Tool(String),
    Gpu(Gpu),
    Driver,
    Target,
}

impl Demand {
    fn all(request: &Request<'_>) -> Vec<Self> {
        let tools = request.tools.keys().cloned().map(Self::Tool);
        let gpus = request.gpus.iter().map(|gpu| Self::Gpu(gpu.value.clone()));
        let target = (request.target.value.name != request.host.target).then_some(Self::Target);
        tools.chain(gpus).chain(request.driver.as_ref().map(|_| Self::Driver)).chain(target).collect()
    }

    fn withdraw(&self, request: &mut Request<'_>) {
        match self {
            Self::Tool(name) => drop(request.tools.remove(name)),
            Self::Gpu(gpu) => request.gpus.retain(|other| other.value != *gpu),
            Self::Driver => request.driver = None,
            Self::Target => {
                request.target.value =
                    request.catalog.presets.get(&request.host.target).unwrap_or(request.target.value);
            }
        }
    }

    /// How it reads in a sentence, and where it stands.
    fn describe(&self, request: &Request<'_>) -> (String, Option<Span>) {
        match self {
            Self::Tool(name) => {
                let version = &request.tools[name].version;
                let value = version.value.as_ref().map_or("false".to_owned(), |version| format!("\"{version}\""));
                (format!("{name} = {value}"), version.span.clone())
            }
            Self::Gpu(gpu) => (
                gpu.to_string(),
                request.gpus.iter().find(|other| other.value == *gpu).and_then(|gpu| gpu.span.clone()),
            ),
            Self::Driver => {
                let driver = request.driver.as_ref();
                (
                    driver.map_or_default(|driver| format!("driver {}", driver.value)),
                    driver.and_then(|driver| driver.span.clone()),
                )
            }
            Self::Target => (request.target.value.name.clone(), request.target.span.clone()),
        }
    }
}

/// `request` failed. `siblings` are the requests of its profile, for all of which a fix must work.
pub(super) fn explain(request: &Request<'_>, siblings: &[Request<'_>], failure: Failure) -> Diagnostic {
    let trial = Trial { request, siblings };
    let error = match failure {
        Failure::Clash(reasons) => trial.clash(reasons),
        Failure::Misfit(misfit) => trial.misfit(misfit),
    };
    match request.profile.as_str() {
        crate::project::manifest::DEFAULT_PROFILE => error,
        profile => error.context(format_args!("in the profile {profile}")),
    }
}

/// Says which host `error` is about, unless that is the usual one, and how to do without that host.
pub(super) fn on_host(request: &Request<'_>, error: Diagnostic) -> Diagnostic {
    if request.host.cpu == DEFAULT_HOST {
        return error;
    }
    let error = error.context(format_args!("on the host {}", request.host.cpu));
    if !works_on_default_host(request) {
        return error;
    }
    error.hint(format!("move what only {DEFAULT_HOST} has to a profile with build.hosts = [\"{DEFAULT_HOST}\"]"))
}

fn works_on_default_host(request: &Request<'_>) -> bool {
    let Ok(host) = request.catalog.host(DEFAULT_HOST) else { return false };
    let mut request = Request { host, ..request.clone() };
    Demand::Target.withdraw(&mut request);
    matches!(choose(&request), Ok(Ok(_)))
}

struct Trial<'r, 'a> {
    request: &'r Request<'a>,
    siblings: &'r [Request<'a>],
}

impl<'a> Trial<'_, 'a> {
    fn works(&self, change: impl Fn(&mut Request<'a>)) -> bool {
        self.siblings.iter().all(|request| matches!(choose(&changed(request, &change)), Ok(Ok(_))))
    }

    fn clash(&self, mut reasons: Reasons) -> Diagnostic {
        // Whatever can go while the failure stays is no part of the clash.
        let (mut smallest, mut core) = (self.request.clone(), Vec::new());
        for demand in Demand::all(self.request).into_iter().rev() {
            let smaller = changed(&smallest, |request| demand.withdraw(request));
            match choose(&smaller) {
                Ok(Err(Failure::Clash(why))) => (smallest, reasons) = (smaller, why),
                _ => core.insert(0, demand),
            }
        }

        if let [Demand::Tool(name)] = &core[..]
            && let Some(error) = self.no_such_version(name)
        {
            return error;
        }

        let (words, spans): (Vec<_>, Vec<_>) = core.iter().map(|demand| demand.describe(self.request)).unzip();
        let mut error = Diagnostic::new(match (&words[..], core.get(1)) {
            ([], _) => "the default tools do not fit together".to_owned(),
            ([only], _) => format!("cannot use {only}"),
            ([first, rest @ ..], Some(Demand::Gpu(_) | Demand::Target)) => {
                format!("{first} cannot build for {}", rest.join(" and "))
            }
            ([first, rest @ ..], _) => format!("{first} cannot be used with {}", rest.join(" and ")),
        });
        let mut reasons = reasons.into_iter().take(MAX_REASONS);
        let (last, others) = spans.split_last().unwrap_or((&None, &[]));
        error = others.iter().fold(error, |error, span| error.label(span.as_ref(), ""));
        error = error.label(last.as_ref(), reasons.next().unwrap_or_default());
        error = reasons.fold(error, Diagnostic::note);

        let fixes = core.iter().filter_map(|demand| self.fix(demand));
        let fixes = Vec::from_iter(fixes.chain(core.iter().filter_map(|demand| self.default_host_only(demand))));
        if fixes.is_empty() && (self.request.host.cpu == DEFAULT_HOST || !works_on_default_host(self.request)) {
            return error.hint("no single change resolves this; `cutool list` shows what there is");
        }
        fixes.into_iter().fold(error, Diagnostic::hint)
    }

    fn fix(&self, demand: &Demand) -> Option<String> {
        let (words, _) = demand.describe(self.request);
        let withdrawn = || self.works(|request| demand.withdraw(request));
        match demand {
            Demand::Tool(name) if self.request.tools[name].version.value.is_none() => {
                withdrawn().then(|| format!("remove {words}"))
            }
            Demand::Tool(name) => self.other_version(name).or_else(|| self.fewer_options(name)),
            Demand::Gpu(gpu) => self.other_number(gpu).or_else(|| {
                (self.request.gpus.len() > 1 && withdrawn()).then(|| format!("move {words} to a profile of its own"))
            }),
            Demand::Driver => None,
            Demand::Target => {
                let mut others = self.siblings.iter().filter(|other| other.slot() != self.request.slot()).peekable();
                let fine = others.peek().is_some() && others.all(|other| matches!(choose(other), Ok(Ok(_))));
                fine.then(|| format!("move {words} to a profile of its own"))
            }
        }
    }

    /// For a tool that is not published for this host as it is asked for.
    fn default_host_only(&self, demand: &Demand) -> Option<String> {
        let Demand::Tool(name) = demand else { return None };
        let version = self.request.tools[name].version.value.as_ref()?;
        // Other such tools get their own turn. If its GPUs would lack a compiler, only a profile helps.
        let Request { catalog, host, .. } = *self.request;
        let is_published = |tool: &str| catalog.tools[tool].iter().any(|recipe| recipe.runs_on(&host.name));
        let without =
            changed(self.request, |request| request.tools.retain(|tool, _| tool != name && is_published(tool)));
        let helps = matches!(choose(&without), Ok(Ok(_)));
        (host.cpu != DEFAULT_HOST && helps && works_on_default_host(self.request)).then(|| {
            format!(
                "keep it for {DEFAULT_HOST} alone: {name} = {{ version = \"{version}\", hosts = [\"{DEFAULT_HOST}\"] }}"
            )
        })
    }

    /// The error for a version that no recipe of the tool has, with its neighbours as the hints.
    fn no_such_version(&self, name: &str) -> Option<Diagnostic> {
        let (catalog, asked) = (self.request.catalog, &self.request.tools[name].version);
        let (requirement @ Requirement::Prefix(numbers), recipes) = (asked.value.as_ref()?, catalog.tools.get(name)?)
        else {
            return None;
        };
        if recipes.iter().any(|recipe| requirement.matches(&recipe.version)) {
            return None;
        }
        let mut recipes = Vec::from_iter(recipes);
        recipes.sort_by_key(|recipe| &recipe.version);
        let (older, newer) = recipes.split_at(recipes.partition_point(|recipe| recipe.version.numbers() < numbers));
        let mut sides = [newer.to_vec(), older.iter().rev().copied().collect()];
        let shared =
            |recipe: &&Recipe| recipe.version.numbers().iter().zip(numbers).take_while(|(a, b)| a == b).count();
        sides.sort_by_key(|side| Reverse(side.first().map(shared)));

        let nearest = Vec::from_iter(sides.iter().filter_map(|side| Some(side.first()?.version.to_string())));
        let message = format!("no recipe for {name} {requirement} (nearest: {})", nearest.join(", "));
        let mut fixes = Vec::from_iter(sides.into_iter().filter_map(|side| self.first_that_works(name, side)));
        fixes.dedup();
        if fixes.is_empty() {
            fixes.push(format!("`cutool list {name}` shows what there is"));
        }
        if name == "cuda" && numbers.len() > 1 && numbers[0] >= 13 {
            let release = Vec::from_iter(numbers.iter().map(u64::to_string)).join(".");
            fixes.push(format!("if NVIDIA has released it, `cutool recipe new cuda@{release}` writes its recipe"));
        }
        Some(fixes.into_iter().fold(asked.blame(Diagnostic::new(message)), Diagnostic::hint))
    }

    /// The version that the solver would choose, if it were free to.
    fn other_version(&self, name: &str) -> Option<String> {
        let best = match choose(&changed(self.request, |request| require(request, name, Requirement::Any))).ok()? {
            Ok(choice) => choice.solution.get(name).map(|chosen| chosen.recipe),
            Err(Failure::Clash(_)) => return None,
            Err(Failure::Misfit(_)) => None,
        };
        self.first_that_works(name, best.into_iter().chain(self.request.catalog.recipes(name).ok()?))
    }

    fn first_that_works(&self, name: &str, recipes: impl IntoIterator<Item = &'a Recipe>) -> Option<String> {
        let mut versions =
            recipes.into_iter().take(MAX_TRIALS).map(|recipe| self.request.catalog.short_version(recipe));
        let works = |text: &String| {
            text.parse().is_ok_and(|version: Requirement| self.works(|request| require(request, name, version.clone())))
        };
        versions.find(works).map(|version| format!("use {name} = \"{version}\""))
    }

    fn fewer_options(&self, name: &str) -> Option<String> {
        let options = &self.request.tools[name].options;
        let mut values =
            options.iter().flat_map(|(key, values)| values.value.iter().rev().map(move |value| (key, &value.value)));
        let (key, value) = values.find(|(key, value)| {
            self.works(|request| {
                let Some(tool) = request.tools.get_mut(name) else { return };
                tool.options
                    .entry((*key).clone())
                    .and_modify(|values| values.value.retain(|other| other.value != **value));
                tool.options.retain(|_, values| !values.value.is_empty());
            })
        })?;
        let is_list = super::takes_list(self.request.catalog.recipes(name).ok()?, key);
        Some(if is_list {
            format!("remove \"{value}\" from {name}'s {key}")
        } else {
            format!("remove {key} = \"{value}\"")
        })
    }

    /// For a device whose number depends on the release.
    fn other_number(&self, gpu: &Gpu) -> Option<String> {
        let mut products = self.request.catalog.gpus.products();
        let product = products.find(|product| {
            product.archs.len() > 1 && gpu.archs.iter().all(|arch| product.archs.contains(&arch.plain()))
        })?;
        let replace = |request: &mut Request<'a>, arch| {
            request.gpus.iter_mut().filter(|other| other.value == *gpu).for_each(|other| other.value = Gpu::from(arch));
        };
        let arch = product.archs.iter().find(|arch| self.works(|request| replace(request, **arch)))?;
        Some(format!(
            "this release calls that GPU {arch}; write \"{product}\" to get the right number with any release"
        ))
    }

    fn misfit(&self, misfit: Misfit) -> Diagnostic {
        let request = self.request;
        match misfit {
            Misfit::NoCompiler(gpu) => {
                let error = gpu.blame(Diagnostic::new(format!("nothing in [tools] compiles for {}", gpu.value)));
                let compiler = gpu.value.archs.iter().find_map(|arch| request.catalog.compiler_for(arch.vendor()));
                error.hint(
                    compiler
                        .and_then(|tool| self.other_version(tool))
                        .unwrap_or_else(|| "remove it from `gpus`".into()),
                )
            }
            Misfit::NoCommonNumber(gpu) => {
                let error = Diagnostic::new(format!("the tools know {} by different numbers", gpu.value));
                let fix = request.tools.keys().find_map(|name| self.other_version(name));
                fix.into_iter().fold(gpu.blame(error), Diagnostic::hint)
            }
            Misfit::NotSingle(tool, gpus) => self.profiles(&tool, &gpus),
            Misfit::WrongBoard => {
                let target = request.target.value;
                let error =
                    Diagnostic::new(format!("nothing that is built for these GPUs would run on {}", target.name));
                let error = request.target.blame(request.gpus.iter().fold(error, |error, gpu| gpu.blame(error)));
                let mut boards = request.preset_gpus(&target.boards).unwrap_or_default().into_iter();
                let board = boards.find(|board| self.works(|request| request.gpus.push(Spanned::bare(board.clone()))));
                error.hint(board.map_or("remove `gpus`, to get the board's own".into(), |board| {
                    format!("add \"{board}\" to `gpus`")
                }))
            }
        }
    }

    fn profiles(&self, tool: &str, gpus: &[Gpu]) -> Diagnostic {
        let names = gpus.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let whose = if self.request.gpus.is_empty() { "the preset has" } else { "`gpus` has" };
        let mut error =
            Diagnostic::new(format!("{tool} is built for exactly one GPU architecture, and {whose} {names}"));
        error = self.request.tools.get(tool).into_iter().fold(error, |error, tool| tool.name.blame(error));
        error = self.request.gpus.iter().fold(error, |error, gpu| gpu.blame(error));
        let mut alone =
            gpus.iter().filter(|gpu| self.works(|request| request.gpus = vec![Spanned::bare((*gpu).clone())]));
        let Some(first) = alone.next() else { return error.hint("name one GPU in `gpus`") };
        let profiles = alone
            .map(|gpu| format!("\n\n    [profile.{gpu}]\n    build.gpus = [\"{gpu}\"]"))
            .collect::<Vec<_>>()
            .concat();
        error.hint(format!(
            "name one, and give any other a profile of its own:\n\n    [build]\n    gpus = [\"{first}\"]{profiles}"
        ))
    }
}

fn require(request: &mut Request<'_>, name: &str, version: Requirement) {
    request.tools.entry(name.to_owned()).or_insert_with(|| Tool::any(name)).version.value = Some(version);
}

fn changed<'a>(request: &Request<'a>, change: impl Fn(&mut Request<'a>)) -> Request<'a> {
    let mut request = request.clone();
    change(&mut request);
    request
}
