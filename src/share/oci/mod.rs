//! An environment as an OCI image layout, with no base image.
//!
//! Layers are plain tar files, so that the digest depends on the environment alone and not on a compressor's release.

mod layer;
mod system;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use layer::{Content, Layer};
use rayon::prelude::*;
use serde_json::{Value, json};
pub use system::glibc_package;

use super::files;
use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest;
use crate::base::digest::Sha256;
use crate::base::digest::Sha256Writer;
use crate::run::sandbox::ENV;
use crate::store::{Assembly, Store, Tree};

const MARKER: &str = "oci-layout";
const INDEX: &str = "index.json";
const TAG: &str = "org.opencontainers.image.ref.name";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub struct Image<'a> {
    pub store: &'a Store,
    pub env: &'a Assembly,
    /// Made from [`glibc_package`].
    pub glibc: &'a Assembly,
    /// For the environment seen at [`ENV`].
    pub variables: BTreeMap<String, String>,
    /// The processor that the tools run on.
    pub cpu: &'a str,
}

/// The index of the layout in `folder`, or a new one. Refuses a folder that holds anything else.
pub fn read_index(folder: &Path) -> Result<Value> {
    let is_used = folder.exists()
        && fs_err::read_dir(folder)?.any(|entry| !entry.is_ok_and(|entry| atomic::is_temporary(&entry.file_name())));
    let refusal = || {
        Diagnostic::new(format!("{} holds files, and is not an OCI layout", folder.display()))
            .hint("name a new or an empty folder")
    };
    if is_used && !folder.join(MARKER).exists() {
        return Err(refusal());
    }
    match fs_err::read(folder.join(INDEX)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Ok(json!({ "schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json" }))
        }
        bytes => serde_json::from_slice(&bytes?).ok().filter(Value::is_object).ok_or_else(refusal),
    }
}

impl Image<'_> {
    /// Adds the image to the layout in `folder`, keeps those with other tags, and gives its digest.
    pub fn write(&self, folder: &Path, tag: &str) -> Result<String> {
        let mut index = read_index(folder)?;
        let (trees, glibc_trees) = (self.trees(self.env)?, self.trees(self.glibc)?);
        let (merged, glibc) = (self.env.merge(&trees)?, self.glibc.merge(&glibc_trees)?);
        let mut layers = vec![system::layer(&glibc, &merged, &self.variables)?];
        for group in self.env.layers.chunk_by(|a, b| a.group == b.group) {
            let own = merged.iter().filter(|(_, placed)| placed.layer.group == group[0].group);
            let entries = own.map(|(path, placed)| (format!("{}/{path}", &ENV[1..]), Content::Stored(*placed)));
            layers.push(Layer { name: &group[0].group, entries: entries.collect() });
        }

        atomic::write(&folder.join(MARKER), &br#"{"imageLayoutVersion":"1.0.0"}"#[..])?;
        let write_layer = |layer: &Layer<'_>| {
            blob(folder, "application/vnd.oci.image.layer.v1.tar", |out| layer.write(self.store, out))
        };
        let blobs: Vec<Value> = layers.par_iter().map(write_layer).collect::<Result<_>>()?;
        let config = json_blob(folder, "application/vnd.oci.image.config.v1+json", &self.config(&layers, &blobs))?;
        let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": blobs });
        let mut manifest = json_blob(folder, MANIFEST, &manifest)?;
        let digest = manifest["digest"].as_str().unwrap_or_default().to_owned();

        manifest["annotations"] = json!({ TAG: tag });
        let others = index["manifests"].as_array().into_iter().flatten().filter(|old| old["annotations"][TAG] != tag);
        index["manifests"] = others.cloned().chain([manifest]).collect();
        atomic::write(&folder.join(INDEX), digest::to_json(&index).as_slice())?;
        Ok(digest)
    }

    fn trees(&self, assembly: &Assembly) -> Result<Vec<Tree>> {
        let trees = assembly.layers.iter().map(|layer| self.store.tree(layer.tree).ok_or(&layer.name));
        trees.collect::<Result<_, _>>().map_err(files::damaged_store)
    }

    fn config(&self, layers: &[Layer<'_>], blobs: &[Value]) -> Value {
        let mut variables = self.variables.clone();
        // NVIDIA's container runtime reads these, and adds the host's driver and its programs in /usr/bin.
        for (name, value) in [("NVIDIA_VISIBLE_DEVICES", "all"), ("NVIDIA_DRIVER_CAPABILITIES", "compute,utility")] {
            variables.entry(name.into()).or_insert(value.into());
        }
        variables.entry("PATH".into()).and_modify(|path| path.push(':')).or_default().push_str("/usr/bin:/bin");
        json!({
            "architecture": match self.cpu { "x86_64" => "amd64", "aarch64" => "arm64", other => other },
            "os": "linux",
            "config": {
                "Env": Vec::from_iter(variables.iter().map(|(name, value)| format!("{name}={value}"))),
                "Cmd": ["bash"],
                "WorkingDir": system::WORK,
            },
            "rootfs": { "type": "layers", "diff_ids": Vec::from_iter(blobs.iter().map(|blob| &blob["digest"])) },
            "history": Vec::from_iter(layers.iter().map(|layer| json!({ "created_by": format!("cutool: {}", layer.name) }))),
        })
    }
}

/// Stores what `fill` writes, and gives its descriptor.
fn blob(folder: &Path, media_type: &str, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Value> {
    let folder = folder.join("blobs/sha256");
    let mut out = BufWriter::with_capacity(1 << 20, Sha256Writer::new(atomic::temporary(&folder)?));
    fill(&mut out)?;
    let (file, hash, size): (_, Sha256, _) = out.into_inner().map_err(io::IntoInnerError::into_error)?.finish();
    atomic::publish(file, &folder.join(hash.to_string()))?;
    Ok(json!({ "mediaType": media_type, "digest": format!("sha256:{hash}"), "size": size }))
}

fn json_blob(folder: &Path, media_type: &str, value: &Value) -> Result<Value> {
    blob(folder, media_type, |out| Ok(out.write_all(&digest::to_json(value))?))
}
