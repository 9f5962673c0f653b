//! Wheels from the usual commands run on any machine of their target. The build backends come from pip's index.

use crate::real::{manifest, project, real_tests};
use crate::support::{Run, World};

real_tests! {
    pip_and_setuptools => wheel("x86_64", "pip wheel . -w dist");
    pip_and_setuptools_for_sbsa => wheel("sbsa", "pip wheel . -w dist");
    build_and_setuptools_for_sbsa => wheel("sbsa", "python -m build --wheel");
    uv_and_cmake_for_sbsa => with_cmake("sbsa", "uv build --wheel");
    debians_python_builds_for_the_old_glibc => debian();
    a_module_finds_the_libraries_of_another_package => other_package();
}

mod prove {
    use super::*;

    real_tests! {
        build_and_setuptools => wheel("x86_64", "python -m build");
        uv_and_setuptools => wheel("x86_64", "uv build");
        uv_and_setuptools_for_sbsa => wheel("sbsa", "uv build");
        pip_and_cmake => with_cmake("x86_64", "pip wheel . -w dist");
        pip_and_meson_for_sbsa => with_meson("sbsa", "pip wheel . -w dist");
        the_example => example("x86_64");
        the_example_for_sbsa => example("sbsa");
        other_pythons_for_sbsa => for version in ["3.10", "3.11", "3.13", "3.14"] {
            build(&with_python(version, "sbsa"), "sbsa", "python -m build --wheel");
        };
    }
}

#[track_caller]
fn on_host(world: &World, script: &str) -> Run {
    Run::of(world.program("sh").args(["-ec", script])).exits(0)
}

/// The wheel in `dist` must name none of this machine's folders. It is unpacked to `site`.
#[track_caller]
pub fn assert_no_builders_path(world: &World) {
    on_host(world, "python3 -m zipfile -e dist/*.whl site; ls site/*.so");
    for path in [world.project(), world.store(), "/tmp/pip-".into()] {
        Run::of(world.program("grep").arg("-rlF").arg(path).arg("site")).exits(1);
    }
}

/// Checks the wheel in `dist`, and runs Python with `arguments` where it can import the wheel's modules.
#[track_caller]
fn check_and_run(world: &World, target: &str, arguments: &str) -> Run {
    let (cpu, python) = if target == "sbsa" { ("aarch64", "target-python") } else { (target, "python") };
    assert_no_builders_path(world);
    let report = on_host(world, &format!("auditwheel show dist/*-linux_{cpu}.whl")).stdout;
    let tag = regex::Regex::new(&format!(r#"platform\s+tag:\s+"manylinux_2_(\d+)_{cpu}""#)).unwrap();
    assert!(tag.captures(&report).is_some_and(|tag| tag[1].parse::<u8>().unwrap() <= 28), "{report}");
    world.sh("", &format!("PYTHONPATH=site {python} {arguments}"))
}

fn with_python(version: &str, target: &str) -> World {
    project(&manifest(&format!("python = '{version}'"), target), &["tests/projects/setuptools"])
}

fn build(world: &World, target: &str, command: &str) {
    world.sh("", command);
    check_and_run(world, target, "-c 'import ctypes, ssl, where; print(where.header)'").says("include/where.h");
}

fn wheel(target: &str, command: &str) {
    build(&with_python("3.12", target), target, command);
}

fn with_backend(target: &str, package: &str, module: &str) -> World {
    let world = with_python("3.12", target);
    let backend = format!("[build-system]\nrequires = ['{package}']\nbuild-backend = '{module}'");
    world.write("pyproject.toml", format!("{backend}\n[project]\nname = 'where'\nversion = '1'"));
    world
}

fn with_cmake(target: &str, command: &str) {
    build(&with_backend(target, "scikit-build-core", "scikit_build_core.build"), target, command);
}

fn with_meson(target: &str, command: &str) {
    build(&with_backend(target, "meson-python", "mesonpy"), target, command);
}

/// CUDA 13 has a static runtime for both targets.
fn example(target: &str) {
    let world = project(&manifest("cuda = '13.0'\npython = '3.12'", target), &["examples/python"]);
    world.sh("", "pip wheel . -w dist");
    check_and_run(&world, target, "check.py").says("imported gpu_sum");
}

fn debian() {
    let world = project("[tools]\ncmake = false", &["tests/projects/setuptools"]);
    world.sh("", "uv build --wheel --python /usr/bin/python3");
    on_host(&world, "python3 -m zipfile -e dist/*.whl site; cd site; /usr/bin/python3 -c 'import where'");
    on_host(&world, "objdump -T site/*.so").says("GLIBC_2.2.5").lacks("GLIBC_2.34");
}

/// As with PyTorch, the package loads a library from a third one that the store has too.
fn other_package() {
    let world = project("[tools]\ncmake = false", &[]);
    world.write("base.c", "int base(void) { return 40; }");
    world.write(
        "module.c",
        "int base(void), omp_get_thread_num(void); int sum(void) { return base() + omp_get_thread_num(); }",
    );
    let script = r#"site=$PWD/venv/site-packages built=build/lib.linux-x86_64-cpython-312/mine
        mkdir -p $site/base/lib $site/omp $built edit.build-lib
        cp -L $CUTOOL_ENV/gcc/lib/libgomp.so.1 $site/omp
        cc -shared -fPIC base.c -o $site/base/lib/libbase.so -Wl,-rpath,'$ORIGIN/../../omp'
        for folder in $built edit.build-lib; do cc -shared -fPIC module.c -L$site/base/lib -lbase -lgomp -o $folder/m.so; done
        cp -r $built $site
        sh -c "cc -shared -fPIC module.c -L$site/base/lib -lbase -o $built/here.so; mv $built/here.so ." setup.py --inplace"#;
    world.sh("", script);
    on_host(&world, "ldd here.so").says("site-packages/base/lib/libbase.so");
    on_host(&world, "ldd edit.build-lib/m.so").says("site-packages/omp/libgomp.so.1").lacks("not found");
    on_host(&world, "readelf -d venv/site-packages/mine/m.so").says("[$ORIGIN/../base/lib:$ORIGIN/../omp]");
    on_host(&world, "mv venv moved; ldd moved/site-packages/mine/m.so").says("../omp/libgomp.so.1").lacks("not found");
}
