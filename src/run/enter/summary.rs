//! What an environment's output depends on, in short, so that an entry can say what changed since the last one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::gpu::Codegen;
use crate::project::package::{Package, ROOT};
use crate::run::env::Plan;

#[derive(Debug, Serialize, Deserialize)]
pub struct Summary {
    gpus: String,
    tools: BTreeMap<String, Tool>,
    /// For each variable that holds a path, such as `CC`, the tool whose value it has.
    set_by: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Tool {
    version: String,
    /// The start of each tree's key.
    trees: BTreeSet<String>,
}

impl Summary {
    pub fn of(plan: &Plan, gpus: &Codegen) -> Self {
        let ptx = gpus.ptx_arch().map(|arch| format!("with PTX for {arch}"));
        let gpus = Vec::from_iter(gpus.archs.iter().map(ToString::to_string).chain(ptx)).join(" ");
        // A tool that only puts programs on PATH, as CMake does, leaves no trace in an object.
        let counts =
            |package: &&Package| !package.env.is_empty() || package.paths.keys().any(|name| name.as_str() != "PATH");
        let tool = |package: &Package| {
            let unpacked =
                package.unpack.iter().flat_map(|unpack| unpack.archives.iter().map(|it| unpack.tree_key(it)));
            let keys = unpacked.chain(package.build.iter().map(|build| plan.build_key(package, build)));
            let trees = keys.map(|key| key.short()[..8].to_owned()).collect();
            (package.tool.clone(), Tool { version: package.version.clone(), trees })
        };
        let paths =
            plan.packages.iter().flat_map(|package| package.env.iter().map(move |variable| (package, variable)));
        let paths = paths.filter(|(_, (_, value))| value.starts_with(ROOT));
        let set_by = paths.map(|(package, (name, _))| (name.to_string(), package.tool.clone()));
        Self { gpus, tools: plan.packages.iter().filter(counts).map(tool).collect(), set_by: set_by.collect() }
    }

    pub fn to_text(&self) -> String {
        String::from_utf8_lossy_owned(crate::base::digest::to_json(self))
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        serde_json::from_slice(text).ok()
    }

    /// What was replaced. A tool or a library that was only added changes no object.
    pub fn changes_since(&self, old: &Self) -> Vec<String> {
        let mut changes = Vec::new();
        for (name, now, was) in self.tools.iter().filter_map(|(name, now)| Some((name, now, old.tools.get(name)?))) {
            if now.version != was.version {
                changes.push(format!("{name} {} -> {}", was.version, now.version));
            } else if !now.trees.is_superset(&was.trees) {
                changes.push(format!("other files of {name}"));
            }
        }
        // Such as clang, which takes over CC from gcc.
        let taken_over = self.set_by.iter().filter_map(|(name, now)| Some((name, now, old.set_by.get(name)?)));
        let mut taken_over = taken_over.filter(|(_, now, was)| now != was);
        changes.extend(taken_over.next().map(|(name, now, was)| format!("{name} from {was} -> {now}")));
        if self.gpus != old.gpus && !old.gpus.is_empty() && !self.gpus.is_empty() {
            changes.push(format!("GPUs {} -> {}", old.gpus, self.gpus));
        }
        changes
    }
}
