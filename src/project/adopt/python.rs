//! Splits a Python package's files into statements. Nothing is evaluated.
//!
//! What `pyproject.toml` and `requirements.txt` declare becomes a keyword and a value, such as `requires torch>=2.4`.

use serde::Deserialize;
use toml::Spanned;

use super::lines::{has_open_bracket, joined};
use super::statement::{Conditions, Statement};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PyProject {
    build_system: BuildSystem,
    project: Project,
    tool: Tools,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BuildSystem {
    requires: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Project {
    requires_python: Option<Spanned<String>>,
    dependencies: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tools {
    uv: Uv,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Uv {
    index: Vec<Index>,
}

#[derive(Deserialize)]
struct Index {
    url: Spanned<String>,
}

/// With no spaces, and without the marker that says where it applies.
fn declaration(line: usize, keyword: &str, value: &str) -> Statement {
    let value = String::from_iter(value.split(';').next().unwrap_or_default().split_whitespace());
    Conditions::default().statement(line, format!("{keyword} {}", value.to_lowercase()))
}

pub fn pyproject(text: &str) -> Vec<Statement> {
    let line_at = |offset: usize| text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
    let PyProject { build_system, project, tool } = match toml::from_str(text) {
        Ok(file) => file,
        Err(error) => return vec![declaration(line_at(error.span().unwrap_or_default().start), "invalid", "toml")],
    };
    let declared = [
        ("build-requires", build_system.requires),
        ("requires-python", Vec::from_iter(project.requires_python)),
        ("requires", project.dependencies),
        ("index", Vec::from_iter(tool.uv.index.into_iter().map(|index| index.url))),
    ];
    let mut statements = Vec::new();
    for (keyword, values) in declared {
        statements.extend(values.iter().map(|value| declaration(line_at(value.span().start), keyword, value.as_ref())));
    }
    statements
}

pub fn requirements(text: &str) -> Vec<Statement> {
    let statement = |(line, text): (usize, String)| {
        declaration(line, if text.starts_with('-') { "index" } else { "requires" }, &text)
    };
    joined(text, "#", |_| false).into_iter().map(statement).collect()
}

/// A statement is conditional if it is indented under an `if`, an `else` or a `try`.
pub fn source(text: &str) -> Vec<Statement> {
    let indents = Vec::from_iter(text.lines().map(|line| line.len() - line.trim_start().len()));
    let mut outermost_branch = None;
    let statement = |(line, text): (usize, String)| {
        let indent = indents[line - 1];
        outermost_branch = outermost_branch.filter(|branch| *branch < indent);
        let conditional = outermost_branch.is_some();
        let is_branch = matches!(text.split([' ', ':', '(']).next(), Some("if" | "elif" | "else" | "try" | "except"));
        if is_branch && !text.starts_with("if __name__") {
            outermost_branch.get_or_insert(indent);
        }
        Statement { line, text, conditional, switches: Vec::new() }
    };
    joined(text, "#", has_open_bracket).into_iter().map(statement).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indentation_ends_a_condition() {
        let statements = source("if a:\n  if b:\n    x(1,\n2)\n  y\nz\nif __name__ == 'm':\n  w");
        let conditional = statements.iter().filter(|it| it.conditional).map(|it| it.text.as_str());
        assert_eq!(Vec::from_iter(conditional), ["if b:", "x(1, 2)", "y"]);
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_read(text in "(if|project|é|[ =;#()\\[\\]\"\r\n])*") {
            for read in [pyproject, requirements, source] {
                proptest::prop_assert!(read(&text).iter().all(|it| it.line >= 1));
            }
        }
    }
}
