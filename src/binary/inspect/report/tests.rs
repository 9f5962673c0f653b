use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;
use crate::binary::inspect::fatbin::{CUBIN, EXACT, FAMILY, LTO, LZ4, PTX, ZSTD};
use crate::binary::inspect::fixtures::*;
use crate::binary::inspect::render::list;
use crate::binary::inspect::{Destination, Device, RunStatus};

fn kernel(arch: u64, flags: u32) -> Vec<u8> {
    entry(CUBIN, arch, flags, &cubin(7, ".text.kernel"))
}

fn ptx(arch: u64, flags: u32) -> Vec<u8> {
    entry(PTX, arch, flags, b".version 8.7")
}

fn on(gpu: &str) -> Destination {
    let devices = vec![Device { name: gpu.into(), archs: vec![parse(gpu)] }];
    Destination { devices, driver: Some(parse("570")), driver_table: DRIVERS.clone(), ..Destination::default() }
}

fn outcome(file: &[u8], gpu: &str) -> RunStatus {
    Report::parse(file).unwrap().verdict(&on(gpu)).outcome
}

fn cuda_program() -> Vec<u8> {
    let code = fat(&[kernel(80, LZ4), kernel(90, EXACT | ZSTD), ptx(100, FAMILY), entry(LTO, 80, 0, b"ir")]);
    let versions = ["GLIBC_2.4", "GLIBC_2.34", "GLIBC_PRIVATE", "GLIBCXX_3.4.29", "CXXABI_1.3", "CXXABI_TM_1"];
    program("libcudart.so.12", "$ORIGIN:/cuda/lib/stubs", &versions, &[(".nv_fatbin", code)])
}

fn hip_object() -> Vec<u8> {
    let bundles = [
        offload_bundle(&["gfx90a:xnack-", "gfx11-generic"]),
        compressed_bundle(3, &offload_bundle(&["gfx942"])),
        compressed_bundle(2, &offload_bundle(&["gfx908"])),
        compressed_bundle(1, &offload_bundle(&["gfx906"])),
        compressed_bundle(1, &offload_bundle(&["gfx900"])),
    ];
    let relocatable = ("__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa-gfx1030", vec![1]);
    object(&[(".hip_fatbin", bundles.join(&[0; 5][..])), relocatable])
}

fn library() -> Vec<u8> {
    let member = object(&[("__nv_relfatbin", fat(&[kernel(80, 0), ptx(80, LZ4)]))]);
    archive(&[member.clone(), member, b"BC\xc0\xde".to_vec()])
}

#[test]
fn describes_a_program() {
    let expected = "\
kind          executable
CPU           aarch64
machine code  sm_80, sm_90a
PTX           compute_100f (ISA 8.7 of CUDA 12.8)
LTO IR        sm_80
CUDA          12 (driver 525 or newer)
needs         glibc 2.34, GLIBCXX 3.4.29, CXXABI 1.3
libraries     libcudart.so.12
run paths     $ORIGIN, /cuda/lib/stubs (stubs!)
";
    let mut report = Report::parse(&cuda_program()).unwrap();
    report.code.look_up_releases(&DRIVERS);
    assert_eq!(report.to_string(), expected);
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!(json["ptx"], serde_json::json!([{ "arch": "sm_100f", "isa": "8.7", "cuda": "12.8" }]));
    assert_eq!(json["glibc"], "2.34");
}

#[test]
fn finds_the_cuda_version_inside_machine_code() {
    for (abi, major) in [(7, 12), (8, 13)] {
        for flags in [0, LZ4, ZSTD] {
            let file = object(&[(".nv_fatbin", fat(&[entry(CUBIN, 80, flags, &cubin(abi, ".text.kernel"))]))]);
            assert_eq!(Report::parse(&file).unwrap().code.cuda_major, Some(major));
        }
    }
}

#[test]
fn reads_every_kind_of_offload_bundle() {
    let code = Report::parse(&hip_object()).unwrap().code;
    assert_eq!(list(&code.all.machine_code), "gfx900, gfx906, gfx908, gfx90a, gfx942, gfx1030");
    assert_eq!(list(&code.all.generic), "gfx11-generic");
}

#[test]
fn amd_code_for_one_setting_may_not_load() {
    let on_mi200 = |targets| outcome(&object(&[(".hip_fatbin", offload_bundle(targets))]), "gfx90a");
    assert_eq!(on_mi200(&["gfx90a:xnack+"]), RunStatus::MayFail);
    assert_eq!(on_mi200(&["gfx90a:xnack+", "gfx90a:xnack-"]), RunStatus::Runs);
    assert_eq!(on_mi200(&["gfx90a", "gfx942:xnack+"]), RunStatus::Runs);
}

#[test]
fn a_static_library_sums_its_members_and_admits_what_it_skipped() {
    let Report { kind, code, .. } = Report::parse(&library()).unwrap();
    assert_eq!((kind, code.modules.len(), code.modules[0].count, code.unread), (BinaryKind::StaticLibrary, 1, 2, 1));
    assert_eq!(outcome(&library(), "sm_80"), RunStatus::MayFail);
}

