use crate::support::World;

#[test]
fn a_projects_driver_rows_count() {
    let world = World::with_manifest("[tools]\ncuda = '12.8'\n[build]\ngpus = ['a100']");
    world
        .write("../host/nvidia-smi", "#!/bin/sh\necho 'NVIDIA H100 PCIe, 9.0, 570.86'")
        .set("PATH", world.outside("host"));
    world.ok("doctor").says("will run");
    world.write(".cutool/toolchains/drivers.toml", "releases = [{ cuda = '12.8', ptx = '8.7', driver = 572 }]");
    world.fails("doctor").says("upgrade the driver to 572");
}

#[test]
fn a_missing_file_of_the_store_is_restored() {
    let world = World::with_hello();
    let program = world.sh("", "command -v hello").stdout.trim().to_owned();
    super::host(&world, &format!("chmod u+w $(dirname {program}); rm -f {program}"));
    world.ok("doctor").says("restored");
    world.sh("", "hello").prints("hello");
    world.ok("doctor").lacks("restored");
}
