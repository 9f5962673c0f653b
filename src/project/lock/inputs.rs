//! What an environment is rendered from. This, and not the result, is what the lock's file holds.

use std::collections::{BTreeMap, BTreeSet};

use super::{Asked, Slot};
use crate::base::artifact::Artifact;
use crate::base::digest::Sha256;
use crate::base::gpu::Arch;

/// Sets of archives by name, each by package name.
pub type PinSets = BTreeMap<String, BTreeMap<String, Artifact>>;

/// The files of a catalog, by path: `recipes/gcc.toml` for a shipped file, and `.cutool/recipes/gcc.toml` for the project's.
pub type Texts = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Inputs {
    /// In the order of the packages.
    pub tools: Vec<ToolInputs>,
    /// The presets, the GPU names, and the files that templates include.
    pub texts: Texts,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolInputs {
    pub tool: String,
    pub version: String,
    /// The recipe's id.
    pub recipe: String,
    /// The recipe and its bases.
    pub texts: Texts,
    /// Only those that are used.
    pub pins: PinSets,
    /// The words with a `*` by which pins were taken. Rendering finds these; the file does not hold them.
    pub wildcards: BTreeSet<String>,
    /// The optional component that each archive belongs to. Rendering finds these too.
    pub components: BTreeMap<Sha256, String>,
}

/// One environment as the file states it, before it is rendered.
#[derive(Debug)]
pub struct Record {
    pub slot: Slot,
    pub asked: Asked,
    pub archs: Vec<Arch>,
    pub inputs: Inputs,
    pub edits: Vec<Edit>,
}

/// An entry of the lock that is not as cutool wrote it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    /// Names the entry, and says what is wrong with it.
    pub message: String,
    /// The tool whose choice of archives it puts in doubt.
    pub tool: Option<String>,
}

impl Edit {
    pub fn new(message: String) -> Self {
        Self { message, tool: None }
    }
}
