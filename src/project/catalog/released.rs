//! What earlier releases of cutool shipped, as digests, so that the locks which they wrote can still be checked.
//!
//! `recipes/released/VERSION.txt` is the output of that release's `cutool list --digests`. The digests are a format:
//! their encoding never changes.

use std::collections::BTreeSet;

use super::{Catalog, Recipe};
use crate::base::artifact::Artifact;
use crate::base::diagnostic::Result;
use crate::base::digest::{ContentHash, Key};
use crate::project::lock::{archive_digest, text_digest};

const FOLDER: &str = "recipes/released/";

/// Something that a release can have shipped.
#[derive(Clone, Copy)]
pub enum Shipped<'a> {
    Text {
        path: &'a str,
        text: &'a str,
    },
    Pin {
        recipe: &'a str,
        host: &'a str,
        set: &'a str,
        name: &'a str,
        archive: &'a Artifact,
    },
    /// All the names in one set of pins.
    Set {
        recipe: &'a str,
        host: &'a str,
        set: &'a str,
        names: &'a [&'a str],
    },
    Tree {
        key: Key,
        hash: ContentHash,
    },
    /// A tool that comes unasked.
    Default {
        tool: &'a str,
        condition: &'a str,
    },
}

impl Shipped<'_> {
    fn line(self) -> String {
        let (kind, fields) = match self {
            Self::Text { path, text } => return format!("text {}", text_digest(path, text).short()),
            Self::Pin { recipe, host, set, name, archive } => {
                ("pin", Key::builder("pin").list([recipe, host, set, name]).field(archive_digest(archive).0))
            }
            Self::Set { recipe, host, set, names } => {
                ("set", Key::builder("set").list([recipe, host, set]).list(names))
            }
            Self::Tree { key, hash } => ("tree", Key::builder("tree").list([key.0, hash.0])),
            Self::Default { tool, condition } => ("default", Key::builder("default").list([tool, condition])),
        };
        format!("{kind} {}", fields.finish().short())
    }
}

impl Catalog {
    pub fn any_release_had(&self, item: Shipped<'_>) -> bool {
        let line = item.line();
        self.release_lists().any(|list| list.contains(&line))
    }

    pub fn every_release_had(&self, item: Shipped<'_>) -> bool {
        let line = item.line();
        self.release_lists().all(|list| list.contains(&line))
    }

    fn release_lists(&self) -> impl Iterator<Item = &str> {
        self.shipped.iter().filter(|(path, _)| path.starts_with(FOLDER)).map(|(_, list)| list.text.as_str())
    }

    /// The list for `recipes/released`, of a catalog with no project's files in it.
    pub fn digests(&self) -> Result<String> {
        let mut lines = BTreeSet::new();
        for path in
            self.shipped.keys().filter(|path| !path.starts_with(FOLDER) && !path.starts_with(super::files::PINS))
        {
            lines.extend(self.texts(path).iter().map(|(path, text)| Shipped::Text { path, text }.line()));
        }
        lines.extend(self.trees.iter().map(|(&key, &hash)| Shipped::Tree { key, hash }.line()));
        for tool in self.tools.keys() {
            lines.extend(self.default_of(tool).map(|(_, condition)| Shipped::Default { tool, condition }.line()));
        }
        for Recipe { id: recipe, pins, .. } in self.tools.values().flatten() {
            for host in self.hosts.iter().map(|host| host.name.as_str()) {
                for (set, pins) in pins.sets(host)? {
                    let names = &Vec::from_iter(pins.keys().copied());
                    lines.insert(Shipped::Set { recipe, host, set, names }.line());
                    let pin = |(name, archive)| Shipped::Pin { recipe, host, set, name, archive }.line();
                    lines.extend(pins.into_iter().map(pin));
                }
            }
        }
        Ok(lines.into_iter().map(|line| line + "\n").collect())
    }
}
