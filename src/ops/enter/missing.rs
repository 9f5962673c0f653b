//! What to do about a command that a shell does not have.

use crate::base::diagnostic::Diagnostic;
use crate::base::settings::Settings;
use crate::ops::Context;
use crate::project::manifest;
use crate::run::host::programs;

/// Adds to `error` each line that would bring `program`. This process has the host's `PATH`.
pub fn with_hints(context: &Context, program: &str, mut error: Diagnostic) -> Diagnostic {
    if program.is_empty() || !program.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c)) {
        return error;
    }
    let addition = addition(context, program);
    if let Some(arguments) = &addition {
        error = error.hint(format!("to pin it for the project, run `cutool add {arguments}`"));
    }
    let folders = programs::folders(&std::env::vars_os().collect(), "PATH");
    if let Some(path) = programs::find([program], &folders).into_values().next() {
        let settings = Settings::path().map_or("your settings".into(), |path| path.display().to_string());
        return error.hint(format!(
            "to let in {}, write host-tools = [\"{program}\"] in {settings}, or for everyone under [shell] in {}",
            path.display(),
            manifest::FILE
        ));
    }
    if addition.is_some() {
        return error;
    }
    error.hint(format!("if conda-forge has a package of that name, `cutool add conda:{program}` brings it"))
}

/// The arguments of `cutool add` that bring `program`.
fn addition(context: &Context, program: &str) -> Option<String> {
    let catalog = context.catalog().ok()?;
    let listed = catalog.host(&crate::base::host_name()).ok()?.programs.iter();
    let listed = listed.filter(|(_, programs)| programs.iter().any(|known| known == program));
    let exists = |arguments: &&str| {
        let tool = arguments.split(' ').next().unwrap_or_default();
        tool.contains(':') || tool != crate::project::conda::TOOL && catalog.tools.contains_key(tool)
    };
    listed.map(|(arguments, _)| arguments.as_str()).chain([program]).find(exists).map(str::to_owned)
}
