//! Downloads, from servers on loopback that misbehave.

use std::sync::Arc;
use std::time::Duration;

use crate::support::archives::{Archive, hello, hello_members, noise};
use crate::support::server::{Reply, Request, Server};
use crate::support::{World, sha256};

const AT_ONCE: Duration = Duration::ZERO;

/// A project whose one archive comes from `from`.
pub fn fetching(archive: &Archive, from: &[&str]) -> World {
    let world = World::new();
    world.publish_at("hello", "1", archive, from).ask_for("hello = '1'").unset("CUTOOL_MIRROR");
    world
}

pub fn serve(archive: &Archive, handler: impl Fn(&Request, &[u8]) -> Reply + Send + Sync + 'static) -> (World, Server) {
    let bytes = archive.bytes.clone();
    let server = Server::start(move |request| handler(request, &bytes));
    (fetching(archive, &[&format!("{}/file", server.url)]), server)
}

pub fn large() -> Archive {
    hello_members().file("noise", noise(1, 5 << 20)).pack("hello-1-0.conda")
}

#[track_caller]
pub fn works(world: &World) {
    world.ok("shell -- hello").prints("hello");
}

#[track_caller]
fn nothing_is_published(world: &World) {
    assert_eq!(world.count("objects") + world.count("trees") + world.count("envs"), 0);
}

#[test]
fn a_body_that_is_cut_anywhere_resumes_there() {
    let archive = hello();
    for offset in (0..archive.bytes.len()).step_by(23).chain([archive.bytes.len() - 1]) {
        let (world, server) = serve(&archive, move |request, bytes| match request.number {
            0 => Reply::ranged(request, bytes).cut(offset, AT_ONCE),
            _ => Reply::ranged(request, bytes),
        });
        works(&world);
        let range = server.requests()[1].headers.get("range").cloned();
        assert_eq!(range, Some(format!("bytes={offset}-{}", archive.bytes.len() - 1)));
    }
}

#[test]
fn a_server_that_ignores_ranges_is_read_from_the_start() {
    for archive in [hello(), large()] {
        for announce in [true, false] {
            let (world, server) = serve(&archive, move |request, bytes| {
                let reply = Reply::whole(bytes).cut(bytes.len() * (request.number + 1) / 3, AT_ONCE);
                if announce { reply } else { reply.without_length() }
            });
            works(&world);
            assert_eq!(server.requests().len(), 3);
        }
    }
}

#[test]
fn a_large_archive_comes_in_pieces_that_each_resume() {
    let (world, server) = serve(&large(), |request, bytes| Reply::ranged(request, bytes).cut(750_000, AT_ONCE));
    works(&world);
    assert!(
        server.requests().len() > 7 && server.requests().iter().all(|request| request.headers.contains_key("range"))
    );
}

#[test]
fn a_stall_is_given_up_and_tried_again() {
    let (world, server) = serve(&hello(), |request, bytes| match request.number {
        0 => Reply::whole(bytes).cut(10, Duration::from_secs(600)),
        _ => Reply::ranged(request, bytes),
    });
    works(world.settings("timeout = 1"));
    assert!(server.requests().len() >= 2);
}

