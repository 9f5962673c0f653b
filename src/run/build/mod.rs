//! Runs a source recipe's script in isolation, in an environment that is handed to it.

mod isolation;
mod source;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use isolation::BuildPaths;
pub use isolation::Isolation;
pub use source::{fingerprint, hash_folder, source_folder};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, Key};
use crate::base::layout::{Layout, Rules};
use crate::base::name::{RelPath, Variable};
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::package::{Build, ROOT};
use crate::run::env;
use crate::run::sandbox::{Job, Streams};
use crate::store::archive::{self, Node, Placeholder, Visitor};
use crate::store::ingest::{self, Ingest};
use crate::store::{self, Area, Store, Tree, Writer};

/// A larger file is not searched for the environment's path.
const MAX_TEXT: u64 = 16 << 20;

pub struct Task<'a> {
    pub key: Key,
    pub build: &'a Build,
    /// The user's folder and its hash, if that is the source.
    pub folder: Option<&'a (PathBuf, ContentHash)>,
    pub env: &'a Path,
    pub variables: BTreeMap<Variable, String>,
}

impl Task<'_> {
    pub fn log_path(&self, store: &Store) -> PathBuf {
        store.area(Area::Logs).join(self.key.to_string())
    }

    /// Publishes the result under `key`, or nothing.
    pub fn run(&self, store: &Writer<'_>, isolation: Isolation) -> Result<()> {
        let scratch = store.scratch()?;
        let host =
            BuildPaths { env: self.env.into(), work: scratch.path().join("work"), out: scratch.path().join("out") };
        let seen = isolation.view(&host, self.build.into.as_ref());
        self.prepare(store, &host)?;

        let log = self.log_path(store);
        fs_err::File::create(&log)?;
        let status = isolation.run(&self.job(&seen, &log), &host, &seen)?;
        if !status.success() {
            let error = Diagnostic::new(format!("its script failed ({status})")).with_end_of(&log);
            return Err(error.hint(format!("the whole log is {}", log.display())));
        }
        // Where the folder was not a mount, the script could have swapped it for a link to any other.
        if !fs_err::symlink_metadata(&host.out)?.is_dir() || fs_err::read_dir(&host.out)?.next().is_none() {
            return Err(Diagnostic::new("its script wrote nothing").hint("make it install into \"$out\""));
        }

        let moves = vec![("^".to_owned(), format!("{}/", self.build.into))];
        let rules = compile(&Layout { moves, relocate: vec!["**".into()], ..Layout::default() })?;
        let mut staging = store.stage()?;
        let mut places =
            vec![(seen.out.clone(), format!("{ROOT}/{}", self.build.into)), (seen.env.clone(), ROOT.into())];
        places.extend(store::linked_folders(self.env).iter().map(|tool| (seen.env.with_file_name(tool), ROOT.into())));
        let mut output = Output { ingest: Ingest::new(&mut staging, [&rules]), places };
        archive::read_folder(&host.out, &mut output)?;
        let trees = output.ingest.finish()?;
        Ok(staging.publish(trees.iter().map(|tree| (self.key, tree)))?)
    }

    fn prepare(&self, store: &Writer<'_>, host: &BuildPaths) -> Result<()> {
        let (source, work) = (host.work.join("src"), &host.work);
        [&host.out, &source, &work.join("build"), &work.join("tmp")]
            .into_iter()
            .try_for_each(fs_err::create_dir_all)?;
        let mut merged = Tree::default();
        for tree in self.sources(store)? {
            tree.iter()
                .try_for_each(|(path, entry)| merged.insert(path.clone(), entry.clone()))
                .map_err(ingest::Error::from)?;
        }
        store.copy_out(&merged, &source)?;
        let mut script = String::new();
        for (index, patch) in self.build.patches.iter().enumerate() {
            fs_err::write(work.join(format!("{index}.patch")), patch)?;
            script += &format!("patch -d \"$src\" -p1 <../{index}.patch\n");
        }
        Ok(fs_err::write(work.join("script"), script + &self.build.script)?)
    }

    fn sources(&self, store: &Writer<'_>) -> Result<Vec<Tree>> {
        let changed = || Diagnostic::new("its source changed while it was being read").hint("run the command again");
        let Some((folder, hash)) = self.folder else {
            let archives = self.build.source.iter().flat_map(|unpack| unpack.each());
            return archives
                .map(|(unpack, archive)| store.tree(unpack.tree_key(archive)).ok_or_else(changed))
                .collect();
        };
        let (rules, mut staging) = (compile(&Layout::default())?, store.stage()?);
        let mut ingest = Ingest::new(&mut staging, [&rules]);
        archive::read_folder(folder, &mut ingest)?;
        let trees = ingest.finish()?;
        if trees.iter().any(|tree| tree.hash() != *hash) {
            return Err(changed());
        }
        staging.publish(trees.iter().map(|tree| (Key(hash.0), tree)))?;
        Ok(trees)
    }

    fn job(&self, seen: &BuildPaths, log: &Path) -> Job {
        let name = self.env.file_name().unwrap_or_default().to_string_lossy();
        let variables = env::variables(&name, &self.variables, &seen.env, &seen.env).into_iter();
        let mut variables: BTreeMap<OsString, OsString> =
            variables.map(|(name, value)| (name.into(), value.into())).collect();
        let jobs = std::thread::available_parallelism().map_or(1, usize::from).to_string();
        let own: [(&str, OsString); 9] = [
            ("src", seen.work.join("src").into()),
            ("out", seen.out.clone().into()),
            ("HOME", seen.work.join("tmp").into()),
            ("TMPDIR", seen.work.join("tmp").into()),
            ("CUTOOL_BUILD_JOBS", jobs.clone().into()),
            ("CMAKE_BUILD_PARALLEL_LEVEL", jobs.into()),
            ("SOURCE_DATE_EPOCH", store::MTIME.to_string().into()),
            ("CUTOOL_PROFILE", DEFAULT_PROFILE.into()),
            ("LC_ALL", "C".into()),
        ];
        variables.extend(own.map(|(name, value)| (name.into(), value)));
        let command = ["bash", "-euxo", "pipefail", "../script"].map(OsString::from).into();
        Job { command, variables, directory: seen.work.join("build"), streams: Streams::Log(log.into()) }
    }
}

fn compile(layout: &Layout) -> Result<Rules, ingest::Error> {
    Ok(layout.compile()?)
}

/// Marks text that names the environment, so that the store can fill in the path that the result has.
struct Output<'a, 's> {
    ingest: Ingest<'a, 's>,
    /// The paths that the build saw, and what each becomes. The result's folder has a link to each of its tools.
    places: Vec<(PathBuf, String)>,
}

impl Visitor for Output<'_, '_> {
    type Error = ingest::Error;

    fn visit(&mut self, path: RelPath, node: Node<'_>) -> Result<(), ingest::Error> {
        let Node::File { executable, size: ..=MAX_TEXT, content, .. } = node else {
            return self.ingest.visit(path, node);
        };
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes).map_err(ingest::Error::Store)?;
        let mut placeholder = None;
        if !bytes.contains(&0) {
            for (seen, replacement) in &self.places {
                bytes = bytes.replace(seen.as_os_str().as_encoded_bytes(), replacement);
            }
            placeholder =
                bytes.contains_str(ROOT).then(|| Placeholder { text: ROOT.into(), binary: false, parent: false });
        }
        self.ingest
            .visit(path, Node::File { executable, size: bytes.len() as u64, placeholder, content: &mut &bytes[..] })
    }
}
