//! A CycloneDX bill of materials. It is made from the lock alone, and holds no time and no registry's address.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::base::artifact::{Artifact, Location};
use crate::base::conda_file::CondaFile;
use crate::project::lock::Environment;
use crate::project::package::Package;

const ROOT: &str = "project";

/// The project depends on its environments, those on their tools, and those on their archives.
pub fn document<'a>(project: &str, environments: impl IntoIterator<Item = &'a Environment>) -> Value {
    let mut components = BTreeMap::new();
    let mut graph = BTreeMap::from([(ROOT.to_owned(), BTreeSet::new())]);
    let mut add = |parent: &str, reference: String, mut component: Value| {
        component["bom-ref"] = reference.as_str().into();
        components.insert(reference.clone(), component);
        graph.entry(parent.to_owned()).or_default().insert(reference.clone());
        graph.entry(reference.clone()).or_default();
        reference
    };
    for Environment { slot, packages, .. } in environments {
        let reference = format!("environment:{}/{}/{}", slot.host, slot.profile, slot.target);
        let environment = add(ROOT, reference, json!({ "type": "platform", "name": slot.to_string() }));
        for package in packages {
            // One recipe takes other archives for another target.
            let reference = format!("tool:{}/{}/{}/{}", slot.host, slot.profile, slot.target, package.tool);
            let parent = add(&environment, reference, tool(package));
            for (_, artifact) in package.archives() {
                add(&parent, format!("sha256:{}", artifact.sha256), archive(artifact, &package.version));
            }
        }
    }
    let cutool = json!({ "type": "application", "name": "cutool", "version": env!("CARGO_PKG_VERSION") });
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "lifecycles": [{ "phase": "pre-build" }],
            "tools": { "components": [cutool] },
            "component": { "type": "application", "name": project, "bom-ref": ROOT },
        },
        "components": Vec::from_iter(components.into_values()),
        "dependencies": Vec::from_iter(graph.iter().map(|(from, to)| json!({ "ref": from, "dependsOn": to }))),
    })
}

fn property(name: &str, value: &str) -> Value {
    json!({ "name": format!("cutool:{name}"), "value": value })
}

fn tool(package: &Package) -> Value {
    let folder = package.build.as_ref().and_then(|build| build.path.as_ref());
    let folder = folder.map(|folder| property("source-folder", folder));
    let properties = Vec::from_iter([property("recipe", &package.recipe)].into_iter().chain(folder));
    json!({ "type": "application", "name": package.tool, "version": package.version, "properties": properties })
}

fn archive(artifact: &Artifact, tool_version: &str) -> Value {
    let known = artifact.from.iter().find_map(|location| identify(artifact.file.as_str(), location));
    let (version, purl) = known.map_or((tool_version, None), |(version, purl)| (version, Some(purl)));
    let mut component = json!({
        "type": "library",
        "name": artifact.name(),
        "version": version,
        "hashes": [{ "alg": "SHA-256", "content": artifact.sha256 }],
        "properties": [property("file", artifact.file.as_str())],
    });
    let downloads: Vec<Value> = artifact.from.iter().filter_map(download).collect();
    let optional = [
        ("purl", purl.map(Value::from)),
        ("licenses", artifact.license.as_deref().map(|text| json!([license(text)]))),
        ("externalReferences", (!downloads.is_empty()).then(|| downloads.into())),
    ];
    for (name, value) in optional.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        component[name] = value;
    }
    component
}

/// A vendor's URL, without anything that could be a credential.
fn download(location: &Location) -> Option<Value> {
    let Location::Url(url) = location else { return None };
    Some(json!({ "type": "distribution", "url": format!("{}{}", url.origin().ascii_serialization(), url.path()) }))
}

/// The version and the package URL, which each registry's file names give.
fn identify<'a>(file: &'a str, location: &Location) -> Option<(&'a str, String)> {
    let quote = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
    match location {
        Location::Conda(folder) => {
            let CondaFile { name, version, build, format } = CondaFile::parse(file)?;
            let (name, build) = (quote(name), quote(build));
            let (channel, subdir) = (quote(folder.split().0), quote(folder.split().1));
            let qualifiers = format!("build={build}&channel={channel}&subdir={subdir}&type={format}");
            Some((version, format!("pkg:conda/{name}@{}?{qualifiers}", quote(version))))
        }
        Location::Wheel(project) => {
            let (name, version) = (project.as_str().to_lowercase().replace('_', "-"), file.split('-').nth(1)?);
            Some((version, format!("pkg:pypi/{}@{}?file_name={}", quote(&name), quote(version), quote(file))))
        }
        Location::Debian(_) => {
            let mut parts = file.strip_suffix(".deb")?.split('_');
            let (name, version, cpu) = (quote(parts.next()?), parts.next()?, quote(parts.next()?));
            Some((version, format!("pkg:deb/debian/{name}@{}?arch={cpu}", quote(version))))
        }
        Location::Url(_) => None,
    }
}

/// Text in the shape of an SPDX expression is passed on as one, and any other as a name.
fn license(text: &str) -> Value {
    let words: Vec<&str> = text.split([' ', '(', ')']).filter(|word| !word.is_empty()).collect();
    let fits = |(index, word): (usize, &&str)| match index % 2 {
        0 => word.chars().all(|c| c.is_ascii_alphanumeric() || "-.+".contains(c)),
        _ => matches!(*word, "AND" | "OR" | "WITH"),
    };
    if words.len() % 2 == 1 && words.iter().enumerate().all(fits) {
        json!({ "expression": text })
    } else {
        json!({ "license": { "name": text } })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_give_package_urls() {
        let purl = |file, location: &str| identify(file, &location.parse().unwrap()).map(|(_, purl)| purl);
        assert_eq!(
            purl("cuda-nvcc-12.8.93-h1_3.conda", "conda:conda-forge/linux-64").unwrap(),
            "pkg:conda/cuda-nvcc@12.8.93?build=h1_3&channel=conda-forge&subdir=linux-64&type=conda"
        );
        assert_eq!(
            purl("A_b-1.0-py3-none-any.whl", "wheel:A_b").unwrap(),
            "pkg:pypi/a-b@1.0?file_name=A_b-1.0-py3-none-any.whl"
        );
        assert_eq!(purl("q_7+dfsg-1_amd64.deb", "debian:pool/q").unwrap(), "pkg:deb/debian/q@7%2Bdfsg-1?arch=amd64");
        assert_eq!(purl("odd.conda", "conda:conda-forge/noarch"), None);
    }

    #[test]
    fn free_text_is_no_expression() {
        assert!(license("(MIT OR Apache-2.0) AND GPL-3.0-only WITH GCC-exception-3.1")["expression"].is_string());
        assert_eq!(license("CUDA Toolkit")["license"]["name"], "CUDA Toolkit");
    }
}
