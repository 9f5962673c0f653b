//! Splits Makefiles, Meson, Autoconf and Cargo files into statements. Nothing is evaluated.

use super::statement::{Conditions, Statement};

/// Each line with its number, without its comment, and joined to the next ones for as long as it `continues`.
pub fn joined(text: &str, comment: &str, continues: impl Fn(&str) -> bool) -> Vec<(usize, String)> {
    /// A statement that never ends must not swallow the file.
    const MOST_LINES: usize = 200;
    let (mut lines, mut is_open) = (Vec::<(usize, String)>::new(), false);
    for (number, line) in (1..).zip(text.lines()) {
        let code = line.split(comment).next().unwrap_or_default().trim();
        if !is_open {
            lines.push((number, String::new()));
        }
        let Some((first, whole)) = lines.last_mut() else { continue };
        whole.extend(code.split_whitespace().flat_map(|word| [" ", word]));
        is_open = number - *first < MOST_LINES && continues(whole);
    }
    let plain = |text: &str| Vec::from_iter(text.replace(['\\', '"', '\''], "").split_whitespace()).join(" ");
    lines.into_iter().map(|(number, text)| (number, plain(&text))).filter(|(_, text)| !text.is_empty()).collect()
}

fn ends_in_backslash(text: &str) -> bool {
    text.ends_with('\\')
}

pub fn has_open_bracket(text: &str) -> bool {
    text.matches(['(', '[']).count() > text.matches([')', ']']).count()
}

pub fn make(text: &str) -> Vec<Statement> {
    let mut conditions = Conditions::default();
    let statement = |(line, text): (usize, String)| {
        let statement = conditions.statement(line, text);
        let rest = statement.text.strip_prefix("else").inspect(|_| conditions.otherwise()).map(str::trim_start);
        let test = rest.unwrap_or(&statement.text);
        let words = Vec::from_iter(test.split([' ', ',', '(', ')', '$', '{', '}']).filter(|word| !word.is_empty()));
        let switches = match words[..] {
            ["ifdef", name] | ["ifeq", name, "1" | "yes" | "true" | "TRUE" | "on" | "ON"] => {
                Some(vec![name.to_owned()])
            }
            ["ifdef" | "ifndef" | "ifeq" | "ifneq", ..] => Some(Vec::new()),
            _ => None,
        };
        match switches {
            Some(switches) if rest.is_some() => conditions.otherwise_if(switches),
            Some(switches) => conditions.enter(switches),
            None if test == "endif" => conditions.leave(),
            None => {}
        }
        statement
    };
    joined(text, "#", ends_in_backslash).into_iter().map(statement).collect()
}

pub fn meson(text: &str) -> Vec<Statement> {
    let mut conditions = Conditions::default();
    let statement = |(line, text): (usize, String)| {
        let mut statement = conditions.statement(line, text);
        let options = |text: &str, start: &str| {
            Vec::from_iter(text.split(start).skip(1).filter_map(|rest| Some(rest.split_once(')')?.0.to_owned())))
        };
        let is_simple = !statement.text.split(' ').any(|word| matches!(word, "not" | "or" | "!=" | "false"));
        let switches = if is_simple { options(&statement.text, "get_option(") } else { Vec::new() };
        match statement.text.split([' ', '(']).next() {
            Some("if") => conditions.enter(switches),
            Some("elif") => conditions.otherwise_if(switches),
            Some("else") => conditions.otherwise(),
            Some("endif") => conditions.leave(),
            _ => statement.switches.extend(options(&statement.text.replace(" :", ":"), "required: get_option(")),
        }
        statement
    };
    joined(text, "#", has_open_bracket).into_iter().map(statement).collect()
}

/// A configure script probes for what it can use, so all of it counts as conditional.
pub fn autoconf(text: &str) -> Vec<Statement> {
    let lines = joined(text, "#", ends_in_backslash).into_iter().filter(|(_, text)| !text.starts_with("dnl"));
    lines.map(|(line, text)| Statement { line, text, conditional: true, switches: Vec::new() }).collect()
}

/// An optional dependency is behind a switch of its own name.
pub fn cargo(text: &str) -> Vec<Statement> {
    let statement = |(line, text): (usize, String)| {
        let name = text.split([' ', '=']).next().filter(|_| text.replace(' ', "").contains("optional=true"));
        let switches = Vec::from_iter(name.map(str::to_owned));
        Statement { line, conditional: !switches.is_empty(), text, switches }
    };
    joined(text, "#", |_| false).into_iter().map(statement).collect()
}

pub fn rust(text: &str) -> Vec<Statement> {
    let statement = |(line, text)| Conditions::default().statement(line, text);
    joined(text, "//", |_| false).into_iter().map(statement).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(statements: Vec<Statement>, wanted: &str) -> Vec<String> {
        let found = statements.into_iter().filter(|it| it.text.contains(wanted));
        found.map(|it| format!("{} {} {} {:?}", it.line, it.text, it.conditional, it.switches)).collect()
    }

    #[test]
    fn make_joins_lines_and_follows_conditions() {
        let text = "x = 1 \\\n\t2 # x\nifeq ($(A), 1)\nx = a\nelse ifdef B\nx = b\nelse\nx = c\nendif\nx = d";
        let expected = [
            "1 x = 1 2 false []",
            "4 x = a true [\"A\"]",
            "6 x = b true [\"B\"]",
            "8 x = c true []",
            "10 x = d false []",
        ];
        assert_eq!(shown(make(text), "x ="), expected);
    }

    #[test]
    fn meson_joins_calls_and_follows_options() {
        let text = "if get_option('a')\n x = f('b',\n 'c')\nendif\nx = g(required : get_option('d'))";
        let expected = ["2 x = f(b, c) true [\"a\"]", "5 x = g(required : get_option(d)) false [\"d\"]"];
        assert_eq!(shown(meson(text), "x ="), expected);
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_read(text in "(if|ifeq|else|endif|get_option|é|[ #()\\[\\\\\n])*") {
            for read in [make, meson, autoconf, cargo, rust] {
                proptest::prop_assert!(read(&text).iter().all(|it| it.line <= text.lines().count()));
            }
        }
    }
}
