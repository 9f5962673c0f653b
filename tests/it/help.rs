//! Every help page, as a snapshot. After a change, run this test with `INSTA_UPDATE=always` and review the result.

use crate::support::World;

/// The page of `command`, and those of its subcommands.
fn pages(world: &World, command: &str, summary: &str) -> String {
    let page = world.ok(&format!("{command} -h")).stdout;
    assert!(page.starts_with(summary), "`{command} -h` does not open with {summary:?}:\n{page}");
    let (mut section, mut inner) = ("", String::new());
    for (line, next) in page.lines().zip(page.lines().skip(1).chain([""])) {
        let Some(row) = line.strip_prefix("  ") else {
            section = line;
            continue;
        };
        let (name, text) = row.trim().split_once("  ").map_or((row.trim(), ""), |(name, text)| (name, text.trim()));
        // A long option's text may stand on the next line.
        let is_described =
            text.starts_with(char::is_alphabetic) || [line, next].iter().any(|it| it.starts_with("          "));
        assert!(is_described, "`{command} -h` has no text for {name}");
        if section == "Commands:" && name != "help" {
            inner += &pages(world, &format!("{command} {name}"), text);
        }
    }
    let own = if command.is_empty() { &page[..] } else { page.split("\nGlobal options:").next().unwrap() };
    format!("$ cutool{command} -h\n{own}\n{inner}")
}

#[test]
fn every_command_and_option_has_its_own_text() {
    insta::assert_snapshot!(pages(&World::new(), "", "Pinned"));
}
