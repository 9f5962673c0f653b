use super::Cause::*;
use super::RunStatus::*;
use super::*;
use crate::binary::inspect::fixtures::{DRIVERS, parse, program};
use crate::binary::inspect::{Images, Role};

fn archs(text: &str) -> Vec<Arch> {
    text.split_whitespace().map(parse).collect()
}

fn built(machine_code: &str, ptx: &str, cuda: &str) -> Code {
    Code::planned(&archs(machine_code), &archs(ptx), cuda.parse().ok().as_ref(), &DRIVERS)
}

/// An empty `gpu` or `driver` is left out.
fn verdict(code: &Code, gpu: &str, driver: &str) -> Verdict {
    let devices = Vec::from_iter((!gpu.is_empty()).then(|| Device { name: "gpu".into(), archs: archs(gpu) }));
    code.verdict(&Destination {
        devices,
        driver: driver.parse().ok(),
        driver_table: DRIVERS.clone(),
        ..Destination::default()
    })
}

fn summary(verdict: &Verdict) -> (RunStatus, Vec<Cause>) {
    (verdict.outcome, verdict.findings.iter().map(|finding| finding.cause).collect())
}

#[test]
fn judges_code_against_a_gpu_and_a_driver() {
    let cases: &[(_, _, _, &[Cause])] = &[
        (("80", "80", "12.8"), ("86", "525"), Runs, &[]),
        (("80", "80", "12.8"), ("90", "570"), Runs, &[CompiledAtStart]),
        (("80", "80", "12.8"), ("90", ""), Runs, &[CompiledAtStart]),
        (("80", "80", "12.8"), ("90", "565.57.01"), Fails, &[PtxTooNew]),
        (("80", "80", "12.8"), ("75", "570"), Fails, &[NoCode]),
        (("80", "", "12.8"), ("90", "570"), Fails, &[NoCode]),
        (("90a", "90a", "12.8"), ("100", "570"), Fails, &[NoCode]),
        (("100f", "", "13.0"), ("103", "580"), Runs, &[]),
        (("90", "", "13.0"), ("90", "575.57.08"), Fails, &[DriverTooOld]),
        (("80", "80", "12.8"), ("", "535"), MayFail, &[PtxTooNew]),
        (("", "80", "12.8"), ("", "535"), Fails, &[PtxTooNew]),
        (("101", "", "12.8"), ("110 101", ""), Runs, &[]),
        (("110", "", "13.0"), ("110 101", ""), Runs, &[]),
        (("100f", "", "13.0"), ("110 101", ""), Fails, &[NoCode]),
        (("80", "", "12.8"), ("87", ""), Fails, &[NoCode]),
        (("80", "80", "12.8"), ("87", ""), Runs, &[CompiledAtStart]),
        (("80", "", "13.2"), ("87", ""), Runs, &[]),
        (("70", "", "12.8"), ("72", ""), Fails, &[NoCode]),
        (("87", "", "13.2"), ("89", ""), Fails, &[NoCode]),
        (("87", "", "12.8"), ("87", ""), Runs, &[]),
        (("gfx942", "", ""), ("gfx942", ""), Runs, &[]),
        (("gfx942", "", ""), ("gfx90a", ""), Fails, &[NoCode]),
        (("90", "90", "13.0"), ("gfx942", "535"), Fails, &[NoCode]),
        (("", "", ""), ("90", "570"), Runs, &[]),
    ];
    for (code @ (machine_code, ptx, cuda), place @ (gpu, driver), outcome, causes) in cases {
        let verdict = verdict(&built(machine_code, ptx, cuda), gpu, driver);
        assert_eq!(summary(&verdict), (*outcome, causes.to_vec()), "{code:?} on {place:?}");
    }
}

#[test]
fn ptx_that_is_too_new_names_every_way_out() {
    let expected = "\
verdict       will not run
  problem: there is no machine code for gpu (sm_90), and driver 535 is too old to compile the PTX for \
compute_80 (ISA 8.7 of CUDA 12.8)
    fix: add \"sm_90\" to `gpus` in cutool.toml and build again, or upgrade the driver to 570 or newer, or build \
with CUDA 12.2 or older
";
    assert_eq!(verdict(&built("80", "80", "12.8.1"), "90", "535.104.05").to_string(), expected);
}

#[test]
fn failure_is_certain_only_when_no_module_fits() {
    let module = |archs| (Role::Kernels, built(archs, "", "").all);
    let code = Code::new(["80", "80", "90", "gfx942"].map(module), None);
    let partly = verdict(&code, "90", "");
    assert_eq!(summary(&partly), (MayFail, vec![NoCode]));
    assert!(partly.findings[0].message.contains("in 2 of 3 modules"), "{partly}");
    assert_eq!(verdict(&code, "100", "").outcome, Fails);
    assert_eq!(verdict(&code, "gfx942", "").outcome, Runs);
}

#[test]
fn a_gpu_that_the_manifest_lists_is_not_asked_for_again() {
    let fix = |configured| {
        let devices = vec![Device { name: "h100".into(), archs: archs("90") }];
        let destination =
            Destination { devices, configured: Some(built(configured, "", "")), ..Destination::default() };
        built("52", "", "12.8").verdict(&destination).findings.remove(0).fix
    };
    assert!(fix("80 90a").contains("the build ignored it") && !fix("80 90a").contains("add "));
    assert!(fix("80").starts_with("add \"sm_90\""));
}

#[test]
fn a_generic_amd_target_is_neither_trusted_nor_refused() {
    let code =
        Code::new([(Role::Kernels, Images { generic: ["gfx11-generic".into()].into(), ..Images::default() })], None);
    assert_eq!(summary(&verdict(&code, "gfx1100", "")), (MayFail, vec![UnknownCode]));
    assert_eq!(verdict(&code, "90", "").outcome, Fails);
}

#[test]
fn judges_host_code_against_a_target() {
    let check = |run_path, cpu: &str, glibc| {
        let report = Report::parse(&program("libc.so.6", run_path, &["GLIBC_2.34", "GLIBCXX_3.4.30"], &[])).unwrap();
        let provides = SymbolVersions { glibc: Some(parse(glibc)), ..SymbolVersions::default() };
        let target = Some(Target { name: "board".into(), cpu: cpu.into(), provides });
        summary(&report.verdict(&Destination { target, ..Destination::default() }))
    };
    assert_eq!(check("/lib", "aarch64", "2.34"), (Runs, vec![]));
    assert_eq!(check("/lib", "aarch64", "2.4"), (Fails, vec![LibraryTooOld]));
    assert_eq!(check("/lib", "x86_64", "2.4"), (Fails, vec![WrongCpu]));
    assert_eq!(check("/lib/stubs/", "aarch64", "2.39"), (MayFail, vec![StubsOnRunPath]));
}
