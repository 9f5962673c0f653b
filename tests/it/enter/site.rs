//! A library from outside the lock: Debian's Open MPI.

use crate::real::{project, real_tests};

real_tests! {
    open_mpi_links_and_runs => open_mpi();
}

const RANKS: &str = r#"#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
    int one = 1, sum;
    MPI_Init(&argc, &argv);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d ranks\n", sum);
    return MPI_Finalize();
}
"#;

const CMAKE: &str = "cmake_minimum_required(VERSION 3.24)\nproject(p C)\nfind_package(MPI REQUIRED)
add_executable(ranks ranks.c)\ntarget_link_libraries(ranks MPI::MPI_C)\n";

fn open_mpi() {
    let world = project("[tools]\n", &[]);
    world.write("ranks.c", RANKS).write("CMakeLists.txt", CMAKE).settings("host-tools = ['mpirun', 'mpicc']");
    for name in ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"] {
        world.set(name, "1");
    }
    world.set("OMPI_MCA_btl", "self,vader").set("OMPI_MCA_pml", "ob1").set("OMPI_MCA_oob_tcp_if_include", "lo");
    world.fails("shell -- cc ranks.c -lmpi").says("mpi.h");

    let prefix = format!("--prefix /usr/lib/{}-linux-gnu/openmpi", std::env::consts::ARCH);
    for (build, program) in [
        ("cc ranks.c -lmpi -o plain", "./plain"),
        ("mpicc ranks.c -o wrapped", "./wrapped"),
        ("cmake -B build >&2; cmake --build build >&2", "build/ranks"),
    ] {
        world.sh(&prefix, &format!("{build}; mpirun -n 2 {program}")).prints("2 ranks\n2 ranks");
    }
}
