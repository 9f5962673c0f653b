//! ELF files, static libraries, fat binaries and offload bundles. Seed it with small real ones.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(report) = cutool::binary::inspect::Report::parse(bytes) {
        assert!(!report.to_string().is_empty());
    }
});
