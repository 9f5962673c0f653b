use std::env::var;
use std::process::Command;

fn main() {
    let (out, host) = (var("OUT_DIR").unwrap(), var("HOST").unwrap());
    let generate = format!("{out}/generate");
    let mut compile = cc::Build::new().cpp(true).target(&host).get_compiler().to_command();
    assert!(compile.args(["generate.cpp", "-o", &generate]).status().unwrap().success());
    std::fs::write(format!("{out}/answer.h"), Command::new(generate).output().unwrap().stdout).unwrap();

    cc::Build::new().file("main.c").include(&out).define("main", "c_main").warnings(false).compile("main");
    cc::Build::new().cuda(true).file("kernel.cu").compile("kernel");
}
