//! `[tasks]`: named command lines, and the order in which they run.

use std::collections::BTreeMap;

use super::Spanned;
use crate::base::diagnostic::{Diagnostic, Result};

#[derive(Debug, Clone, Default)]
pub struct Task {
    /// A script for `sh -e`. A task without one only runs its dependencies.
    pub command: Option<String>,
    pub description: Option<String>,
    pub depends_on: Vec<Spanned<String>>,
}

#[derive(Debug, Clone, Default)]
pub struct Tasks(pub BTreeMap<String, Task>);

impl Tasks {
    /// Each of `wanted` and all that they depend on, once, with dependencies first.
    pub fn in_order<'a>(&'a self, wanted: &'a [Spanned<String>]) -> Result<Vec<(&'a str, &'a Task)>> {
        let (mut order, mut finished) = (Vec::new(), BTreeMap::new());
        // The tasks that wait for a dependency, each with those that it has yet to visit.
        let mut waiting = vec![(None, wanted.iter())];
        while let Some((current, dependencies)) = waiting.last_mut() {
            let Some(next) = dependencies.next() else {
                finished.extend(current.map(|(name, _)| (name, true)));
                order.extend(*current);
                waiting.pop();
                continue;
            };
            let name = next.value.as_str();
            match finished.get(name) {
                Some(true) => {}
                Some(false) => {
                    let names = waiting.iter().filter_map(|(task, _)| task.map(|(name, _)| name));
                    let cycle = Vec::from_iter(names.skip_while(|other| *other != name).chain([name]));
                    let error = Diagnostic::new(format!("tasks depend on each other: {}", cycle.join(" -> ")));
                    return Err(next.blame(error.hint("remove one of them from `depends-on`")));
                }
                None => {
                    let unknown = || next.blame(Diagnostic::unknown("task", name, self.0.keys().map(String::as_str)));
                    let task = self.0.get(name).ok_or_else(unknown)?;
                    finished.insert(name, false);
                    waiting.push((Some((name, task)), task.depends_on.iter()));
                }
            }
        }
        Ok(order)
    }

    /// Fails if a dependency is unknown or part of a cycle.
    pub(super) fn check(&self) -> Result<()> {
        self.in_order(&Vec::from_iter(self.0.keys().cloned().map(Spanned::bare))).map(drop)
    }
}
