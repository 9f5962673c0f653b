//! Where logins go, and where they never do.

use super::network::{fetching, serve, works};
use crate::support::World;
use crate::support::archives::{hello, hello_members};
use crate::support::server::{Reply, Server};

const NETRC: &str = "machine 127.0.0.1 login me password s3cret";

fn logins(server: &Server) -> Vec<Option<String>> {
    server.requests().iter().map(|request| request.headers.get("authorization").cloned()).collect()
}

#[test]
fn plain_http_that_only_a_project_names_gets_no_login() {
    let (world, server) = serve(&hello(), |_, _| Reply::status(401));
    let host = &server.url[7..];
    world.write("../home/.netrc", NETRC);
    world.settings("mirror-typo = 1").fails("fetch").says("unknown setting `mirror-typo`");
    world.settings(&format!("wheel-index = 'https://me:s3cret@{host}'\n[tokens]\n'127.0.0.1' = 'a'\n'{host}' = 'b'"));
    world.fails("fetch").says(&format!("tokens.\"{}\"", server.url));
    world.settings(&format!("tokens.'{}' = 'c'", server.url)).fails("fetch");
    assert_eq!(logins(&server), [None, Some("Bearer c".into())]);
}

#[test]
fn an_index_cannot_pass_a_login_on_to_another_port() {
    let wheel = hello_members().pack("hello-1-py3-none-any.whl");
    for same_server in [false, true] {
        let (bytes, name) = (wheel.bytes.clone(), wheel.name.clone());
        let (_, other) = serve(&wheel, |_, bytes| Reply::whole(bytes));
        let elsewhere = other.url.clone();
        let index = Server::start(move |request| {
            let base = if same_server { format!("http://{}", request.headers["host"]) } else { elsewhere.clone() };
            let page = format!("<a href='{base}/file'>{name}</a>");
            if request.path == "/file" { Reply::whole(&bytes) } else { Reply::whole(page) }
        });
        let world = fetching(&wheel, &["wheel:hello"]);
        if !same_server {
            world.write("../home/.netrc", NETRC);
        }
        works(world.set("PIP_INDEX_URL", index.url.replace("//", "//me:s3cret@")));
        assert_eq!(logins(&index), vec![Some("Basic bWU6czNjcmV0".into()); 1 + usize::from(same_server)]);
        assert_eq!(logins(&other), vec![None; usize::from(!same_server)]);
    }
}

#[test]
fn a_login_follows_a_redirect_within_its_origin() {
    let server = Server::start(|request| match request.number {
        0 => Reply::status(302).header("Location", format!("http://{}/moved", request.headers["host"])),
        _ => Reply::whole(hello().bytes),
    });
    works(&fetching(&hello(), &[&server.url.replace("//", "//me:s3cret@")]));
    assert_eq!(logins(&server), vec![Some("Basic bWU6czNjcmV0".into()); 2]);
}

#[test]
fn a_lock_cannot_lengthen_the_address_of_a_rewrite() {
    for (named, tried) in
        [("vendor.test/file", "mirror.test/file"), ("vendor.test.evil.test/file", "vendor.test.evil.test/file")]
    {
        let world = fetching(&hello(), &[&format!("https://{named}")]);
        world.settings("rewrite.'https://vendor.test' = 'https://me:s3cret@mirror.test'");
        world.fails("--offline fetch").says(&format!("https://{tried}: not asked"));
    }
}

#[test]
fn no_fault_in_the_settings_shows_a_secret() {
    let world = World::with_hello();
    world.unset("CUTOOL_MIRROR");
    for (line, shown) in [
        ("tokens = 's3cret'", "config.toml, line 2: expected a map"),
        ("tokens.host = ['s3cret']", "line 2"),
        ("timeout = 's3cret, expected'", "line 2"),
        ("tokens.host = 's3cret", "line 2"),
        ("s3cret = true", "line 2"),
        ("trusted-keys = ['s3cret']", "line 2"),
        ("mirror = 'me:s3cret@host/path'", "***@host"),
        ("mirror = 's3cret://host'", "not usable"),
        ("mirror = 'https://me:s3cret@host:port'", "not usable"),
    ] {
        world.settings(&format!("# mine\n{line}")).fails("fetch").says(shown).lacks("s3cret");
    }
    world.settings("signing-key = 'cutool-secret-1:s3cret'").fails("cache push ../cache").says("path").lacks("s3cret");
}

#[test]
fn a_broken_netrc_is_named_when_a_login_is_wanted() {
    let (world, _server) = serve(&hello(), |_, _| Reply::status(401));
    world.write("../home/.netrc", "machine a s3cret").fails("fetch").says(".netrc cannot be read").lacks("s3cret");
}
