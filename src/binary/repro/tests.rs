//! Builds small projects with the host's `cc`, which linking these tests needs anyway.

use std::process::Command;

use super::*;

fn project(files: &[(&str, &str)]) -> tempfile::TempDir {
    let project = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = project.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    project
}

fn build_twice(project: &Path, script: &str) -> Result<Comparison> {
    check(project, tempfile::tempdir().unwrap().path(), |round| {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env_remove("SOURCE_DATE_EPOCH").envs(round.variables.clone());
        assert!(shell.env("ROUND", round.number.to_string()).current_dir(&round.folder).status()?.success());
        Ok(())
    })
}

#[test]
fn names_the_section_and_the_cause() {
    let project = project(&[
        ("time.c", "const char built[] = __TIME__; int main(void) { return 0; }"),
        ("date.c", "const char built[] = __DATE__;"),
        ("random.c", "unsigned seed = SEED;"),
        ("plain.c", "int plain = 1;"),
    ]);
    let script = "
        cc time.c -o time; cc -c date.c plain.c; cc -g -gz=none -c plain.c -o debug.o
        cc -c -DSEED=$(od -An -N4 -tu4 /dev/urandom | tr -d ' ') random.c
        ar rcD lib.a plain.o date.o; rm date.o
        cp plain.o member; touch -d 2001-01-0$ROUND member; ar rcU dated.a member
        echo tmpxft_0000100${ROUND}_00000000 > pid; touch only$ROUND; rm -f only2; date > .ninja_log";
    let report = build_twice(project.path(), script).unwrap();
    let place = |path: &str| {
        let difference = report.differences.iter().find(|difference| difference.path == path).expect(path);
        let [place] = &difference.places[..] else { panic!("{difference:?}") };
        (place.member.as_deref(), place.section.as_deref(), place.cause)
    };
    assert_eq!(place("time"), (None, Some(".rodata"), DiffCause::Time));
    assert_eq!(place("lib.a"), (Some("date.o"), Some(".rodata"), DiffCause::Date));
    assert_eq!(place("random.o"), (None, Some(".data"), DiffCause::Random));
    assert_eq!(place("debug.o").2, DiffCause::Path);
    assert_eq!(place("dated.a"), (None, None, DiffCause::ArchiveHeader));
    assert_eq!(place("pid"), (None, None, DiffCause::ProcessId));
    assert_eq!(place("only1"), (None, None, DiffCause::Missing));
    assert_eq!((report.compared, report.differences.len()), (9, 7));
}

#[test]
fn varies_source_mtimes() {
    let project = project(&[("source", "")]);
    let report = build_twice(project.path(), "stat -c %Y source > mtime; cp source same").unwrap();
    assert_eq!(report.differences.iter().map(|difference| &difference.path).collect::<Vec<_>>(), ["mtime"]);
}

#[test]
fn a_command_that_writes_nothing_proves_nothing() {
    let error = build_twice(project(&[("source", "")]).path(), "true").unwrap_err();
    assert!(error.to_string().contains("nothing to compare"));
}

#[test]
fn copies_leave_out_old_output() {
    let project = project(&[(".gitignore", "*.o"), ("src/a.c", ""), ("a.o", ""), ("build/CMakeCache.txt", "")]);
    let sources = || BTreeSet::from_iter(copy::sources(project.path(), Path::new("/absent")).unwrap());
    assert_eq!(sources(), [".gitignore", "a.o", "src/a.c"].map(PathBuf::from).into());
    assert!(Command::new("git").args(["init", "-q"]).current_dir(&project).status().unwrap().success());
    assert_eq!(sources(), [".gitignore", "src/a.c"].map(PathBuf::from).into());
}

#[test]
fn an_unchanged_time_beside_the_change_is_not_blamed() {
    let cause = |a: &str, b: &str| DiffCause::of([a.as_bytes(), b.as_bytes()], ["/one", "/two"].map(Path::new));
    assert_eq!(cause("at 12:00:00 id 17", "at 12:00:00 id 3141"), DiffCause::Random);
    assert_eq!(cause("alpha\nbeta\n", "beta\nalpha\n"), DiffCause::Order);
    assert_eq!(cause("_GLOBAL__N__01d2_k_cu_128", "_GLOBAL__N__01d2_k_cu_977"), DiffCause::InternalName);
}
