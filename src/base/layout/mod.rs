//! The rules that say which files of an archive are kept, and where.

mod stub;
mod versions;

use std::borrow::Cow;

use bstr::ByteVec;
use globset::{GlobBuilder, GlobSet};
use regex::Regex;
use serde::{Deserialize, Serialize};
use stub::Machine;

use crate::base::artifact::Artifact;
use crate::base::digest::Key;
use crate::base::elf_editor::ElfEditor;
use crate::base::json_text::{array, object, or_null, record, string, strings};
use crate::base::name::{self, RelPath};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Glob(#[from] globset::Error),
    #[error(transparent)]
    Regex(#[from] regex::Error),
    #[error(transparent)]
    Name(#[from] name::Error),
    #[error(transparent)]
    Cpu(#[from] stub::UnknownCpu),
}

/// Applied in the order of the fields. Globs see a path after it has been moved.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    /// Pairs of a regular expression and its replacement. Each is applied in turn.
    #[serde(rename = "move", skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<(String, String)>,
    /// With none, everything is kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drop: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edit: Vec<Edit>,
    #[serde(rename = "run-path", skip_serializing_if = "Option::is_none")]
    pub run_path: Option<RunPath>,
    /// Files that become link stubs. The first rule that matches applies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stub: Vec<Stub>,
    /// Files in which the prefix that a conda package was built in becomes the folder that it lands in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub relocate: Vec<String>,
    /// Whether to install a conda package as conda does: with `relocate` in either format, and with its entry points.
    /// The variables that it declares then join the environment's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub conda: bool,
    /// Pairs as in `moves`, which give a file a second name in its folder unless that name is taken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alias: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub files: String,
    pub find: String,
    /// May hold `$1` and `\xNN`.
    pub replace: String,
}

/// Leads programs that were built for a system's libraries to those beside them. Scripts stay as they are.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunPath {
    pub files: String,
    pub path: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stub {
    pub files: String,
    pub cpu: String,
    /// With none, the files are shared libraries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<StubHeader>,
    /// A regular expression for the symbol versions that a library's stub must not offer.
    #[serde(rename = "hide-versions", skip_serializing_if = "Option::is_none")]
    pub hide_versions: Option<String>,
}

/// How a C header becomes the stub of its library.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StubHeader {
    pub soname: String,
    /// A regular expression, whose first group is the name of a function.
    pub functions: String,
}

impl Layout {
    /// Names what these rules make of an archive. Its file name counts, since that picks the format.
    pub fn key_for(&self, archive: &Artifact) -> Key {
        Key::of_encoded(array([string(archive.sha256), string(&archive.file), self.key_text()]).as_bytes())
    }

    /// The rules as they enter a key.
    pub fn key_text(&self) -> String {
        let Self { moves, keep, drop, edit, run_path, stub, relocate, conda, alias } = self;
        let pairs = |pairs: &[(String, String)]| array(pairs.iter().map(|(find, replace)| strings([find, replace])));
        let edits = edit.iter().map(|Edit { files, find, replace }| {
            object([("files", string(files)), ("find", string(find)), ("replace", string(replace))])
        });
        let stubs = stub.iter().map(|Stub { files, cpu, header, hide_versions }| {
            let header = header.iter().flat_map(|StubHeader { soname, functions }| [soname, functions]);
            strings([files, cpu].into_iter().chain(header).chain(hide_versions))
        });
        let fields = [
            ("move", pairs(moves)),
            ("keep", strings(keep)),
            ("drop", strings(drop)),
            ("edit", array(edits)),
            ("run-path", strings(run_path.iter().flat_map(|RunPath { files, path }| [files, path]))),
            ("stub", array(stubs)),
            ("relocate", strings(relocate)),
            ("conda", or_null(conda.then(|| true.to_string()))),
            ("alias", pairs(alias)),
        ];
        record(fields, |_| true)
    }

    pub fn compile(&self) -> Result<Rules, Error> {
        let pairs = |pairs: &[(String, String)]| -> Result<_, Error> {
            pairs.iter().map(|(find, replace)| Ok((Regex::new(find)?, replace.clone()))).collect()
        };
        let edits = self.edit.iter().map(|edit| {
            Ok((globs([&edit.files])?, regex::bytes::Regex::new(&edit.find)?, Vec::unescape_bytes(&edit.replace)))
        });
        let stubs = self.stub.iter().map(|Stub { files, cpu, header, hide_versions }| {
            let header =
                header.as_ref().map(|it| regex::bytes::Regex::new(&it.functions).map(|find| (it.soname.clone(), find)));
            let hide_versions = hide_versions.as_deref().map(regex::bytes::Regex::new).transpose()?;
            Ok(StubRule { files: globs([files])?, machine: cpu.parse()?, header: header.transpose()?, hide_versions })
        });
        Ok(Rules {
            moves: pairs(&self.moves)?,
            keep: globs(&self.keep)?,
            drop: globs(&self.drop)?,
            edits: edits.collect::<Result<_, Error>>()?,
            run_path: self
                .run_path
                .as_ref()
                .map(|it| globs([&it.files]).map(|files| (files, it.path.clone())))
                .transpose()?,
            stubs: stubs.collect::<Result<_, Error>>()?,
            relocate: globs(&self.relocate)?,
            conda: self.conda,
            aliases: pairs(&self.alias)?,
        })
    }
}

/// `*` stays within a folder and `**` crosses folders.
pub fn globs(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        set.add(GlobBuilder::new(pattern.as_ref()).literal_separator(true).build()?);
    }
    set.build()
}

