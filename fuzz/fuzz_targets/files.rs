//! Locks and manifests, and the messages about them. Seed it with those under tests/ and examples/.
#![no_main]

use cutool::base::diagnostic::Source;
use cutool::project::lock::Lock;
use cutool::project::manifest::Manifest;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::new("file", text);
    if let Err(error) = Manifest::parse(&source) {
        assert!(error.render().contains("error"));
    }
    match Lock::parse(&source) {
        Ok(mut lock) => {
            lock.environments.sort_by(|a, b| a.slot.cmp(&b.slot));
            assert_eq!(Lock::parse(&Source::new("file", lock.to_text().unwrap())).unwrap(), lock);
        }
        Err(error) => assert!(error.render().contains("error")),
    }
});
