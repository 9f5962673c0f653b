mod torch;
mod wheels;

use super::{project, real_tests, tls};
use crate::support::{Run, World};

real_tests! {
    the_example_installs_and_imports => example();
    the_standard_library_works_in_the_sandbox => standard_library();
    nothing_is_written_into_the_store => read_only();
    https_works_from_python_and_cmake => https();
}

fn python() -> World {
    project("[tools]\npython = 3.12", &[])
}

fn example() {
    let world = project("", &["examples/python"]);
    world.ok("shell -- ./run.sh").says("imported gpu_sum");
    Run::of(world.program(world.path("build/venv/bin/python")).arg("check.py").env_clear()).exits(0);
    world.ok("inspect build/venv/lib/python3.12/site-packages/gpu_sum.cpython-312-x86_64-linux-gnu.so --gpu a100");
}

fn standard_library() {
    let world = python();
    let every_extension = "import importlib, os, sysconfig\n\
        for file in os.listdir(sysconfig.get_config_var('DESTSHARED')): importlib.import_module(file.split('.')[0])\n\
        assert os.path.exists(sysconfig.get_config_var('INCLUDEPY') + '/Python.h')\n\
        print(open('/proc/self/maps').read())";
    world.write("all.py", every_extension);
    world.sh("--sandbox", "python -m venv venv; venv/bin/pip --version; venv/bin/python all.py").says("_ssl");
    world.sh("", "python all.py").says("/python/lib/libstdc++").lacks("-linux-gnu/libz").lacks("-linux-gnu/libssl");

    world.write(
        "embed.c",
        "#include <Python.h>\nint main() { Py_Initialize(); PyRun_SimpleString(\"print(6 * 7)\"); Py_Finalize(); }",
    );
    let flags = "$(python3-config --includes --ldflags --embed) -Wl,-rpath,$CUTOOL_ENV/python/lib";
    world.sh("--sandbox", &format!("cc embed.c {flags} -o embed; ./embed")).prints("42");
}

fn read_only() {
    let world = python();
    let files = || walkdir::WalkDir::new(world.env_root("").join("python")).into_iter().count();
    let before = files();
    let wheel = "$CUTOOL_ENV/python/lib/python3.12/ensurepip/_bundled/pip-*.whl";
    world.sh("", &format!("! pip install --no-index --force-reinstall {wheel}")).says("python -m venv");
    world.sh("", &format!("python -m venv venv; venv/bin/pip install --no-index --force-reinstall {wheel}"));
    assert_eq!(files(), before);
    world.sh("", "python -v -c 'import json'").says("json/__pycache__/__init__").lacks("bytecode is stale");
}

fn https() {
    let world = python();
    let (_server, url) = tls::serve(&world);
    world.write("../mirror/page", "text");
    world.write("get.py", format!("import urllib.request\nurllib.request.urlopen('{url}/page').readline()"));
    let check = "if(NOT status MATCHES ^0)\nmessage(FATAL_ERROR ${status})\nendif()";
    world.write("get.cmake", format!("file(DOWNLOAD {url}/page page TLS_VERIFY ON STATUS status)\n{check}"));
    world.set("no_proxy", "127.0.0.1").unset("SSL_CERT_FILE");
    world.fails("shell -- python get.py").says("CERTIFICATE_VERIFY_FAILED");
    world.fails("shell -- cmake -P get.cmake").says("certificate");
    let has_authorities = "python -c 'import ssl; assert ssl.create_default_context().get_ca_certs()'";
    world.sh("", has_authorities);
    world.sh("--sandbox --network", has_authorities);

    world.set("SSL_CERT_FILE", world.path("ca.pem"));
    world.sh("", "python get.py; cmake -P get.cmake");
}
