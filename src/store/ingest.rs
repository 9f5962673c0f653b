//! The one way into the store: entries of any archive, through layout rules, to staged trees.

use std::collections::HashMap;
use std::io::{self, Read};

use crate::base::diagnostic::Diagnostic;
use crate::base::layout::{self, Rules};
use crate::base::name::RelPath;
use crate::store::archive::{self, CondaInfo, Node, Placeholder, Visitor};
use crate::store::{AddError, Entry, Object, Staging, Tree, TreeError};

/// An edited file is held in memory.
const MAX_EDITED: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Archive(#[from] archive::Error),
    #[error(transparent)]
    Layout(#[from] layout::Error),
    #[error(transparent)]
    Tree(#[from] TreeError),
    #[error("{0} is a hard link to {1}, which is absent or is not kept")]
    Hardlink(RelPath, RelPath),
    #[error("{0} is too large to edit")]
    TooLargeToEdit(RelPath),
    /// The archive is not at fault, so another copy of it would not help.
    #[error(transparent)]
    Store(io::Error),
}

impl From<AddError> for Error {
    fn from(error: AddError) -> Self {
        match error {
            AddError::Read(error) => archive::Error::Damaged(error).into(),
            AddError::Write(error) => Self::Store(error),
        }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error.into(),
            _ => Self::caused_by(&error),
        }
    }
}

/// Makes one tree for each set of rules, in a single pass over an archive.
pub struct Ingest<'a, 's> {
    staging: &'a mut Staging<'s>,
    trees: Vec<(&'a Rules, Tree)>,
    /// By the name in the archive, for hard links.
    stored: HashMap<RelPath, Object>,
    info: CondaInfo,
    /// See [`Visitor::has_spare_core`].
    pub spare_core: bool,
}

impl<'a, 's> Ingest<'a, 's> {
    pub fn new(staging: &'a mut Staging<'s>, rules: impl IntoIterator<Item = &'a Rules>) -> Self {
        let trees = rules.into_iter().map(|rules| (rules, Tree::default())).collect();
        Self { staging, trees, stored: HashMap::new(), info: CondaInfo::default(), spare_core: false }
    }

    /// The trees, in the order of the rules.
    pub fn finish(self) -> Result<Vec<Tree>, Error> {
        let finish = |(rules, mut tree): (&Rules, Tree)| {
            if rules.conda {
                install_conda(&self.info, rules, &mut tree, self.staging)?;
            }
            let paths: Vec<RelPath> = tree.iter().map(|(path, _)| path.clone()).collect();
            for path in paths {
                for alias in rules.aliases(&path)? {
                    if tree.get(alias.as_str()).is_none() {
                        tree.insert(alias, Entry::Symlink(path.split().1.to_owned()))?;
                    }
                }
            }
            tree.check()?;
            Ok(tree)
        };
        self.trees.into_iter().map(finish).collect()
    }

    fn add(&mut self, path: RelPath, node: Node<'_>) -> Result<(), Error> {
        let mut places = Vec::new();
        for (index, (rules, _)) in self.trees.iter().enumerate() {
            places.extend(rules.place(&path)?.map(|place| (index, place)));
        }
        if places.is_empty() {
            return Ok(());
        }
        let entry = match node {
            Node::File { executable, size, placeholder, content } => {
                return self.add_file(path, places, (executable, size, placeholder), content);
            }
            Node::Symlink(target) => Entry::Symlink(target),
            Node::Hardlink(target) => Entry::File(*self.stored.get(&target).ok_or(Error::Hardlink(path, target))?),
        };
        places.into_iter().try_for_each(|(index, place)| Ok(self.trees[index].1.insert(place, entry.clone())?))
    }

    fn add_file(
        &mut self,
        path: RelPath,
        places: Vec<(usize, RelPath)>,
        (executable, size, placeholder): (bool, u64, Option<Placeholder>),
        content: &mut dyn Read,
    ) -> Result<(), Error> {
        let mut held = Vec::new();
        let original = if places.iter().any(|(index, place)| self.trees[*index].0.edits(place)) {
            if size > MAX_EDITED {
                return Err(Error::TooLargeToEdit(path));
            }
            held.reserve_exact(size as usize);
            content.read_to_end(&mut held).map_err(AddError::Read)?;
            None
        } else {
            let object = self.staging.add(content, size, executable)?;
            self.stored.insert(path, object);
            Some(object)
        };
        for (index, place) in places {
            let (rules, tree) = &mut self.trees[index];
            let object = match original {
                Some(object) => object,
                None => self.staging.add_bytes(&rules.edit(&place, &held), executable).map_err(Error::Store)?,
            };
            let entry = match placeholder.clone().filter(|_| rules.relocates(&place)) {
                Some(placeholder) => Entry::Template(object, placeholder),
                None => Entry::File(object),
            };
            tree.insert(place, entry)?;
        }
        Ok(())
    }
}

/// Does what a conda package's metadata asks for. A `.tar.bz2` may have that after its files.
fn install_conda(info: &CondaInfo, rules: &Rules, tree: &mut Tree, staging: &mut Staging<'_>) -> Result<(), Error> {
    let place = |name: &str| rules.place(&name.parse().map_err(archive::Error::Name)?).map_err(Error::from);
    for (name, placeholder) in info.placeholders()? {
        if let Some(place) = place(&String::from_utf8_lossy(&name))?.filter(|place| rules.relocates(place)) {
            tree.add_placeholder(&place, placeholder);
        }
    }
    for script in info.entry_points()? {
        if let Some(place) = place(&format!("bin/{}", script.name))?.filter(|place| tree.get(place.as_str()).is_none())
        {
            let object = staging.add_bytes(script.text.as_bytes(), true).map_err(Error::Store)?;
            tree.insert(place, Entry::Template(object, script.placeholder))?;
        }
    }
    Ok(())
}

impl Visitor for Ingest<'_, '_> {
    type Error = Error;

    fn has_spare_core(&self) -> bool {
        self.spare_core
    }

    fn wants_placeholders(&self) -> bool {
        self.trees.iter().any(|(rules, _)| rules.relocates_any() || rules.conda)
    }

    fn visit_info(&mut self, info: CondaInfo) {
        self.info = info;
    }

    fn visit(&mut self, path: RelPath, node: Node<'_>) -> Result<(), Error> {
        let Node::File { executable, size, placeholder, content } = node else { return self.add(path, node) };
        let mut info = None;
        if self.trees.iter().any(|(rules, _)| rules.conda) {
            info = self.info.take(path.as_str().as_bytes(), content).map_err(AddError::Read)?.map(Vec::from);
        }
        let mut again = info.as_deref();
        let content: &mut dyn Read = if let Some(again) = &mut again { again } else { content };
        self.add(path, Node::File { executable, size, placeholder, content })
    }
}
