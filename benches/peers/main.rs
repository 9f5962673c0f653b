//! cutool beside pixi and micromamba. Run it with `scripts/bench`; `docs/speed.md` has the method.
//!
//! Arguments pick sections by name. The report is Markdown on stdout.

mod daily;
mod floor;
mod growth;
mod install;
mod lab;
mod line;
mod measure;
mod scale;

type Section = fn(&lab::Lab);

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let lab = lab::Lab::start();
    let sections: [(&str, Section); 9] = [
        ("cold", install::cold),
        ("line", line::shared_line),
        ("network", install::slow_network),
        ("xz", install::xz),
        ("warm", daily::warm),
        ("enter", daily::enter),
        ("build", daily::build),
        ("scale", scale::commands),
        ("commands", growth::commands),
    ];
    for (_, section) in
        sections.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        section(&lab);
    }
}
