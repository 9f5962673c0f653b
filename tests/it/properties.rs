//! Seeded property tests.

use std::io::Cursor;

use cutool::base::diagnostic::Source;
use cutool::base::layout::Layout;
use cutool::project::catalog::{Catalog, Files};
use cutool::project::lock::Lock;
use cutool::project::manifest::Manifest;
use cutool::project::resolve::{Unlock, resolve};
use cutool::store::Store;
use cutool::store::ingest::Ingest;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::NO_DEFAULTS;
use crate::support::archives::members;

const TOOLS: usize = 4;
const VERSIONS: usize = 3;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Another tool's version must lie in a range; with `needs`, the tool must also be there.
#[derive(Debug, Clone)]
struct Rule {
    tool: usize,
    range: (usize, usize),
    needs: bool,
}

impl Rule {
    /// `choice` has each tool's version, or 0 if it is absent.
    fn holds(&self, choice: &[usize]) -> bool {
        if choice[self.tool] == 0 { !self.needs } else { (self.range.0..=self.range.1).contains(&choice[self.tool]) }
    }

    fn requirement(&self) -> String {
        format!("'>={}, <={}'", self.range.0, self.range.1)
    }
}

fn rule() -> impl Strategy<Value = Rule> {
    (0..TOOLS, 1..=VERSIONS, 0..VERSIONS, any::<bool>()).prop_map(|(tool, low, more, needs)| Rule {
        tool,
        range: (low, low + more),
        needs,
    })
}

/// A lock from `manifest`, with `recipes` as the project's own.
fn lock(manifest: &str, recipes: impl IntoIterator<Item = String>) -> Option<Lock> {
    let file = |(index, text)| (format!("recipes/{index}.toml"), Source::new("recipe", text));
    let catalog = Catalog::load(&recipes.into_iter().enumerate().map(file).collect::<Files>()).unwrap();
    let manifest = Manifest::parse(&Source::new("cutool.toml", format!("[tools]\n{NO_DEFAULTS}{manifest}"))).unwrap();
    resolve(&manifest, &catalog, &Lock::default(), Unlock::Nothing, &cutool::project::conda::NoChannels).ok()
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn the_resolver_agrees_with_brute_force(rules in vec(vec(rule(), 0..3), TOOLS * VERSIONS), mut asked in vec(rule(), 1..3)) {
        asked.dedup_by_key(|rule| rule.tool);
        asked.iter_mut().for_each(|rule| rule.needs = true);
        let recipes = rules.iter().enumerate().map(|(index, rules)| {
            let rules = rules.iter().map(|rule| {
                let verb = if rule.needs { "needs" } else { "limits" };
                format!("[[rule]]\n{verb} = 't{}'\nversion = {}\nwhy = ''\n", rule.tool, rule.requirement())
            });
            format!("name = 't{}'\nversion = '{}'\n{}", index / VERSIONS, index % VERSIONS + 1, rules.collect::<String>())
        });
        let manifest: Vec<_> = asked.iter().map(|rule| format!("t{} = {}\n", rule.tool, rule.requirement())).collect();

        let valid = |choice: &[usize]| {
            let own = (0..TOOLS).filter(|tool| choice[*tool] > 0).flat_map(|tool| &rules[tool * VERSIONS + choice[tool] - 1]);
            own.chain(&asked).all(|rule| rule.holds(choice))
        };
        let digits = |number: usize| (0..TOOLS as u32).map(|place| number / (VERSIONS + 1).pow(place) % (VERSIONS + 1)).collect::<Vec<_>>();
        let solutions: Vec<_> = (0..(VERSIONS + 1).pow(TOOLS as u32)).map(digits).filter(|choice| valid(choice)).collect();

        let found = lock(&manifest.concat(), recipes).map(|lock| {
            let version = |tool| lock.environments[0].package(&format!("t{tool}")).map_or(0, |package| package.version.parse().unwrap());
            (0..TOOLS).map(version).collect::<Vec<usize>>()
        });
        prop_assert_eq!(found.is_some(), !solutions.is_empty());
        if let Some(found) = found {
            prop_assert!(solutions.contains(&found));
            if let [only] = &asked[..] {
                prop_assert_eq!(Some(found[only.tool]), solutions.iter().map(|choice| choice[only.tool]).max());
            }
        }
    }

    #[test]
    fn locks_round_trip(files in btree_map("[a-z .'\"=]{0,5}x", "(?s)[^{]{0,30}|['\"\\\\\r\n]{0,12}", 0..4), value in "(?s)[^{]{0,20}") {
        let mut part = toml::Table::new();
        part.insert("files".into(), files.into());
        part.insert("env".into(), toml::Table::from_iter([("source".into(), value.into())]).into());
        let recipe = format!("name = 't'\nversion = '1'\npart = [{}]", toml::Value::from(part));
        let lock = lock("t = '1'\n[profile.other]\nbuild.ptx = false", [recipe]).unwrap();
        let text = lock.to_text().unwrap();
        prop_assert_eq!(Lock::parse(&Source::new("cutool.lock", text)).unwrap(), lock);
    }

    #[test]
    fn ingestion_does_not_depend_on_the_order_of_entries(
        (entries, shuffled) in vec(("[ab]{1,2}(/[ab](\\.1|\\.2)?)?", "[xy]", any::<bool>()), 0..6)
            .prop_flat_map(|entries| (Just(entries.clone()), Just(entries).prop_shuffle()))
    ) {
        let home = tempfile::tempdir().unwrap();
        let store = Store::new(home.path());
        let writer = store.writer().unwrap();
        let rules = Layout { alias: vec![(r"\.\d$".into(), String::new())], ..Layout::default() }.compile().unwrap();
        let tree = |entries: &[(String, String, bool)]| {
            let add = |all: crate::support::archives::Members, (path, text, link): &(String, String, bool)| {
                if *link { all.symlink(path, text) } else { all.file(path, text) }
            };
            let mut staging = writer.stage().unwrap();
            let mut ingest = Ingest::new(&mut staging, [&rules]);
            cutool::store::archive::read("x.tar", Cursor::new(entries.iter().fold(members(), add).pack("x.tar").bytes), &mut ingest).ok()?;
            ingest.finish().ok()
        };
        prop_assert_eq!(tree(&entries), tree(&shuffled));
    }
}
