//! The machine's apt sources.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use url::Url;

/// Debian's archive among them. In both of their formats, an address is one word.
pub fn mirrors() -> &'static [String] {
    static MIRRORS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let parts =
            std::fs::read_dir("/etc/apt/sources.list.d").into_iter().flatten().flatten().map(|part| part.path());
        let texts = parts.chain(["/etc/apt/sources.list".into()]).filter_map(|path| std::fs::read_to_string(path).ok());
        let text = texts.collect::<Vec<_>>().join("\n");
        let words = text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(str::split_whitespace);
        let addresses = words.filter_map(|word| Url::parse(word).ok());
        let mirrors =
            addresses.filter(|url| url.scheme().starts_with("http") && url.path().trim_matches('/') == "debian");
        mirrors.map(String::from).collect::<BTreeSet<_>>().into_iter().collect()
    });
    &MIRRORS
}
