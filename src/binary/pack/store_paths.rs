//! Taking the store's path out of files. Debug data, `__FILE__` and installed CMake files can all hold it.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use memchr::memmem;

use super::PackContents;

/// What takes the path's place. It is where a sandbox or an image has the store's folders.
const STAND_IN: &[u8] = b"/cutool";

/// Each spelling of the folder that holds a store's tools.
pub struct StorePaths(BTreeSet<Vec<u8>>);

impl StorePaths {
    /// `tools` is that folder in this machine's store. Run paths tell of other stores that the files were built with.
    pub fn new(tools: &Path, contents: &PackContents) -> Self {
        let tools: std::path::PathBuf = tools.components().collect();
        let tail = Vec::from_iter(tools.iter().rev().take(2).map(|part| part.to_string_lossy()));
        let tail = tail.iter().rev().fold(String::new(), |tail, part| format!("{tail}/{part}"));
        let run_paths = contents.binaries().flat_map(|(.., report)| &report.run_paths);
        let others = run_paths.filter(|folder| folder.path.starts_with('/')).filter_map(|folder| {
            Some(folder.path.as_bytes()[..folder.path.find(&format!("{tail}/"))? + tail.len()].to_vec())
        });
        let own = tools.canonicalize().into_iter().chain([tools.clone()]);
        Self(own.map(|path| path.into_os_string().into_encoded_bytes()).chain(others).collect())
    }

    pub fn occur_in(&self, content: &[u8]) -> bool {
        self.0.iter().any(|path| memmem::find(content, path).is_some())
    }

    /// `None` if there is nothing to remove. A binary file keeps its length.
    pub fn remove_from(&self, content: &[u8]) -> Option<Vec<u8>> {
        if !self.occur_in(content) {
            return None;
        }
        let is_text = !content.contains(&0);
        let mut content = self.with_portable_interpreter(content).unwrap_or_else(|| content.to_vec());
        for path in &self.0 {
            let mut stand_in = STAND_IN.to_vec();
            if !is_text {
                stand_in.resize(path.len(), b'/');
            }
            content = content.replace(path, stand_in);
        }
        Some(content)
    }

    /// A script whose interpreter is in the store gets the one on `PATH` instead.
    fn with_portable_interpreter(&self, content: &[u8]) -> Option<Vec<u8>> {
        let (line, rest) = content.strip_prefix(b"#!")?.split_once_str("\n")?;
        let inner = self.0.iter().find_map(|path| line.trim_ascii().strip_prefix(&path[..]))?;
        let program = inner.split_str(" ").next()?;
        let command = &inner[program.rfind_byte(b'/')? + 1..];
        let split: &[u8] = if command.contains(&b' ') { b"-S " } else { b"" };
        Some([b"#!/usr/bin/env ", split, command, b"\n", rest].concat())
    }
}
