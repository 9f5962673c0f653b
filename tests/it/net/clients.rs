//! The settings of conda and pip.

use super::network::{fetching, works};
use crate::support::World;
use crate::support::archives::{hello, hello_members};
use crate::support::server::{Reply, Server};

fn wheel() -> crate::support::archives::Archive {
    hello_members().pack("hello-1-py3-none-any.whl")
}

/// A request for any other server than one on loopback ends at a closed port.
fn cut_off(world: &World) -> &World {
    world.set("ALL_PROXY", "http://127.0.0.1:9").set("NO_PROXY", "127.0.0.1")
}

/// Has the wheel and its page, or any conda package, under `/right` alone.
fn registry() -> Server {
    Server::start(|request| match request.path.split_once("/right/").map(|(_, rest)| rest) {
        Some("hello/") => Reply::whole(format!("<a href='../file'>{}</a>", wheel().name)),
        Some("file") => Reply::whole(wheel().bytes),
        Some(_) => Reply::whole(hello().bytes),
        None => Reply::status(404),
    })
}

#[test]
fn condas_files_are_found_merged_and_expanded() {
    let server = registry();
    let (right, wrong) = ("channel_alias: ${BASE}/right", "channel_alias: $BASE/wrong");
    let cases: [&[(&str, &str)]; 10] = [
        &[("home/.conda/condarc", right), ("home/.condarc", "# nothing\n")],
        &[("home/.config/conda/condarc.d/a.yml", wrong), ("home/.config/conda/condarc.d/b.yaml", right)],
        &[("root/.condarc", right), ("home/.condarc", "custom_channels: null\nchannel_alias:\nssl_verify: true")],
        &[("root/.condarc", wrong), ("home/.condarc", right)],
        &[("home/.condarc", wrong), ("active/.condarc", right)],
        &[("root/.condarc", "channel_alias: $BASE/right #!final"), ("home/.condarc", wrong)],
        &[("root/.condarc", "custom_channels: {chan: $BASE/right}"), ("home/.condarc", "custom_channels: {b: x}")],
        &[("home/.condarc", "channels: [defaults, $BASE/right/chan/]")],
        &[("home/.condarc", "custom_multichannels: {chan: [$BASE/right]}")],
        &[("home/.mambarc", "mirrored_channels: {chan: [$BASE/wrong, $BASE/right]}")],
    ];
    for files in cases {
        let world = fetching(&hello(), &["conda:chan/noarch"]);
        world
            .set("BASE", &server.url)
            .set("CONDA_ROOT", world.outside("root"))
            .set("CONDA_PREFIX", world.outside("active"));
        for (file, text) in files {
            world.write(&format!("../{file}"), text);
        }
        works(cut_off(&world));
    }
}

#[test]
fn pips_files_are_found_and_merged() {
    let server = registry();
    let (right, wrong) = ("[global]\nIndex_URL: BASE/right", "[global]\nindex-url = BASE/wrong");
    let cases: [&[(&str, &str)]; 5] = [
        &[("xdg/pip/pip.conf", right), ("home/.pip/pip.conf", wrong)],
        &[("xdg/pip/pip.conf", wrong), ("venv/pip.conf", right)],
        &[("home/.pip/pip.conf", "[download]\nindex-url = BASE/right"), ("venv/pip.conf", wrong)],
        &[(
            "venv/pip.conf",
            "[global]\nindex-url = BASE/wrong\nextra-index-url =\n  BASE/no\n\n  ; one more\n  BASE/right",
        )],
        &[("venv/pip.conf", "[global]\n  extra-index-url = BASE/right\n  timeout = 5")],
    ];
    for files in cases {
        let world = fetching(&wheel(), &["wheel:hello"]);
        world.set("XDG_CONFIG_HOME", world.outside("xdg")).set("VIRTUAL_ENV", world.outside("venv"));
        // The machine's own file may name an index.
        world.write("../home/.pip/pip.conf", format!("[global]\nindex-url = {}/none", server.url));
        for (file, text) in files {
            world.write(&format!("../{file}"), text.replace("BASE", &server.url));
        }
        works(cut_off(&world));
    }
}

#[test]
fn a_broken_file_stops_the_fetch_and_is_named_but_not_quoted() {
    for (from, file, text) in [
        ("conda:chan/noarch", ".condarc", "channel_alias: https://s3cret@a\nchannels:\n\t- chan"),
        ("conda:chan/noarch", ".condarc", "custom_channels: s3cret"),
        ("conda:chan/noarch", ".condarc", "channel_alias: s3cret"),
        ("conda:chan/noarch", ".condarc", "channel_alias = s3cret"),
        ("wheel:hello", ".pip/pip.conf", "index-url = https://s3cret@a"),
        ("wheel:hello", ".pip/pip.conf", "[global]\ns3cret"),
    ] {
        let world = fetching(&hello(), &[from]);
        cut_off(&world).write(&format!("../home/{file}"), text).fails("fetch").says(file).lacks("s3cret");
        works(world.set("CUTOOL_MIRROR", world.outside("mirror")));
    }
}

#[test]
fn a_clients_proxy_is_used_for_its_addresses() {
    let proxy = registry();
    let world = fetching(&hello(), &["conda:chan/noarch"]);
    let condarc = format!("channel_alias: http://127.0.0.1:9/right\nproxy_servers: {{http: '{}'}}", proxy.url);
    works(world.write("../home/.condarc", condarc));
    let world = fetching(&wheel(), &["wheel:hello"]);
    works(world.set("PIP_INDEX_URL", "http://127.0.0.1:9/right").set("PIP_PROXY", &proxy.url));
    assert_eq!(proxy.requests().len(), 3);
}

#[test]
fn pips_own_error_is_shown_without_its_secrets() {
    let world = fetching(&wheel(), &["wheel:hello"]);
    world.write("../bin/python3", "#!/bin/sh\necho 'ERROR: no luck at https://s3cret@a/t/s3cret/x' >&2; exit 1");
    world.set("PATH", world.outside("bin")).set("PIP_CONFIG_FILE", "/dev/null");
    world.fails("fetch").says("ERROR: no luck at https://").lacks("s3cret");
}