#[test]
fn only_modules_with_contents_have_to_fit() {
    for (section, expected) in [(".nv.callgraph", RunStatus::Runs), (".text.kernel", RunStatus::MayFail)] {
        let code = [fat(&[entry(CUBIN, 80, 0, &cubin(7, section))]), fat(&[kernel(80, 0), ptx(80, 0)])].concat();
        assert_eq!(outcome(&object(&[(".nv_fatbin", code)]), "sm_90"), expected);
    }
}

#[test]
fn a_device_link_is_as_portable_as_its_inputs() {
    let linked = |input: &[Vec<u8>]| {
        program("libc.so.6", "/lib", &[], &[(".nv_fatbin", fat(&[kernel(80, 0)])), ("__nv_relfatbin", fat(input))])
    };
    assert_eq!(outcome(&linked(&[kernel(80, 0), ptx(80, 0)]), "sm_90"), RunStatus::Runs);
    assert_eq!(outcome(&linked(&[kernel(80, 0)]), "sm_90"), RunStatus::Fails);
    assert_eq!(outcome(&linked(&[entry(LTO, 80, 0, b"ir")]), "sm_90"), RunStatus::Fails);
    assert_eq!(outcome(&linked(&[entry(LTO, 80, 0, b"ir")]), "sm_80"), RunStatus::Runs);
    assert_eq!(outcome(&linked(&[kernel(80, 0), entry(LTO, 80, 0, b"ir")]), "sm_90"), RunStatus::Fails);

    let optimised = Report::parse(&linked(&[ptx(80, 0), entry(LTO, 80, 0, b"ir")])).unwrap();
    assert_eq!(optimised.verdict(&on("sm_80")).findings, []);
    assert_eq!(optimised.verdict(&on("sm_90")).outcome, RunStatus::Runs);
}

#[test]
fn zstd_needs_a_newer_driver_than_lz4() {
    for (flags, driver, expected) in
        [(LZ4, "535", RunStatus::Runs), (ZSTD, "535", RunStatus::MayFail), (ZSTD, "550", RunStatus::Runs)]
    {
        let report = Report::parse(&object(&[(".nv_fatbin", fat(&[kernel(80, flags)]))])).unwrap();
        assert_eq!(report.verdict(&Destination { driver: Some(parse(driver)), ..on("sm_80") }).outcome, expected);
    }
}

#[test]
fn a_claimed_size_is_not_allocated() {
    let mut huge = kernel(80, ZSTD);
    huge[56..64].fill(0x7f);
    let code = Report::parse(&object(&[(".nv_fatbin", fat(&[huge]))])).unwrap().code;
    assert_eq!((list(&code.all.machine_code).as_str(), code.cuda_major), ("sm_80", None));
}

#[test]
fn names_cannot_drive_the_terminal() {
    let text = Report::parse(&program("\x1b[2J", "/lib", &[], &[])).unwrap().to_string();
    assert!(text.contains(r"\u{1b}[2J"), "{text}");
}

#[test]
fn refuses_what_it_cannot_read() {
    let foreign = elf_file(object::elf::ET_REL, object::elf::EM_AARCH64, b"", &[]);
    let cut = object(&[(".nv_fatbin", fat(&[kernel(80, 0)])[..40].to_vec())]);
    std::assert_matches!(Report::parse(b"!<thin>\n"), Err(Error::ThinArchive));
    std::assert_matches!(Report::parse(&cubin(7, ".text")), Err(Error::BareImage));
    std::assert_matches!(Report::parse(&archive(&[object(&[]), foreign])), Err(Error::MixedCpus(..)));
    std::assert_matches!(Report::parse(&cut), Err(Error::Damaged(_)));

    let empty = tempfile::NamedTempFile::new().unwrap();
    for path in [empty.path(), empty.path().parent().unwrap()] {
        assert!(
            Report::read(path, Depth::default())
                .unwrap_err()
                .to_string()
                .ends_with("not an ELF file or a static library")
        );
    }
}

#[test]
fn every_truncation_is_an_error() {
    let file = cuda_program();
    assert!((0..file.len()).all(|size| Report::parse(&file[..size]).is_err()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mutated_file_gives_a_report_or_an_error(
        mut file in prop::sample::select(vec![cuda_program(), hip_object(), library()]),
        edits in prop::collection::vec((any::<Index>(), 1..9usize, prop_oneof![Just(0), Just(0xff), any::<u8>()]), 1..6),
    ) {
        for (place, width, byte) in edits {
            let start = place.index(file.len());
            file.iter_mut().skip(start).take(width).for_each(|old| *old = byte);
        }
        let text = match Report::parse(&file) {
            Ok(report) => format!("{report}{}{}", report.verdict(&on("sm_90")), report.verdict(&on("gfx1100"))),
            Err(error) => error.to_string(),
        };
        prop_assert!(text.chars().all(|c| c == '\n' || !c.is_control()));
    }
}
