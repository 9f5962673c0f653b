//! What cutool says of built programs, and makes of them.

mod doctor;
mod inspect;
mod oci;
mod pack;
mod portable;
mod shipping;
mod wheels;

use crate::support::{Run, World};

/// Runs a script with this machine's own programs. Rust links with `cc`, so that is among them.
#[track_caller]
fn host(world: &World, script: &str) -> Run {
    Run::of(world.program("sh").args(["-ec", script])).exits(0)
}

/// `app` prints 42 with the help of `libouter.so.1`, which needs `libinner.so.1`. Those two are in a folder of the
/// store, `$TOOL`, which only the program's run path names.
fn with_program() -> World {
    let world = World::new();
    world.set("TOOL", world.store().join("envs/0123456789abcdef/tool/lib"));
    world.write("inner.c", "int inner(void) { return 40; }");
    world.write("outer.c", "int inner(void); int outer(void) { return inner() + 2; }");
    world.write("app.c", "#include <stdio.h>\nint outer(void); int main(void) { printf(\"%d\", outer()); }");
    host(
        &world,
        r#"mkdir -p $TOOL
        cc -shared -fPIC inner.c -o $TOOL/libinner.so.1.2 -Wl,-soname,libinner.so.1; ln -s libinner.so.1.2 $TOOL/libinner.so.1
        cc -shared -fPIC outer.c $TOOL/libinner.so.1 -o $TOOL/libouter.so.1 -Wl,-soname,libouter.so.1
        cc app.c $TOOL/libouter.so.1 -o app -Wl,--disable-new-dtags,-rpath,$TOOL"#,
    );
    world
}
