//! A recipe's pinned archives, gathered from its own file, its bases and `recipes/pins`.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

use super::Origin;
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Result, Source};
use crate::project::lock::PinSets;

/// The pins of one file.
#[derive(Debug)]
pub(super) struct PinFile {
    pub origin: Origin,
    /// `None` if they serve every host.
    host: Option<String>,
    /// Most of the shipped files are not needed for any one project, so they are parsed on first use.
    unparsed: Option<Arc<Source>>,
    sets: OnceLock<PinSets>,
}

impl PinFile {
    pub fn inline(origin: Origin, sets: PinSets) -> Arc<Self> {
        Arc::new(Self { origin, host: None, unparsed: None, sets: sets.into() })
    }

    pub fn read(origin: Origin, host: Option<&str>, source: &Arc<Source>) -> Result<Arc<Self>> {
        let file = Self { origin, host: host.map(String::from), unparsed: Some(source.clone()), sets: OnceLock::new() };
        if origin == Origin::Project {
            file.sets()?;
        }
        Ok(Arc::new(file))
    }

    fn sets(&self) -> Result<&PinSets> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Text {
            pins: PinSets,
        }
        if let (None, Some(source)) = (self.sets.get(), &self.unparsed) {
            let _ = self.sets.set(source.parse_toml::<Text>()?.pins);
        }
        Ok(self.sets.get_or_init(PinSets::new))
    }
}

/// Where two files pin one name in one set, the later wins.
#[derive(Debug, Clone, Default)]
pub struct Pinned(pub(super) Vec<Arc<PinFile>>);

impl Pinned {
    /// Just `sets`, for every host.
    pub fn only(sets: PinSets) -> Self {
        Self(vec![PinFile::inline(Origin::Shipped, sets)])
    }

    /// Those that come from the project's own files.
    pub fn of_project(&self) -> Self {
        Self(self.0.iter().filter(|file| file.origin == Origin::Project).cloned().collect())
    }

    /// Every set that `host` can use.
    pub fn sets(&self, host: &str) -> Result<BTreeMap<&str, BTreeMap<&str, &Artifact>>> {
        let mut all = BTreeMap::<_, BTreeMap<_, _>>::new();
        for file in self.0.iter().filter(|file| file.host.as_ref().is_none_or(|own| own == host)) {
            for (set, pins) in file.sets()? {
                all.entry(set.as_str()).or_default().extend(pins.iter().map(|(name, pin)| (name.as_str(), pin)));
            }
        }
        Ok(all)
    }

    /// The archives that one word of a recipe's `archives` stands for, by name.
    pub fn find(&self, host: &str, word: PinWord<'_>) -> Result<BTreeMap<&str, &Artifact>> {
        let mut pins = self.sets(host)?.remove(word.set).unwrap_or_default();
        match word.name.strip_suffix('*') {
            Some(prefix) => pins.retain(|name, _| name.starts_with(prefix)),
            None => pins.retain(|name, _| *name == word.name),
        }
        Ok(pins)
    }
}

/// `SET/NAME`, or `NAME` from the set `main`. A name that ends in `*` is a prefix.
#[derive(Debug, Clone, Copy)]
pub struct PinWord<'a> {
    pub set: &'a str,
    pub name: &'a str,
}

impl<'a> From<&'a str> for PinWord<'a> {
    fn from(word: &'a str) -> Self {
        let (set, name) = word.split_once('/').unwrap_or(("main", word));
        Self { set, name }
    }
}
