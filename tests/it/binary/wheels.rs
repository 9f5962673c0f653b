use std::io::Write;

use super::{host, with_program};
use crate::support::World;

const WHEEL: &str = "demo-1.0-cp312-cp312-linux_x86_64.whl";

fn write_wheel(world: &World, module: &str, fields: &str) {
    let mut zip = zip::ZipWriter::new(std::fs::File::create(world.path(WHEEL)).unwrap());
    let members = [
        (module, std::fs::read(world.path("module.so")).unwrap()),
        (
            "demo-1.0.dist-info/METADATA",
            format!("Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n{fields}\nText\n").into(),
        ),
        ("demo-1.0.dist-info/WHEEL", b"Wheel-Version: 1.0\nTag: cp312-cp312-linux_x86_64\n".to_vec()),
        ("demo-1.0.dist-info/RECORD", Vec::new()),
    ];
    for (name, content) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap();
}

/// Its module needs `libinner.so.1`, and a library with the name of CUDA 12's runtime.
fn with_wheel() -> World {
    let world = with_program();
    world.write("cudart.c", "int outer(void) { return 1; }");
    world.write("module.c", "int inner(void), outer(void); int sum(void) { return inner() + outer(); }");
    host(
        &world,
        "cc -shared -fPIC cudart.c -o $TOOL/libcudart.so.12.8.90 -Wl,-soname,libcudart.so.12
        ln -s libcudart.so.12.8.90 $TOOL/libcudart.so.12
        cc -shared -fPIC module.c $TOOL/libinner.so.1 $TOOL/libcudart.so.12 -o module.so -Wl,-rpath,$TOOL",
    );
    write_wheel(&world, "demo/module.so", "");
    world
}

#[test]
fn cuda_comes_from_nvidias_wheel_and_other_libraries_go_inside() {
    let world = with_wheel();
    world.ok(&format!("inspect {WHEEL} --gpu h100")).says("may not run").says("libcudart.so.12");
    world.ok(&format!("pack {WHEEL} --into dist"));
    world.ok(&format!("pack {WHEEL} --into again"));
    let name = host(&world, "cmp dist/* again/*; ls -A dist").stdout;
    assert!(name.starts_with("demo-1.0-cp312-cp312-manylinux_2_"), "{name}");
    world.ok(&format!("inspect dist/{} --gpu h100", name.trim())).says("will run");

    let file = std::fs::File::open(world.path("dist").join(name.trim())).unwrap();
    zip::ZipArchive::new(file).unwrap().extract(world.path("site")).unwrap();
    assert!(
        world
            .read("site/demo-1.0.dist-info/METADATA")
            .contains("\nRequires-Dist: nvidia-cuda-runtime-cu12>=12.8,<13\n")
    );
    host(&world, "ls site/demo.libs").prints("libinner.so.1");
    world.write("app.c", world.read("app.c").replace("outer", "sum"));
    let script =
        "mkdir -p site/nvidia/cuda_runtime/lib; cp $TOOL/libcudart.so.12 site/nvidia/cuda_runtime/lib; rm -r $TOOL
        cc app.c $PWD/site/demo/module.so -o app -Wl,--allow-shlib-undefined; ./app";
    host(&world, script).prints("41");
}

#[test]
fn torch_brings_the_cuda_runtime() {
    let world = with_wheel();
    host(&world, "cc -shared -fPIC module.c $TOOL/libcudart.so.12 -o module.so");
    write_wheel(&world, "demo/module.so", "");
    world.ok(&format!("inspect {WHEEL} --gpu h100")).says("may not run");
    write_wheel(&world, "demo/module.so", "Requires-Dist: torch==2.10.*\n");
    world.ok(&format!("inspect {WHEEL} --gpu h100")).says("will run");
}

#[test]
fn a_bad_wheel_is_refused() {
    let world = with_wheel();
    write_wheel(&world, "../module.so", "");
    world.fails(&format!("pack {WHEEL} --into dist")).says("leads out of its folder");
    world.write(WHEEL, "text");
    world.fails(&format!("inspect {WHEEL}")).says("is not a usable wheel");
    world.fails(&format!("pack {WHEEL} app --into dist")).says("name only wheels");
}
