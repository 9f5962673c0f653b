//! From an empty store to ready, through one line that all connections share.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::lab::{Lab, MATH, Project, manifest, solver_set, solver_set_with};
use crate::measure::{Sample, header, lead, megabytes, time};

/// 200 Mbit/s.
const BYTES_A_SECOND: f64 = 25e6;
/// The line catches up on a thread that wakes this late, and on no more.
const SLACK: Duration = Duration::from_millis(10);

/// A proxy in front of the lab's server.
struct Line {
    url: String,
    traffic: Arc<Mutex<Traffic>>,
}

struct Traffic {
    /// When all that has been sent will have arrived.
    busy_until: Instant,
    bytes: u64,
}

/// One run's time, and the bytes that it received.
type Download = (Sample, u64);

impl Line {
    fn start(lab: &Lab) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let traffic = Arc::new(Mutex::new(Traffic { busy_until: Instant::now(), bytes: 0 }));
        let (server, shared) = (lab.url.trim_start_matches("http://").to_owned(), Arc::clone(&traffic));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, traffic) = (TcpStream::connect(&server).unwrap(), Arc::clone(&shared));
                std::thread::spawn(move || forward(&client, &server, &traffic));
            }
        });
        Self { url, traffic }
    }

    fn measure(&self, project: &Project<'_>, command: &mut Command) -> Download {
        project.reset(true);
        self.traffic.lock().unwrap().bytes = 0;
        let sample = time(command.env("CUTOOL_MIRROR", format!("{}/mirror", self.url)));
        project.reset(true);
        (sample, self.traffic.lock().unwrap().bytes)
    }
}

/// Requests pass at once, and answers at the line's rate. Either side may hang up at any time.
fn forward(mut client: &TcpStream, mut server: &TcpStream, traffic: &Mutex<Traffic>) {
    let _ = client.set_nodelay(true);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let _ = io::copy(&mut { client }, &mut { server });
            let _ = server.shutdown(Shutdown::Both);
        });
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = server.read(&mut buffer) {
            let arrival = traffic.lock().unwrap().send(count);
            std::thread::sleep(arrival.saturating_duration_since(Instant::now()));
            if client.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _ = client.shutdown(Shutdown::Both);
    });
}

impl Traffic {
    /// Gives the time at which the bytes arrive.
    fn send(&mut self, bytes: usize) -> Instant {
        self.bytes += bytes as u64;
        self.busy_until = self.busy_until.max(Instant::now() - SLACK);
        self.busy_until += Duration::from_secs_f64(bytes as f64 / BYTES_A_SECOND);
        self.busy_until
    }
}

pub fn shared_line(lab: &Lab) {
    let line = Line::start(lab);
    let [base, math] = ["", MATH].map(|components| lab.cutool(&manifest("12.8", components, "x86_64"), &[]));
    let peers = |archives: &[_]| lab.peers_at(&line.url, archives).map(|peer| line.measure(&peer, &mut peer.install()));
    header("One line of 200 Mbit/s | cutool | pixi | micromamba | Floor | Lead | cutool downloads | pixi downloads");
    let row = |job: &str, (own, bytes): Download, [(pixi, pixi_bytes), (micromamba, _)]: [Download; 2]| {
        let (lead, floor) = (lead(own, &[pixi, micromamba]), bytes as f64 / BYTES_A_SECOND);
        let (bytes, pixi_bytes) = (megabytes(bytes), megabytes(pixi_bytes));
        println!("| {job} | {own} | {pixi} | {micromamba} | {floor:.2} s | {lead:.2}x | {bytes} | {pixi_bytes} |");
    };

    let link_only = line.measure(&math, math.install().arg("--link-only"));
    row("Five math libraries, `--link-only`", link_only, peers(&solver_set_with(&math, &base)));

    time(base.command("cache push").arg(lab.served("line-cache").0));
    let cached = line.measure(&base, base.install().env("CUTOOL_CACHE", format!("{}/line-cache", line.url)));
    let base_peers = peers(&solver_set());
    row("CUDA 12.8 from a team cache", cached, base_peers);
    row("CUDA 12.8 from public sources", line.measure(&base, &mut base.install()), base_peers);
}
