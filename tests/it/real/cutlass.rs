use super::{project, real_tests};

real_tests! {
    the_example_uses_hoppers_tensor_cores => example();
}

fn example() {
    let world = project("", &["examples/cutlass"]);
    world.ok("shell -- ./run.sh").says("built with CUTLASS 3.8");
    world.ok("inspect build/default-x86_64/gemm --gpu h100").says("sm_90a");
}
