//! A user who may start few threads or none, as on a login node.

use std::os::unix::process::CommandExt;

use super::network::{fetching, large};
use crate::share::pin_trees;
use crate::support::server::Server;
use crate::support::{CUTOOL, Run, sha256};

/// No other test runs as this user, whose processes all count towards the limit.
const USER: u32 = 61020;

#[test]
#[ignore = "needs root; run scripts/test"]
fn downloads_and_pushes_work_with_any_number_of_threads() {
    let archive = large();
    let world = fetching(&archive, &["http://127.0.0.1:9/unused"]);
    pin_trees(world.set("CUTOOL_MIRROR", world.outside("mirror")));
    // By name, so that there is something to look up.
    world.set("CUTOOL_MIRROR", Server::of_folder(world.outside("mirror")).url.replace("127.0.0.1", "localhost"));
    Run::of(world.program("cp").arg(CUTOOL).arg(world.outside("cutool"))).exits(0);
    std::os::unix::fs::chown(world.outside("home"), Some(USER), None).unwrap();
    for limit in [1, 2, 4] {
        let folder = world.outside(&format!("home/{limit}"));
        for command in ["cache push $0/cache --level 1", "mirror $0/mirror"] {
            let script = format!("ulimit -u {limit}; CUTOOL_HOME=$0/store exec ../cutool {command}");
            Run::of(world.program("bash").uid(USER).gid(USER).args(["-c", &script]).arg(&folder)).exits(0);
        }
        assert!(folder.join("mirror").join(sha256(&archive.bytes)).exists());
    }
}
