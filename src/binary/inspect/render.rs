//! Reports and verdicts as text. Names that come from the file are escaped, so it cannot drive the terminal.

use std::fmt::{self, Display, Formatter};

use super::{BinaryKind, Images, Ptx, Report, RunStatus, Verdict};

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string().escape_debug().to_string()).collect::<Vec<_>>().join(", ")
}

impl Images {
    fn rows(&self) -> impl Iterator<Item = (&'static str, String)> {
        let rows = [
            ("machine code", list(&self.machine_code)),
            ("generic code", list(&self.generic)),
            ("PTX", list(&self.ptx)),
            ("LTO IR", list(&self.lto)),
        ];
        rows.into_iter().filter(|(_, archs)| !archs.is_empty())
    }
}

impl Display for Images {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rows().map(|(kind, archs)| format!("{kind} for {archs}")).collect::<Vec<_>>().join(" and "))
    }
}

impl Display for Ptx {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let cuda = self.cuda.as_ref().map_or_default(|cuda| format!(" of CUDA {cuda}"));
        write!(f, "compute_{} (ISA {}{cuda})", self.arch.short(), self.isa)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            BinaryKind::Executable => "executable",
            BinaryKind::SharedLibrary => "shared library",
            BinaryKind::Object => "object file",
            BinaryKind::StaticLibrary => "static library",
        };
        let code = &self.code;
        let cuda = code.cuda_major.map(|major| match code.oldest_driver {
            None => major.to_string(),
            Some(driver) => format!("{major} (driver {driver} or newer)"),
        });
        let needs = self.needs.named().into_iter().filter_map(|(name, floor)| Some(format!("{name} {}", floor?)));
        let run_paths = self.run_paths.iter().map(|folder| {
            let mark = if folder.stubs { " (stubs!)" } else { "" };
            format!("{}{mark}", folder.path)
        });

        let mut rows = vec![("kind", kind.to_owned()), ("CPU", list(&self.cpu))];
        rows.extend(code.all.rows());
        rows.extend(code.modules.is_empty().then(|| ("GPU code", "none found".to_owned())));
        rows.extend((code.unread > 0).then(|| ("unread parts", code.unread.to_string())));
        rows.extend([
            ("CUDA", list(cuda)),
            ("needs", list(needs)),
            ("libraries", list(&self.libraries)),
            ("run paths", list(run_paths)),
        ]);
        rows.iter()
            .filter(|(_, value)| !value.is_empty())
            .try_for_each(|(name, value)| writeln!(f, "{name:<14}{value}"))
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let words = |outcome| match outcome {
            RunStatus::Runs => ("will run", "note"),
            RunStatus::MayFail => ("may not run", "warning"),
            RunStatus::Fails => ("will not run", "problem"),
        };
        writeln!(f, "{:<14}{}", "verdict", words(self.outcome).0)?;
        self.findings.iter().try_for_each(|finding| {
            writeln!(f, "  {}: {}\n    fix: {}", words(finding.outcome).1, finding.message, finding.fix)
        })
    }
}
