//! A JSON Schema for the manifest. It knows each name in one spelling, where the parser takes any letter case.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::project::catalog::{Catalog, Recipe};
use crate::project::conda;
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::resolve::takes_list;

pub fn schema(catalog: &Catalog) -> Value {
    let tools = catalog.tools.iter().filter(|(name, _)| *name != conda::TOOL);
    let tools: Map<_, _> = tools.map(|(name, recipes)| (name.clone(), tool(catalog, recipes))).collect();
    let words = catalog.presets.iter().flat_map(|(name, preset)| preset.known_as.iter().chain([name]));
    let targets = words.map(String::as_str).filter(|word| catalog.preset(word).is_ok()).collect();
    let products: Vec<String> = catalog.gpus.products().map(|gpu| gpu.to_string()).collect();
    let scalar = json!({ "type": ["string", "number", "boolean"] });
    let (text, variable) = (json!({ "type": "string" }), json!({ "pattern": "^[A-Za-z_][A-Za-z0-9_]*$" }));

    let tables = json!({
        "tools": described("The tools and their versions", table(tools.into())),
        "conda": {
            "description": "Further conda-forge packages, each as \"VERSION\" or \"VERSION BUILD\"",
            "type": "object",
            "additionalProperties": scalar,
        },
        "build": table(json!({
            "hosts": described("The machines that compile; x86_64 alone by default", hosts()),
            "targets": described("What to build for; the first is the default", list(one_of(&targets))),
            "gpus": described(
                "Product names or architectures, such as h100, sm_90a or gfx942",
                list(json!({ "type": ["string", "number"], "examples": products })),
            ),
            "ptx": { "description": "Also embed PTX for the newest architecture", "type": "boolean", "default": true },
            "driver": { "description": "The oldest driver that the result must run on", "type": ["string", "number"] },
        })),
        "shell": table(json!({
            "host-tools": described("Host programs to let in", list(json!({ "type": "string", "pattern": "^[^/ ]+$" }))),
            "pass-env": described("Variables to let in", list(json!({ "type": "string", "pattern": "^[A-Za-z0-9_*]+$" }))),
            "env": {
                "description": "Variables to set",
                "type": "object",
                "propertyNames": variable,
                "additionalProperties": scalar,
            },
            "paths": {
                "description": "The project's folders to add to lists such as PATH",
                "type": "object",
                "propertyNames": variable,
                "additionalProperties": list(json!({ "type": "string", "pattern": "^[^:]+$" })),
            },
        })),
        "tasks": {
            "description": "Command lines for `cutool run`",
            "type": "object",
            "additionalProperties": { "anyOf": [text, table(json!({
                "command": described("A script for `sh -e`", text.clone()),
                "cmd": text,
                "run": text,
                "depends-on": described("Tasks to run first", list(text.clone())),
                "description": text,
            }))] },
        },
    });
    let names = tables.as_object().into_iter().flat_map(Map::keys);
    let references: Map<_, _> =
        names.map(|name| (name.clone(), json!({ "$ref": format!("#/definitions/{name}") }))).collect();
    let mut root = table(references.clone().into());
    root["properties"]["profile"] = json!({
        "description": "Named sets of changes to the other tables",
        "type": "object",
        "propertyNames": { "not": { "const": DEFAULT_PROFILE } },
        "additionalProperties": table(references.into()),
    });
    root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    root["title"] = crate::project::manifest::FILE.into();
    root["definitions"] = tables;
    root
}

fn tool(catalog: &Catalog, recipes: &[Recipe]) -> Value {
    let examples: BTreeSet<String> = recipes.iter().map(|recipe| catalog.short_version(recipe)).collect();
    let version = json!({ "type": ["string", "number"], "examples": examples });
    let mut options = BTreeMap::<&str, BTreeSet<&str>>::new();
    for definition in recipes.iter().map(|recipe| &recipe.definition) {
        let chosen = definition.options.iter().flat_map(|(key, choice)| choice.values.iter().map(move |it| (key, it)));
        for (key, value) in chosen.chain(&definition.variant) {
            options.entry(key).or_default().insert(value);
        }
    }
    let mut keys = json!({ "version": version, "hosts": described("The only hosts that get this tool", hosts()) });
    for (key, values) in &options {
        keys[key] = if takes_list(recipes, key) { list(one_of(values)) } else { one_of(values) };
    }
    if recipes.iter().any(|recipe| recipe.definition.build.is_some()) {
        keys["source"] = described("Your own folder to build from", table(json!({ "path": { "type": "string" } })));
    }
    let description = recipes.iter().find_map(|recipe| recipe.definition.description.as_deref());
    described(description.unwrap_or_default(), json!({ "anyOf": [version, { "type": "boolean" }, table(keys)] }))
}

fn hosts() -> Value {
    list(json!({ "type": "string", "examples": ["x86_64", "aarch64"] }))
}

fn described(description: &str, mut schema: Value) -> Value {
    schema["description"] = description.into();
    schema
}

fn table(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

/// A word that is a number may go without quotes.
fn one_of(words: &BTreeSet<&str>) -> Value {
    let numbers = words.iter().filter_map(|word| word.parse::<u64>().ok()).map(Value::from);
    json!({ "enum": words.iter().copied().map(Value::from).chain(numbers).collect::<Vec<_>>() })
}

/// An array, one item, or a string with `,` or `;` between the items.
fn list(item: Value) -> Value {
    json!({ "anyOf": [{ "type": "array", "items": item }, item, { "type": "string", "pattern": "[,;]" }] })
}
