//! One GPU architecture, and which code runs on which device.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a GPU architecture such as sm_90a, 8.6 or gfx942")]
pub struct Error(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    Nvidia,
    Amd,
}

/// Which other devices a piece of NVIDIA code may run on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    Plain,
    /// `sm_90a`: that device alone, even as PTX.
    Exact,
    /// `sm_100f`: later devices of the same family.
    Family,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Arch {
    /// Compute capability times ten.
    Sm(u16, Form),
    /// The digits after `gfx`, read as hexadecimal.
    Gfx(u16),
}

impl Arch {
    pub fn vendor(self) -> Vendor {
        match self {
            Self::Sm(..) => Vendor::Nvidia,
            Self::Gfx(_) => Vendor::Amd,
        }
    }

    /// The device that this code is for: `sm_90` for `sm_90a`.
    #[must_use]
    pub fn plain(self) -> Self {
        match self {
            Self::Sm(number, _) => Self::Sm(number, Form::Plain),
            Self::Gfx(_) => self,
        }
    }

    /// As build tools list it: `90a`, `gfx942`.
    pub fn short(self) -> String {
        self.to_string().trim_start_matches("sm_").to_owned()
    }

    /// Whether machine code for `self` loads on `device`.
    pub fn code_runs_on(self, device: Self) -> bool {
        match (self, device) {
            (Self::Sm(code, Form::Plain | Form::Family), Self::Sm(device, _)) => {
                code / 10 == device / 10 && code <= device
            }
            _ => self.plain() == device.plain(),
        }
    }

    /// Whether a driver that is new enough can compile PTX for `self` for `device`.
    pub fn ptx_runs_on(self, device: Self) -> bool {
        match (self, device) {
            (Self::Sm(ptx, Form::Plain), Self::Sm(device, _)) => ptx <= device,
            _ => self.code_runs_on(device),
        }
    }
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_lowercase();
        parse_gfx(&lower).or_else(|| parse_sm(&lower)).ok_or_else(|| Error(text.to_owned()))
    }
}

fn parse_gfx(text: &str) -> Option<Arch> {
    let digits = text.strip_prefix("gfx").filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok().filter(|number| *number >= 0x100).map(Arch::Gfx)
}

fn parse_sm(text: &str) -> Option<Arch> {
    let text = ["sm", "compute"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
    let text = text.trim_prefix(['_', '-']);
    let (text, form) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
        (Some(text), _) => (text, Form::Exact),
        (_, Some(text)) => (text, Form::Family),
        _ => (text, Form::Plain),
    };
    let digits = match text.split_once('.') {
        Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
        _ => text.to_owned(),
    };
    let number = digits.parse().ok().filter(|number| (20..300).contains(number) && !digits.starts_with('+'))?;
    Some(Arch::Sm(number, form))
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sm(number, Form::Plain) => write!(f, "sm_{number}"),
            Self::Sm(number, Form::Exact) => write!(f, "sm_{number}a"),
            Self::Sm(number, Form::Family) => write!(f, "sm_{number}f"),
            Self::Gfx(number) => write!(f, "gfx{number:x}"),
        }
    }
}

crate::serde_as_text!(Arch);

#[cfg(test)]
mod tests {
    use super::*;

    fn arch(text: &str) -> Arch {
        text.parse().unwrap()
    }

    #[test]
    fn reads_the_usual_spellings() {
        let cases =
            [("sm_90a", "sm_90a"), ("90", "sm_90"), ("8.6", "sm_86"), ("SM120", "sm_120"), ("10.0f", "sm_100f")];
        for (typed, clean) in cases.into_iter().chain([("compute_75", "sm_75"), ("GFX90A", "gfx90a")]) {
            assert_eq!(arch(typed).to_string(), clean);
        }
        for typed in ["", "9", "4090", "8.60", "gfx", "h100", "sm_90b"] {
            assert!(typed.parse::<Arch>().is_err(), "{typed}");
        }
    }

    #[test]
    fn code_stays_in_its_generation_and_ptx_does_not() {
        assert!(arch("80").code_runs_on(arch("86")) && !arch("86").code_runs_on(arch("80")));
        assert!(!arch("80").code_runs_on(arch("90")) && arch("80").ptx_runs_on(arch("90")));
        assert!(arch("90a").code_runs_on(arch("90")) && !arch("90a").ptx_runs_on(arch("100")));
        assert!(arch("100f").code_runs_on(arch("103")) && !arch("100a").code_runs_on(arch("103")));
    }
}
