//! GPUs by the names that people know them by.

use std::fmt;

use serde::Deserialize;

use super::Arch;
use crate::base::diagnostic::{Diagnostic, Result};

/// Words that a product's full name holds, and that do not tell it from any other.
const BRANDS: [&str; 9] = ["nvidia", "geforce", "tesla", "quadro", "jetson", "agx", "amd", "radeon", "instinct"];

/// A GPU as a user asked for it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gpu {
    /// More than one where releases disagree on the number. The first that every tool knows is taken.
    pub archs: Vec<Arch>,
    /// Absent if the architecture itself was named.
    pub product: Option<String>,
}

impl From<Arch> for Gpu {
    fn from(arch: Arch) -> Self {
        Self { archs: vec![arch], product: None }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.product {
            Some(product) => f.write_str(product),
            None => self.archs.iter().try_for_each(|arch| arch.fmt(f)),
        }
    }
}

#[derive(Debug, Clone, Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub struct Products {
    pub archs: Vec<Arch>,
    pub names: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Names {
    pub gpu: Vec<Products>,
}

impl Names {
    pub fn products(&self) -> impl Iterator<Item = Gpu> {
        let products = self.gpu.iter().flat_map(|row| row.names.iter().map(move |name| (row, name)));
        products.map(|(row, name)| Gpu { archs: row.archs.clone(), product: Some(name.clone()) })
    }

    /// Reads `sm_90a`, `8.6`, `H100`, `RTX 4090` or `NVIDIA H100 80GB HBM3`.
    pub fn find(&self, text: &str) -> Result<Gpu> {
        if let Ok(arch) = text.parse::<Arch>() {
            return Ok(arch.into());
        }
        let lower = text.to_lowercase();
        let words =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && !BRANDS.contains(word));
        let words: Vec<&str> = words.collect();
        // The longest run of words wins: "RTX 6000 Ada" is not an "RTX 6000".
        let starts = (1..=words.len().min(6)).rev().map(|count| words[..count].concat());
        let mut named = starts.filter_map(|start| self.products().find(|gpu| gpu.product.as_ref() == Some(&start)));
        named.next().ok_or_else(|| {
            let known = self.gpu.iter().flat_map(|row| &row.names).map(String::as_str);
            Diagnostic::unknown("GPU", &words.concat(), known)
                .hint("any GPU can be given by number, as sm_90 or gfx942")
        })
    }
}
