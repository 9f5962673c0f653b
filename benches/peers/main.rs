//! cutool beside pixi and micromamba. Run it with `scripts/bench`; `docs/speed.md` has the method.
//!
//! Arguments pick sections by name. The report is Markdown on stdout.

mod chart;
mod daily;
mod floor;
mod growth;
mod install;
mod lab;
mod line;
mod measure;
mod scale;

type Section = fn(&lab::Lab, &mut chart::Chart);

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let lab = lab::Lab::start();
    let mut chart = chart::Chart::default();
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
        section(&lab, &mut chart);
    }
    // These sections give the chart its bars.
    if ["cold", "warm", "enter"].iter().all(|name| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name)) {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/speed.svg"), chart.svg()).unwrap();
    }
}
