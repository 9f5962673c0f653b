//! The process's one async runtime. It works with however few threads the system allows.

use std::collections::BTreeMap;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, LazyLock, Mutex, Once, PoisonError};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{OnceCell, oneshot};

/// A background thread drives it. If none can be had, its tasks run whenever a caller is in `block_on`.
pub fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build());
    static DRIVER: Once = Once::new();
    let runtime = RUNTIME.as_ref().map_err(|error| io::Error::new(error.kind(), error))?;
    DRIVER.call_once(|| drop(std::thread::Builder::new().spawn(|| runtime.block_on(std::future::pending::<()>()))));
    Ok(runtime)
}

/// Looks each host up once. The default resolver starts a thread for each connection, and panics if it cannot.
#[derive(Default)]
pub struct Resolver(Mutex<BTreeMap<String, Arc<OnceCell<Vec<SocketAddr>>>>>);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let host = name.as_str().to_owned();
        let known = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(host.clone()).or_default());
        Box::pin(
            async move { Ok(Box::new(known.get_or_try_init(|| look_up(host)).await?.clone().into_iter()) as Addrs) },
        )
    }
}

async fn look_up(host: String) -> io::Result<Vec<SocketAddr>> {
    let blocking = move || (host.as_str(), 0).to_socket_addrs().map(Vec::from_iter);
    let ((send, receive), in_thread) = (oneshot::channel(), blocking.clone());
    match std::thread::Builder::new().spawn(move || drop(send.send(in_thread()))) {
        Ok(_) => receive.await.map_err(io::Error::other)?,
        Err(_) => blocking(),
    }
}
