//! An HTTP server on loopback that misbehaves on request.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct Request {
    /// How many came before it.
    pub number: usize,
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    cut: Option<usize>,
    stall: Duration,
    unannounced: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    /// All of `body`, whatever range was asked for.
    pub fn whole(body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().into(), ..Self::status(200) }
    }

    /// The part of `body` that `request` asks for.
    pub fn ranged(request: &Request, body: &[u8]) -> Self {
        let Some(range) = request.headers.get("range") else { return Self::whole(body) };
        let (start, end) = range.strip_prefix("bytes=").unwrap().split_once('-').unwrap();
        let (start, end) = (start.parse().unwrap(), end.parse().unwrap_or(usize::MAX).min(body.len() - 1));
        Self { status: 206, ..Self::whole(&body[start..=end]) }
            .header("Content-Range", format!("bytes {start}-{end}/{}", body.len()))
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// Sends only `bytes` of the body, and hangs up after `stall`.
    pub fn cut(self, bytes: usize, stall: Duration) -> Self {
        Self { cut: Some(bytes), stall, ..self }
    }

    pub fn without_length(self) -> Self {
        Self { unannounced: true, ..self }
    }
}

pub struct Server {
    pub url: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let (log, handler) = (Arc::clone(&server.log), Arc::new(handler));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (log, handler) = (Arc::clone(&log), Arc::clone(&handler));
                std::thread::spawn(move || answer(stream, &log, &*handler));
            }
        });
        server
    }

    /// Serves the files of `folder`.
    pub fn of_folder(folder: std::path::PathBuf) -> Self {
        Self::start(move |request| match std::fs::read(folder.join(&request.path[1..])) {
            Ok(body) => Reply::ranged(request, &body),
            Err(_) => Reply::status(404),
        })
    }

    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().unwrap().clone()
    }
}

/// A client that hangs up first is no fault of the server's.
fn answer(mut stream: TcpStream, log: &Mutex<Vec<Request>>, handler: &dyn Fn(&Request) -> Reply) -> Option<()> {
    let mut lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers =
        lines.filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into())));
    let mut request = Request { number: 0, path, headers: headers.collect() };
    {
        let mut log = log.lock().unwrap();
        request.number = log.len();
        log.push(request.clone());
    }
    let mut reply = handler(&request).header("Connection", "close");
    if !reply.unannounced {
        reply.headers.push(("Content-Length".into(), reply.body.len().to_string()));
    }
    let headers: Vec<String> = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.write_all(format!("HTTP/1.1 {} -\r\n{}\r\n", reply.status, headers.concat()).as_bytes()).ok()?;
    stream.write_all(&reply.body[..reply.cut.unwrap_or(usize::MAX).min(reply.body.len())]).ok()?;
    std::thread::sleep(reply.stall);
    Some(())
}
