//! Versions, GPU names, paths and locations. Whatever is read must read the same once it is printed.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;
use std::sync::LazyLock;

use cutool::base::artifact::{Location, package_name};
use cutool::project::catalog::Catalog;
use cutool::base::gpu::{Arch, Codegen, Format};
use cutool::base::name::{RelPath, Variable};
use cutool::base::version::{Requirement, Version};

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog::load(&Default::default()).unwrap());

fn round_trip<T: FromStr<Err: Debug> + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse::<T>().unwrap(), value);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    round_trip::<Version>(text);
    round_trip::<Requirement>(text);
    round_trip::<Arch>(text);
    round_trip::<RelPath>(text);
    round_trip::<Variable>(text);
    round_trip::<Location>(text);
    assert!(text.contains(package_name(text)));
    if let Ok(gpu) = CATALOG.gpus.find(text) {
        assert!(!Codegen { archs: gpu.archs, ptx: true }.format(Format::Torch).is_empty());
    }
});
