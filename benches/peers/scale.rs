//! Every other command, on a small store and catalog and on ones ten times the size.

use std::fs;

use cutool::project::catalog::{Catalog, Files};
use cutool::store::Usage;

use crate::lab::{Lab, Project, manifest};
use crate::measure::{header, megabytes, race, time};

/// Nine more of each shipped recipe, under other names.
fn more_recipes() -> Vec<(String, String)> {
    let catalog = Catalog::load(&Files::new()).unwrap();
    let copy = |recipe: &cutool::project::catalog::Recipe, n| {
        let head = format!(
            "extends = '{}'\nname = '{}-{n}'\nversion = '{}'\ndefault = 'false'\n",
            recipe.id, recipe.tool, recipe.version
        );
        (format!("{}-copy-{n}", recipe.id), head)
    };
    catalog.tools.values().flatten().flat_map(|recipe| (1..10).map(move |n| copy(recipe, n))).collect()
}

/// Adds `count` projects to the store of `project`, each with a tool of as many bytes and files as `like`.
fn fill(lab: &Lab, project: &Project<'_>, count: u64, like: Usage) {
    for n in 0..count {
        let mut archive = tar::Builder::new(Vec::new());
        for file in 0..like.inodes {
            let mut content = format!("{n} {file}").into_bytes();
            content.resize(if file < 20 { like.bytes as usize / 21 } else { 2000 }, 0);
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("d{}/{file}", file / 20), &content[..]).unwrap();
        }
        let (filler, folder) =
            lab.made_up("tar.zst", &zstd::encode_all(&archive.into_inner().unwrap()[..], 1).unwrap());
        time(filler.install().env("CUTOOL_HOME", &project.home).env("CUTOOL_MIRROR", folder));
    }
}

pub fn commands(lab: &Lab) {
    let base = manifest("12.8", "", "x86_64");
    let (small, large) = (lab.cutool(&base, &[]), lab.cutool(&base, &[]));
    [&small, &large].iter().for_each(|project| _ = time(&mut project.install()));
    fill(lab, &large, 9, small.usage());
    let mut many = lab.cutool(&base, &more_recipes());
    many.home.clone_from(&large.home);

    let sizes = [&small, &large].map(|project| megabytes(project.usage().bytes));
    header(&format!(
        "Command | A store of {} | A store of {} | The same, with ten times the recipes in the project",
        sizes[0], sizes[1]
    ));
    let all = [&small, &large, &many];
    for (line, rounds) in [
        ("shell -- true", 51),
        ("env", 51),
        ("arch", 11),
        ("lock --check", 11),
        ("list", 11),
        ("store du", 5),
        ("store gc", 5),
        ("store verify", 3),
    ] {
        let times = race(rounds, 3, |index| time(&mut all[index].command(line)));
        println!("| `{line}` | {} | {} | {} |", times[0], times[1], times[2]);
    }

    let wide = "[tools]\ncuda = '12.8'\n[build]\ntargets = ['x86_64', 'sbsa', 'jetson-orin', 'jetson']\n\
                [profile.new]\ntools.cuda = '12.9'\ntools.cutlass = '4'\n";
    let projects = [lab.locked(wide, &[]), lab.locked(wide, &more_recipes())];
    let times = race(11, 2, |index| {
        fs::remove_file(projects[index].folder.join("cutool.lock")).unwrap();
        time(&mut projects[index].command("lock"))
    });
    println!("| `lock`, four targets by two profiles | {} | | {} |", times[0], times[1]);
    large.reset(true);

    let blas = lab.cutool(&manifest("13.0", "cublas", "x86_64"), &[]);
    time(&mut blas.command("shell -- sh -c 'ln -s $CUDA_HOME/lib64/libcublasLt.so .'"));
    let size = megabytes(blas.folder.join("libcublasLt.so").metadata().unwrap().len());
    println!(
        "| `inspect`, a library of {size} | {} | | |",
        race(11, 1, |_| time(&mut blas.command("inspect libcublasLt.so --gpu h100")))[0]
    );
    [small, blas].iter().for_each(|project| project.reset(true));
}
