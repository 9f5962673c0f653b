fn main() {
    // The catalog is embedded, so a changed or added file must rebuild the crate.
    println!("cargo::rerun-if-changed=recipes");
    println!("cargo::rerun-if-changed=toolchains");

    // Relocating a position-independent binary of this size, and loading libgcc_s for its unwinder, would take a
    // quarter of the time to enter a shell.
    if std::env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}
