//! The catalog is embedded, so a changed or added file must rebuild the crate.

fn main() {
    println!("cargo::rerun-if-changed=recipes");
    println!("cargo::rerun-if-changed=toolchains");
}
