//! Container images as OCI layouts, with no base image.
//!
//! Layers are plain tar files, so that the digest depends on the content alone and not on a compressor's release.

mod layer;
mod system;
mod tools;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub use layer::ImageLayer;
use rayon::prelude::*;
use serde_json::{Value, json};
pub use system::{BASE, Glibc, glibc_package, tools_glibc_package};
pub use tools::ToolFolders;

use super::files;
use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest;
use crate::base::digest::Sha256;
use crate::base::digest::Sha256Writer;
use crate::store::{Assembly, Store, Tree};

const MARKER: &str = "oci-layout";
const INDEX: &str = "index.json";
const TAG: &str = "org.opencontainers.image.ref.name";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const IMAGE_INDEX: &str = "application/vnd.oci.image.index.v1+json";

/// An image whose blobs are in a layout.
pub struct WrittenImage {
    descriptor: Value,
    architecture: String,
}

pub struct Image<'a> {
    /// The first holds glibc.
    pub layers: Vec<ImageLayer<'a>>,
    variables: BTreeMap<String, String>,
    cpu: String,
    command: Vec<String>,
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
            Ok(json!({ "schemaVersion": 2, "mediaType": IMAGE_INDEX }))
        }
        bytes => serde_json::from_slice(&bytes?).ok().filter(Value::is_object).ok_or_else(refusal),
    }
}

impl Image<'_> {
    /// An image with only its first layer. A container runs `command` unless it is given another.
    pub fn new(glibc: &Glibc, variables: BTreeMap<String, String>, cpu: &str, command: Vec<String>) -> Self {
        Self { layers: vec![glibc.layer()], variables, cpu: cpu.to_owned(), command }
    }

    /// Adds the image's blobs to the layout in `folder`. It shows there once it has a [`tag`].
    pub fn write(&self, folder: &Path) -> Result<WrittenImage> {
        read_index(folder)?;
        self.layers.iter().try_for_each(ImageLayer::check_names)?;
        atomic::write(&folder.join(MARKER), &br#"{"imageLayoutVersion":"1.0.0"}"#[..])?;
        let write_layer =
            |layer: &ImageLayer<'_>| blob(folder, "application/vnd.oci.image.layer.v1.tar", |out| layer.write(out));
        let blobs: Vec<Value> = self.layers.par_iter().map(write_layer).collect::<Result<_>>()?;
        let config = json_blob(folder, "application/vnd.oci.image.config.v1+json", &self.config(&blobs))?;
        let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": blobs });
        Ok(WrittenImage {
            descriptor: json_blob(folder, MANIFEST, &manifest)?,
            architecture: self.architecture().into(),
        })
    }

    fn architecture(&self) -> &str {
        match self.cpu.as_str() {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        }
    }

    fn config(&self, blobs: &[Value]) -> Value {
        let mut variables = BASE.env.clone();
        variables.extend(self.variables.clone());
        // The container runtime puts the driver's programs in /usr/bin.
        variables.entry("PATH".into()).and_modify(|path| path.push(':')).or_default().push_str("/usr/bin:/bin");
        json!({
            "architecture": self.architecture(),
            "os": "linux",
            "config": {
                "Env": Vec::from_iter(variables.iter().map(|(name, value)| format!("{name}={value}"))),
                "Cmd": self.command,
                "WorkingDir": format!("/{}", BASE.work_folder),
            },
            "rootfs": { "type": "layers", "diff_ids": Vec::from_iter(blobs.iter().map(|blob| &blob["digest"])) },
            "history": Vec::from_iter(self.layers.iter().map(|layer| json!({ "created_by": format!("cutool: {}", layer.name) }))),
        })
    }
}

/// Makes `tag` name the one image, or an index of several, and gives its digest. Other tags stay.
pub fn tag(folder: &Path, tag: &str, images: Vec<WrittenImage>) -> Result<String> {
    let mut tagged = match <[_; 1]>::try_from(images) {
        Ok([image]) => image.descriptor,
        Err(images) => {
            let with_platform = |WrittenImage { mut descriptor, architecture }| {
                descriptor["platform"] = json!({ "architecture": architecture, "os": "linux" });
                descriptor
            };
            let manifests = Vec::from_iter(images.into_iter().map(with_platform));
            json_blob(
                folder,
                IMAGE_INDEX,
                &json!({ "schemaVersion": 2, "mediaType": IMAGE_INDEX, "manifests": manifests }),
            )?
        }
    };
    let digest = tagged["digest"].as_str().unwrap_or_default().to_owned();
    tagged["annotations"] = json!({ TAG: tag });
    let mut index = read_index(folder)?;
    let others = index["manifests"].as_array().into_iter().flatten().filter(|old| old["annotations"][TAG] != tag);
    index["manifests"] = others.cloned().chain([tagged]).collect();
    atomic::write(&folder.join(INDEX), digest::to_json(&index).as_slice())?;
    Ok(digest)
}

fn trees(store: &Store, assembly: &Assembly) -> Result<Vec<Tree>> {
    let trees = assembly.layers.iter().map(|layer| store.tree(layer.tree).ok_or(&layer.name));
    trees.collect::<Result<_, _>>().map_err(files::damaged_store)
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
