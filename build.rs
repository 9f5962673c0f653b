fn main() {
    // The catalog is embedded, so a changed or added file must rebuild the crate.
    println!("cargo::rerun-if-changed=recipes");
    println!("cargo::rerun-if-changed=toolchains");

    // Loading libgcc_s for its unwinder would add a tenth to the time that entering a shell takes.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}
