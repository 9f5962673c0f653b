//! What the compilers build loads beside an old or a new libstdc++, and names the store only if it must.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::host;
use crate::real::{manifest, project, real_tests};
use crate::support::{Run, World};

real_tests! {
    modules_from_gcc_13_load_anywhere => native("gcc = 13", "");
    modules_from_gcc_14_load_anywhere => native("gcc = 14", "");
    modules_from_gcc_15_load_anywhere => native("gcc = 15", "");
    modules_from_clang_load_anywhere => native("clang = 19", "");
    modules_from_the_sandbox_load_anywhere => native("gcc = 14", "--sandbox");
    cross_modules_share_the_libstdcxx_of_their_process => cross();
    the_link_stub_offers_only_what_the_old_libstdcxx_has => stub();
    a_run_path_is_there_only_when_it_is_needed => run_paths();
}

const BUILD: &str = "$CXX -g -std=c++23 -pthread -shared -fPIC module.cpp -o module.so
    $CXX -g -pthread host.cpp -ldl -o host";
const OUTPUT: &str = "1,5 1_234_567 0.50 1970-01-01 01:00:00 AM 1 late 2,25 1 1 module 10 terminated";

#[track_caller]
fn assert_portable(world: &World, file: &str) {
    let report = world.ok(&format!("inspect {file} --json")).json()["report"].clone();
    let last_number =
        |family: &str| report[family].as_str().unwrap().rsplit('.').next().unwrap().parse::<u8>().unwrap();
    assert!(last_number("glibc") <= 28 && last_number("glibcxx") <= 24 && last_number("cxxabi") <= 11, "{report}");
    Run::of(world.program("grep").arg("-cF").arg(world.store()).arg(file)).exits(1);
}

fn native(tool: &str, options: &str) {
    let world = project(&format!("[tools]\ncmake = false\n{tool}"), &["tests/projects/portable"]);
    world.sh(options, &format!("{BUILD}; ./host")).prints(OUTPUT);
    assert_portable(&world, "module.so");
    assert_portable(&world, "host");
    host(&world, "readelf -d host module.so").lacks("PATH)");
    for library in [old_libstdcxx(), world.env_root("").join("gcc/lib/libstdc++.so.6")] {
        Run::of(world.program(world.path("host")).env("LD_PRELOAD", library)).exits(0).lacks("ld.so").prints(OUTPUT);
    }
}

fn old_libstdcxx() -> PathBuf {
    let world = project("", &["tests/projects/old-libstdcxx"]);
    world.env_root("").join("old-libstdcxx/lib/libstdc++.so.6.0.24")
}

fn stub() {
    let world = project("[tools]\ncmake = false", &[]);
    let linkable = |library: PathBuf| {
        let listing = world.sh("", &format!("nm -D --defined-only '{}'", library.display())).stdout;
        let symbols = listing.lines().filter_map(|line| line.rsplit(' ').next());
        BTreeSet::from_iter(symbols.filter(|symbol| symbol.contains("@@")).map(str::to_owned))
    };
    let (stub, old) = (linkable(world.env_root("").join("gcc/portable/libstdc++-old.so")), linkable(old_libstdcxx()));
    assert_eq!(Vec::from_iter(stub.difference(&old)), [""; 0]);
    // That build exports six instances of templates that are not part of the ABI.
    assert!(stub.len() > 5000 && old.len() - stub.len() == 6, "{:?}", old.difference(&stub));
}

fn cross() {
    let world = project(&manifest("cmake = false", "sbsa"), &["tests/projects/portable"]);
    world.sh("", &format!("{BUILD}; emulate ./host")).prints(OUTPUT);
    assert_portable(&world, "module.so");
    assert_portable(&world, "host");
}

fn run_paths() {
    let world = project(&manifest("cuda = 12.8", "x86_64"), &[]);
    world.write("app.cpp", "#include <iostream>\nint main() { std::cout << 7; }");
    // This constructor of the reference-counted string is new, and shares a member with the library's state.
    let old_abi = "#include <iostream>\nint main() { std::string text(std::string(\"17\"), 1); text.reserve(); std::cout << text; }";
    world.write("old-abi.cpp", old_abi).write("options", "app.cpp -fopenmp");
    for (command, has_run_path) in [
        ("c++ app.cpp", false),
        ("c++ -flto -O2 app.cpp", false),
        ("nvcc -x cu app.cpp", false),
        ("nvcc -x cu app.cpp -cudart=shared", true),
        ("c++ @options", true),
        ("c++ -std=c++17 -D_GLIBCXX_USE_CXX11_ABI=0 old-abi.cpp", true),
    ] {
        let dynamic = world.sh("", &format!("{command} -o app; readelf -d app")).stdout;
        assert_eq!(dynamic.contains("RPATH"), has_run_path, "{command}");
        host(&world, "env -i ./app").prints("7");
    }
}
