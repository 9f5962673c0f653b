//! Real servers on loopback, which last as long as a test.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::support::World;

pub struct Service {
    child: Child,
    /// HOST:PORT
    pub address: String,
}

fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.each_ref().map(|listener| listener.local_addr().unwrap().port())
}

impl Service {
    fn start(world: &World, command: &mut Command, port: u16) -> Self {
        let log = File::create(world.outside("service.log")).unwrap();
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().expect("run scripts/test-tools");
        let (mut service, started) = (Self { child, address: format!("127.0.0.1:{port}") }, Instant::now());
        while TcpStream::connect(&service.address).is_err() {
            let waiting = service.child.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(90);
            assert!(waiting, "{}", world.read("../service.log"));
            std::thread::sleep(Duration::from_millis(100));
        }
        service
    }

    pub fn registry(world: &World) -> Self {
        let ([port], data) = (free_ports(), world.outside("registry"));
        let storage = format!("storage: {{filesystem: {{rootdirectory: {}}}}}", data.display());
        world.write("../registry.yml", format!("version: 0.1\n{storage}\nhttp: {{addr: '127.0.0.1:{port}'}}\n"));
        Self::start(world, world.program("docker-registry").args(["serve", "../registry.yml"]), port)
    }

    /// SeaweedFS. The world gets its address and its keys.
    pub fn s3(world: &World) -> Self {
        let keys = serde_json::json!([{ "accessKey": "team", "secretKey": "sesame" }]);
        let user =
            serde_json::json!({ "name": "team", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"] });
        world.write("../weed/s3.json", serde_json::json!({ "identities": [user] }).to_string());
        let (mut command, ports) = (world.program("weed"), free_ports::<8>());
        command.current_dir(world.outside("weed")).args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]);
        command.args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]);
        command.args([
            "-master.peers=none",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=32",
            "-volume.minFreeSpace=0",
        ]);
        command.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
        for (part, ports) in ["s3", "master", "volume", "filer"].iter().zip(ports.chunks(2)) {
            command.args([format!("-{part}.port={}", ports[0]), format!("-{part}.port.grpc={}", ports[1])]);
        }
        let service = Self::start(world, &mut command, ports[0]);
        world.set("AWS_ENDPOINT_URL", format!("http://{}", service.address));
        world.set("AWS_ACCESS_KEY_ID", "team").set("AWS_SECRET_ACCESS_KEY", "sesame");
        service
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
