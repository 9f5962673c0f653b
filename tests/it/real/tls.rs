//! A company's own certificate authority, against OpenSSL's server.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::real_tests;
use crate::support::{Run, World};

real_tests! {
    a_private_authority_is_trusted_only_when_it_is_named => private_authority();
    condas_and_pips_certificates_apply_to_their_addresses => client_certificates();
}

pub struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Serves the world's mirror at the URL that it returns. The authority is the project's `ca.pem`.
pub fn serve(world: &World) -> (Running, String) {
    let script = "key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        openssl req -x509 $key -subj /CN=authority -keyout ca.key -out ca.pem
        openssl req -x509 $key -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    Run::of(world.program("sh").args(["-ec", script])).exits(0);
    let mut server = world.program("openssl");
    server.current_dir(world.outside("mirror")).args(["s_server", "-WWW", "-accept", "127.0.0.1:0"]);
    server.args(["-cert", "../project/server.pem", "-key", "../project/server.key"]);
    let mut server = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let address = lines.find_map(|line| line.strip_prefix("ACCEPT ").map(str::to_owned)).unwrap();
    (Running(server), format!("https://{address}"))
}

fn private_authority() {
    let world = World::with_hello();
    let (_server, url) = serve(&world);
    world.set("CUTOOL_MIRROR", url);
    let untrusted = world.run("fetch");
    let none = world.write("none.pem", "").set("SSL_CERT_FILE", world.path("none.pem")).run("fetch");
    none.exits(1).says("install the system's CA certificates");
    let trusted = world.set("SSL_CERT_FILE", world.path("ca.pem")).run("shell -- hello");
    untrusted.exits(1).says("certificate").says("SSL_CERT_FILE");
    trusted.exits(0).prints("hello");
}

fn client_certificates() {
    let (world, wheel) = (World::new(), crate::support::archives::hello_members().pack("hello-1-py3-none-any.whl"));
    let (_server, url) = serve(&world);
    world.write(&format!("../mirror/chan/noarch/{}", wheel.name), &wheel.bytes).unset("CUTOOL_MIRROR");
    world.publish_at("hello", "1", &wheel, &["conda:chan/noarch"]).ask_for("hello = '1'");
    let authority = world.path("ca.pem").display().to_string();
    for (index, (verify, code)) in
        [("true", 1), (&authority, 0), ("false", 0), ("/absent.pem", 1)].into_iter().enumerate()
    {
        crate::share::new_store(&world, &format!("store-{index}"));
        world.write("../home/.condarc", format!("channel_alias: {url}\nssl_verify: {verify}")).run("fetch").exits(code);
    }
    // conda's choice says nothing about other addresses.
    world.write("../home/.condarc", "ssl_verify: false").set("CUTOOL_MIRROR", &url).fails("fetch").says("certificate");

    // This server shows no folders, so reaching the index is as far as it goes.
    world.unset("CUTOOL_MIRROR").publish_at("hello", "1", &wheel, &["wheel:hello"]).set("PIP_INDEX_URL", &url);
    world.fails("fetch").says("certificate");
    world.set("PIP_CERT", authority).fails("fetch").says("does not list it");
    world.unset("PIP_CERT").set("PIP_TRUSTED_HOST", "127.0.0.1").fails("fetch").says("does not list it");
}
