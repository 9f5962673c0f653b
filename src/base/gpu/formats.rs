//! A list of architectures, as each build tool wants it spelled.

use serde::{Deserialize, Serialize};

use super::{Arch, Vendor};

/// The device code that an environment builds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Codegen {
    /// Ascending.
    pub archs: Vec<Arch>,
    /// Whether PTX for the newest NVIDIA architecture is embedded too.
    pub ptx: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// 80 90
    List,
    /// 80-real;90-real;90-virtual
    Cmake,
    /// -gencode arch=compute_80,code=sm_80 ...
    Gencode,
    /// --cuda-gpu-arch=sm_80 ...
    Clang,
    /// 8.0;9.0+PTX
    Torch,
}

impl Codegen {
    #[must_use]
    pub fn of(&self, vendor: Vendor) -> Self {
        Self { archs: self.archs.iter().copied().filter(|arch| arch.vendor() == vendor).collect(), ptx: self.ptx }
    }

    /// PTX comes from the plain form, since no other device can compile `a` PTX.
    pub fn ptx_arch(&self) -> Option<Arch> {
        self.archs.iter().rfind(|arch| self.ptx && arch.vendor() == Vendor::Nvidia).map(|arch| arch.plain())
    }

    pub fn format(&self, format: Format) -> String {
        let ptx = self.ptx_arch();
        let code = self.archs.iter().map(|&arch| match (format, arch.vendor(), arch.short()) {
            (Format::List, _, short) | (Format::Cmake | Format::Torch, Vendor::Amd, short) => short,
            (Format::Gencode | Format::Clang, Vendor::Amd, _) => format!("--offload-arch={arch}"),
            (Format::Cmake, _, short) => format!("{short}-real"),
            (Format::Gencode, _, short) => format!("-gencode arch=compute_{short},code={arch}"),
            (Format::Clang, ..) => format!("--cuda-gpu-arch={arch}"),
            (Format::Torch, ..) => dotted(arch) + if Some(arch) == ptx { "+PTX" } else { "" },
        });
        let mut words: Vec<String> = code.collect();
        if format == Format::Clang && self.archs.iter().any(|arch| arch.vendor() == Vendor::Nvidia) {
            words.push("--no-cuda-include-ptx=all".into());
        }
        if let Some(ptx) = ptx {
            let (short, built) = (ptx.short(), self.archs.contains(&ptx));
            match format {
                Format::Cmake => words.push(format!("{short}-virtual")),
                Format::Gencode => words.push(format!("-gencode arch=compute_{short},code=compute_{short}")),
                // clang and PyTorch make PTX only beside machine code for the same architecture.
                Format::Clang if built => words.push(format!("--cuda-include-ptx={ptx}")),
                Format::Clang => words.push(format!("--cuda-gpu-arch={ptx} --cuda-include-ptx={ptx}")),
                Format::Torch if !built => words.push(dotted(ptx) + "+PTX"),
                Format::List | Format::Torch => {}
            }
        }
        words.join(if matches!(format, Format::Cmake | Format::Torch) { ";" } else { " " })
    }
}

/// `9.0a`
fn dotted(arch: Arch) -> String {
    let mut short = arch.short();
    short.insert(arch.plain().short().len() - 1, '.');
    short
}
