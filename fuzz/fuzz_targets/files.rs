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
        // Version 1 is only read.
        Ok(lock) if lock.environments.iter().any(|environment| environment.inputs.is_none()) => {}
        Ok(lock) => {
            assert_eq!(Lock::parse(&Source::new("file", lock.to_text().unwrap())).unwrap(), lock);
        }
        Err(error) => assert!(error.render().contains("error")),
    }
});
