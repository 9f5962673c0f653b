//! Reads git's configuration files. git itself may be absent, and must not be run on what a sandbox wrote.

use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::str::Chars;

use super::walk;

/// The settings that `git init` and `git clone` write. None of them names a program or another settings file.
const HARMLESS: [(&str, &[&str]); 7] = [
    (
        "core",
        &["repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "symlinks", "worktree"],
    ),
    ("remote", &["url", "fetch", "tagopt", "promisor", "partialclonefilter"]),
    ("branch", &["remote", "merge"]),
    ("submodule", &["url", "active"]),
    ("extensions", &["objectformat", "refstorage"]),
    ("advice", &["detachedhead"]),
    ("user", &["name", "email"]),
];

/// `section` and `key` are in lower case, and the subsection is dropped.
#[derive(Debug, PartialEq, Eq)]
pub struct Setting {
    pub section: String,
    pub key: String,
    pub value: String,
}

impl Setting {
    pub fn is(&self, section: &str, key: &str) -> bool {
        self.section == section && self.key == key
    }

    pub fn is_harmless(&self) -> bool {
        let listed = HARMLESS.iter().any(|(section, keys)| self.section == *section && keys.contains(&&*self.key));
        // `HELPER::ADDRESS` makes git run a remote helper.
        listed && !self.value.contains("::")
    }
}

/// The files that apply to every repository of this user's.
pub fn global_files() -> Vec<PathBuf> {
    let named = ["GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let own =
        [dirs::home_dir().map(|home| home.join(".gitconfig")), dirs::config_dir().map(|it| it.join("git/config"))];
    named.chain(own.into_iter().flatten()).chain(["/etc/gitconfig".into()]).filter(|path| path.is_absolute()).collect()
}

/// A path in a setting, with `~/` expanded.
pub fn resolve(base: &Path, value: &str) -> PathBuf {
    match (value.strip_prefix("~/"), dirs::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(value),
    }
}

/// Whether the file `config` holds only harmless settings, with any work tree inside `project`.
pub fn is_harmless(config: &Path, project: &Path) -> bool {
    let Some(text) = walk::read(config).filter(|_| !config.is_symlink()) else { return false };
    let stays_inside =
        |value: &str| config.with_file_name(value).canonicalize().is_ok_and(|it| it.starts_with(project));
    // Escapes and control characters are where this reader and git's might disagree.
    !text.contains(|c: char| c == '\\' || c.is_control() && !matches!(c, '\n' | '\t'))
        && parse(&text).iter().all(|it| it.is_harmless() && (!it.is("core", "worktree") || stays_inside(&it.value)))
}

/// Text that git would refuse comes out as settings with odd keys.
pub fn parse(text: &str) -> Vec<Setting> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (mut settings, mut section, mut rest) = (Vec::new(), String::new(), text.chars().peekable());
    while let Some(&next) = rest.peek() {
        match next {
            ' ' | '\t' | '\n' => drop(rest.next()),
            '#' | ';' => drop(rest.find(|c| *c == '\n')),
            '[' => section = header(&mut rest),
            _ => {
                let key: String = std::iter::from_fn(|| rest.next_if(|c| !matches!(c, '=' | '\n'))).collect();
                let value = if rest.next() == Some('=') { value(&mut rest) } else { String::new() };
                settings.push(Setting { section: section.clone(), key: key.trim().to_ascii_lowercase(), value });
            }
        }
    }
    settings
}

/// Reads `[section "subsection"]` or `[section.subsection]`.
fn header(rest: &mut Peekable<Chars<'_>>) -> String {
    rest.next();
    let name: String = std::iter::from_fn(|| rest.next_if(|c| c.is_ascii_alphanumeric() || *c == '-')).collect();
    let mut quoted = false;
    while let Some(next) = rest.next() {
        match next {
            '"' => quoted = !quoted,
            '\\' => drop(rest.next()),
            ']' if !quoted => break,
            '\n' => break,
            _ => {}
        }
    }
    name.to_ascii_lowercase()
}

fn value(rest: &mut Peekable<Chars<'_>>) -> String {
    let (mut value, mut spaces, mut quoted) = (String::new(), String::new(), false);
    while let Some(next) = rest.next() {
        match next {
            '\n' => break,
            '#' | ';' if !quoted => {
                rest.find(|c| *c == '\n');
                break;
            }
            ' ' | '\t' if !quoted => spaces.extend((!value.is_empty()).then_some(next)),
            _ => {
                value.push_str(&std::mem::take(&mut spaces));
                match next {
                    '"' => quoted = !quoted,
                    '\\' => value.extend(rest.next().filter(|c| *c != '\n').map(|c| match c {
                        'n' => '\n',
                        't' => '\t',
                        _ => c,
                    })),
                    _ => value.push(next),
                }
            }
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_quotes_comments_and_settings_beside_a_header() {
        let text = "# [x]\n[Core] hooksPath = \"a #b\" c ; d\n\tbare\n[includeIf \"gitdir:]\\\"\"]\npath = x\\\ny\n";
        let found = Vec::from_iter(parse(text).into_iter().map(|it| format!("{}.{}={}", it.section, it.key, it.value)));
        assert_eq!(found, ["core.hookspath=a #b c", "core.bare=", "includeif.path=xy"]);
    }

    #[test]
    fn only_what_a_clone_writes_is_harmless() {
        let harmless = |text| parse(text).iter().all(Setting::is_harmless);
        assert!(harmless("[core]\nbare = false\n[remote \"origin\"]\nurl = /a/b\n[branch \"main\"]\nremote = origin"));
        for text in ["[core]fsmonitor=x", "[user][include]path=x", "[remote \"o\"]\nurl = ext::sh", "[core]\nbare x"] {
            assert!(!harmless(text), "{text}");
        }
    }
}