#[test]
fn a_busy_server_is_left_alone_for_as_long_as_it_asks() {
    let first = Arc::new(std::sync::OnceLock::new());
    let (world, server) = serve(&hello(), move |request, bytes| {
        let waited = first.get_or_init(std::time::Instant::now).elapsed() >= Duration::from_secs(2);
        match request.number {
            0 => Reply::status(429).header("Retry-After", 2),
            _ if !waited => Reply::status(403),
            1 => Reply::status(503),
            2 => Reply::status(500).header("Retry-After", "Thu, 01 Jan 1970 00:00:00 GMT"),
            _ => Reply::whole(bytes),
        }
    });
    works(&world);
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_lasting_refusal_is_not_tried_again() {
    for (reply, advice) in [
        (Reply::status(404), "404"),
        (Reply::status(401), ".netrc"),
        (Reply::status(429).header("Retry-After", 86400), "429"),
    ] {
        let (world, server) = serve(&hello(), move |_, _| reply.clone());
        world.fails("fetch").says(advice).says(&server.url);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_wrong_hash_names_both_and_the_next_location_is_tried() {
    let (good, evil) = (hello(), hello_members().file("bin/evil", "x").pack("hello-1.0.tar.gz"));
    let (right, wrong) = (good.bytes.clone(), evil.bytes.clone());
    let server = Server::start(move |request| Reply::whole(if request.path == "/good" { &right } else { &wrong }));
    let [bad_url, good_url] = ["bad", "good"].map(|name| format!("{}/{name}", server.url));

    let world = fetching(&good, &[&bad_url]);
    world.fails("fetch").says(&good.name).says(&sha256(&good.bytes)).says(&sha256(&evil.bytes));
    nothing_is_published(&world);

    let world = fetching(&good, &[&bad_url, &good_url]);
    world.ok("fetch").says(&sha256(&evil.bytes));
    assert!(!world.env_root("").join("hello/bin/evil").exists());

    let world = World::with_hello();
    world.write(&format!("../mirror/{}", sha256(&good.bytes)), &evil.bytes).fails("fetch").says(&sha256(&evil.bytes));
    nothing_is_published(&world);
}

#[test]
fn a_login_page_is_recognised() {
    for archive in [hello(), large()] {
        let (world, _server) = serve(&archive, |_, _| Reply::whole("<!DOCTYPE html><title>Sign in</title>"));
        world.fails("fetch").says("looks like a web page");
        nothing_is_published(&world);
    }
}

#[test]
fn a_server_cannot_send_much_more_than_the_pin() {
    for reply in [Reply::whole(noise(2, 4 << 20)), Reply::whole(noise(2, 4 << 20)).without_length()] {
        let (world, _server) = serve(&hello(), move |_, _| reply.clone());
        world.fails("fetch").says("more than the").says("pinned");
        nothing_is_published(&world);
    }
}

#[test]
fn credentials_stay_with_their_host_and_out_of_messages() {
    let basic = "Basic bWU6czNjcmV0";
    for (way, expected) in [("netrc", basic), ("token", "Bearer s3cret"), ("url", basic)] {
        let other = Server::start(|request| match request.path.as_str() {
            "/first" => Reply::status(302).header("Location", "/second"),
            _ => Reply::whole(hello().bytes),
        });
        let target = format!("{}/first", other.url);
        let own = Server::start(move |request| match request.number {
            0 => Reply::status(404),
            _ => Reply::status(307).header("Location", &target),
        });
        let world = World::with_hello();
        world.set("CUTOOL_MIRROR", format!("{}/t/s3cret/", own.url));
        match way {
            "netrc" => world.write("../home/.netrc", "machine 127.0.0.1 login me password s3cret"),
            "token" => world.settings(&format!("[tokens]\n'{}' = 's3cret'", &own.url[7..])),
            _ => world.set("CUTOOL_MIRROR", own.url.replace("//", "//me:s3cret@") + "/?key=s3cret"),
        };
        world.fails("-v fetch").lacks("s3cret").says(&own.url);
        world.ok("-v fetch").lacks("s3cret");
        assert!(own.requests().iter().all(|request| request.headers["authorization"] == expected));
        assert_eq!(other.requests().len(), 2);
        assert!(other.requests().iter().all(
            |request| !request.headers.contains_key("authorization") && !format!("{request:?}").contains("s3cret")
        ));
    }
    World::with_hello().settings("[tokens]\nhost = s3cret").fails("fetch").says("config.toml").lacks("s3cret");
}

#[test]
fn proxies_are_used_unless_the_host_is_exempt() {
    let proxy = Server::start(|_| Reply::whole(hello().bytes));
    for (exempt, direct) in [("", 0), ("127.0.0.1", 1)] {
        let (world, origin) = serve(&hello(), |_, bytes| Reply::whole(bytes));
        works(world.set("HTTP_PROXY", &proxy.url).set("NO_PROXY", exempt));
        assert_eq!((origin.requests().len(), proxy.requests().len()), (direct, 1));
    }
    let world = fetching(&hello(), &["https://127.0.0.1:9/file"]);
    world.set("HTTPS_PROXY", &proxy.url).fails("fetch");
    assert_eq!(proxy.requests()[1].path, "127.0.0.1:9");
}

#[test]
fn with_no_network_the_error_says_what_was_tried_and_what_else_works() {
    let world = fetching(&hello(), &["http://127.0.0.1:9/one", "http://127.0.0.1:9/two"]);
    world.publish("hello", "0.9", &hello_members().pack("old.tar")).ask_for("hello = '*'");
    let run = world.fails("fetch").says("hello-1.0.tar.gz").says("9/one").says("9/two");
    run.says("CUTOOL_MIRROR").says("bundle import").says("other recipes of hello fit too: 0.9");
}

#[test]
fn offline_and_a_mirror_both_leave_upstream_alone() {
    let (world, upstream) = serve(&hello(), |_, bytes| Reply::whole(bytes));
    world.fails("--offline fetch").says("--offline");
    world.set("CUTOOL_MIRROR", world.outside("home")).fails("fetch");
    let mirror = Server::of_folder(world.outside("mirror"));
    works(world.set("CUTOOL_MIRROR", &mirror.url));
    assert_eq!(upstream.requests().len(), 0);
}

#[test]
fn registries_are_found_through_the_users_settings() {
    let archive = hello_members().pack("hello-1-py3-none-any.whl");
    let (bytes, page) =
        (archive.bytes.clone(), format!("<a href=\"../../files/it#sha256=0\" data-x=\"&gt;=3\">{}</a>", archive.name));
    let server =
        Server::start(
            move |request| if request.path == "/simple/hello/" { Reply::whole(&page) } else { Reply::whole(&bytes) },
        );
    let (url, name) = (&server.url, &archive.name);
    let config = "../home/.config/cutool/config.toml";
    for (from, file, text, path) in [
        (
            "conda:chan/noarch",
            "../home/.condarc",
            format!("channel_alias: {url}/rc"),
            format!("/rc/chan/noarch/{name}"),
        ),
        ("conda:chan/noarch", config, format!("conda-channels.chan = '{url}/own'"), format!("/own/noarch/{name}")),
        (
            "wheel:hello",
            "../home/.config/pip/pip.conf",
            format!("[global]\nindex-url = {url}/simple"),
            "/files/it".into(),
        ),
        ("wheel:hello", config, format!("wheel-index = '{url}/simple/'"), "/files/it".into()),
        (
            "debian:pool/main/h/hello",
            config,
            format!("debian-mirror = '{url}/d'"),
            format!("/d/pool/main/h/hello/{name}"),
        ),
        (
            "http://127.0.0.1:9/v/file",
            config,
            format!("rewrite.'http://127.0.0.1:9/' = '{url}/new/'"),
            "/new/v/file".into(),
        ),
    ] {
        works(fetching(&archive, &[from]).write(file, text));
        assert_eq!(server.requests().last().unwrap().path, path);
    }
}

#[test]
fn a_connection_that_times_out_is_tried_once_more() {
    // It accepts connections, and never answers the TLS handshake.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let world = fetching(&hello(), &[&format!("https://{}/file", silent.local_addr().unwrap())]);
    world.settings("connect-timeout = 1").fails("fetch").says("raise connect-timeout");
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 2);
}

#[test]
fn a_redirect_loop_ends() {
    let (world, _server) = serve(&hello(), |_, _| Reply::status(302).header("Location", "/again"));
    world.fails("fetch").says("redirects too many times");
}

#[test]
fn plain_http_needs_no_certificate_authorities() {
    let (world, _server) = serve(&hello(), |_, bytes| Reply::whole(bytes));
    works(world.write("none.pem", "").set("SSL_CERT_FILE", world.path("none.pem")));
}
