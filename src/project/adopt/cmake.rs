//! Splits a CMake file into statements. Nothing is evaluated, and text that is not CMake is skipped.

use std::sync::LazyLock;

use regex::Regex;

use super::statement::{Conditions, Statement};

/// The start of a bracket argument or comment, a line comment, a quoted argument, a parenthesis, or a word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r##"(?s)#?\[=*\[|#[^\n]*|"(?:[^"\\]|\\.)*"|[()]|(?:[^\s()#"\\]|\\.)+"##).expect("the pattern is valid")
});

/// The next token, with the rest of the text. A bracket argument or comment is taken whole.
fn token(text: &str) -> Option<(&str, &str)> {
    let found = TOKEN.find(text)?;
    let equals = found.as_str().trim_start_matches('#').strip_circumfix('[', '[');
    let close = equals.filter(|equals| equals.chars().all(|c| c == '=')).map(|equals| format!("]{equals}]"));
    let end = close.map_or(found.end(), |close| {
        text[found.end()..].find(&close).map_or(text.len(), |at| found.end() + at + close.len())
    });
    Some((&text[found.start()..end], &text[end..]))
}

/// Each as `name(one two)`, with the name in lower case, and a space between the items of a list.
pub fn statements(mut text: &str) -> Vec<Statement> {
    let (mut statements, mut conditions) = (Vec::new(), Conditions::default());
    let (mut line, mut parentheses) = (1, 0_usize);
    let (mut name, mut starts_at, mut arguments) = (String::new(), 0, Vec::new());
    while let Some((token, rest)) = token(text) {
        line += text[..text.len() - rest.len()].matches('\n').count();
        text = rest;
        match (token, parentheses) {
            _ if token.starts_with('#') => {}
            ("(", _) => parentheses += 1,
            (_, 0) => (name, starts_at) = (token.to_lowercase(), line),
            (")", 1) => {
                parentheses = 0;
                let arguments = std::mem::take(&mut arguments);
                statements.push(conditions.statement(starts_at, format!("{name}({})", arguments.join(" "))));
                match name.as_str() {
                    "if" => conditions.enter(switches(&arguments)),
                    "elseif" => conditions.otherwise_if(switches(&arguments)),
                    "else" => conditions.otherwise(),
                    "endif" => conditions.leave(),
                    _ => {}
                }
            }
            (")", _) => parentheses -= 1,
            _ => {
                let items = token.split(|c: char| c.is_whitespace() || "\";".contains(c));
                arguments.extend(items.filter(|item| !item.is_empty()));
            }
        }
    }
    statements
}

/// The variables that must be true for a condition to hold.
fn switches(condition: &[&str]) -> Vec<String> {
    let terms = condition.split(|word| *word == "AND").filter(|_| !condition.contains(&"OR"));
    let lone_words = terms.filter_map(|term| if let [word] = term { Some(word) } else { None });
    lone_words.map(|word| word.trim_matches(['$', '{', '}']).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_quotes_hide_what_they_hold() {
        let text =
            "# a(1)\n#[=[\nb(2) ]] ]=]\nIF ((x) OR y)\n  set(A # c(3)\n \"80;90\" \")\")\nendif()\nd([[)]])\ne(\"";
        let found: Vec<_> = statements(text).into_iter().map(|it| (it.line, it.text, it.conditional)).collect();
        let expected =
            [(4, "if(x OR y)", false), (5, "set(A 80 90 ))", true), (7, "endif()", true), (8, "d([[)]])", false)];
        assert_eq!(found, expected.map(|(line, text, conditional)| (line, text.to_owned(), conditional)));
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_read(text in "[a-fé#\\[\\]=()\"\\\\ \n]*") {
            proptest::prop_assert!(statements(&text).iter().all(|it| it.line <= text.lines().count()));
        }
    }
}