/// A [`Layout`] that is ready to apply.
#[derive(Debug)]
pub struct Rules {
    moves: Vec<(Regex, String)>,
    keep: GlobSet,
    drop: GlobSet,
    edits: Vec<(GlobSet, regex::bytes::Regex, Vec<u8>)>,
    run_path: Option<(GlobSet, String)>,
    stubs: Vec<StubRule>,
    relocate: GlobSet,
    pub conda: bool,
    aliases: Vec<(Regex, String)>,
}

#[derive(Debug)]
struct StubRule {
    files: GlobSet,
    machine: Machine,
    /// The soname, and what finds the functions.
    header: Option<(String, regex::bytes::Regex)>,
    hide_versions: Option<regex::bytes::Regex>,
}

impl StubRule {
    fn apply(&self, content: Vec<u8>) -> Vec<u8> {
        let Some((soname, find)) = &self.header else {
            let older = self.hide_versions.as_ref().and_then(|hidden| versions::hide(&content, hidden));
            return stub::from_library(older.unwrap_or(content), self.machine);
        };
        let functions = find.captures_iter(&content).filter_map(|found| Some(found.get(1)?.as_bytes()));
        stub::from_functions(soname, &functions.collect(), self.machine)
    }
}

impl Rules {
    /// Where an entry goes, if it is kept.
    pub fn place(&self, path: &RelPath) -> Result<Option<RelPath>, Error> {
        let mut moved = Cow::Borrowed(path.as_str());
        for (find, replace) in &self.moves {
            if let Cow::Owned(changed) = find.replace(&moved, replace) {
                moved = changed.into();
            }
        }
        let kept = (self.keep.is_empty() || self.keep.is_match(&*moved)) && !self.drop.is_match(&*moved);
        Ok((kept && !moved.is_empty()).then(|| moved.parse()).transpose()?)
    }

    pub fn edits(&self, path: &RelPath) -> bool {
        self.edits.iter().any(|(files, ..)| files.is_match(path))
            || self.run_path(path).is_some()
            || self.stub(path).is_some()
    }

    fn run_path(&self, path: &RelPath) -> Option<&str> {
        self.run_path.as_ref().filter(|(files, _)| files.is_match(path)).map(|(_, run_path)| run_path.as_str())
    }

    fn stub(&self, path: &RelPath) -> Option<&StubRule> {
        self.stubs.iter().find(|rule| rule.files.is_match(path))
    }

    pub fn edit(&self, path: &RelPath, content: &[u8]) -> Vec<u8> {
        let edits = self.edits.iter().filter(|(files, ..)| files.is_match(path));
        let edited = edits.fold(Cow::Borrowed(content), |content, (_, find, replace)| {
            find.replace_all(&content, replace.as_slice()).into_owned().into()
        });
        let edited = edited.into_owned();
        let led = self.run_path(path).and_then(|run_path| ElfEditor::new(edited.clone())?.set_run_path(run_path));
        let edited = led.unwrap_or(edited);
        match self.stub(path) {
            Some(rule) => rule.apply(edited),
            None => edited,
        }
    }

    pub fn relocates_any(&self) -> bool {
        !self.relocate.is_empty()
    }

    pub fn relocates(&self, path: &RelPath) -> bool {
        self.relocate.is_match(path)
    }

    /// The further names of `path`. Only the last part of each counts.
    pub fn aliases(&self, path: &RelPath) -> Result<Vec<RelPath>, Error> {
        let matching = self.aliases.iter().filter(|(find, _)| find.is_match(path.as_str()));
        let alias = |(find, replace): &(Regex, String)| {
            let renamed: RelPath = find.replace(path.as_str(), replace).parse()?;
            Ok(format!("./{}/{}", path.split().0, renamed.split().1).parse()?)
        };
        matching.map(alias).collect()
    }
}
