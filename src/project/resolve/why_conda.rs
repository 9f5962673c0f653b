//! Why a conda package is there. The lock does not hold what each package depends on, so the channel is asked.

use rattler_conda_types::{PackageName, PackageRecord};

use super::scope::TemplateContext;
use super::{Explanation, Request, conda};
use crate::base::artifact::{Artifact, Location};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::project::conda::{Index, Solution};
use crate::project::lock::Environment;

pub fn why_conda(request: &Request<'_>, locked: &Environment, name: &str, index: &dyn Index) -> Result<Explanation> {
    // A package that both machines have is explained by the target's, whose set comes last.
    let pins = Solution::from_iter(conda::pins_of(locked).into_values().flatten());
    let mut wanted_by =
        Vec::from_iter(locked.asked.conda.get(name).map(|spec| format!("the manifest asks for \"{spec}\"")));
    if locked.only_for_build().contains(&name) {
        wanted_by.push("only the build machine has it, for its programs".into());
    }
    let version = match pins.get(name).and_then(Artifact::conda_file) {
        Some(file) => file.version.to_owned(),
        None => {
            let provided = conda::provided(request, &locked.packages, &TemplateContext::new(request))?.remove(name);
            let absent = || {
                Diagnostic::new(format!("conda:{name} is not in this environment"))
                    .hint(format!("run `cutool add conda:{name}`"))
            };
            wanted_by.push("the tools provide it, so it is not installed again".into());
            provided.ok_or_else(absent)?.version
        }
    };
    for (other, pin) in &pins {
        match record(pin, index) {
            Ok(Some(record)) => {
                let needs = record.depends.iter();
                let needs = needs.filter(|need| PackageName::normalized_name_from_matchspec_str(need) == name);
                wanted_by.extend(needs.map(|need| format!("{other} {} needs \"{need}\"", record.version)));
            }
            Ok(None) => wanted_by.push(format!("{other} may need it: the channel no longer lists {}", pin.file)),
            Err(error) if wanted_by.is_empty() => return Err(error),
            Err(error) => {
                wanted_by.push(format!("other packages may need it too: {error}"));
                break;
            }
        }
    }
    Ok(Explanation { tool: format!("conda:{name}"), version, wanted_by, passed_over: Vec::new() })
}

fn record(pin: &Artifact, index: &dyn Index) -> Result<Option<PackageRecord>> {
    let (Some(Location::Conda(folder)), Some(identity)) = (pin.from.first(), pin.conda_file()) else { return Ok(None) };
    let (channel, subdir) = folder.split();
    let repodata = index.repodata(channel, subdir)?;
    Ok(repodata.records(identity.name).find(|(file, _)| *file == pin.file.as_str()).map(|(_, record)| record))
}
