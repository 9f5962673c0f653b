//! Starts the pool of worker threads with as many as the system allows, which on a login node may be few.

use std::sync::{OnceLock, mpsc};
use std::thread::JoinHandle;

use rayon::{ThreadBuilder, ThreadPoolBuilder};

/// File systems gain little from more.
const MAX: usize = 16;

/// A thread that waits to be given work.
type Waiting = (mpsc::Sender<ThreadBuilder>, JoinHandle<()>);

fn spawn(wanted: usize) -> Vec<Waiting> {
    let spawn = |_| {
        let (send, receive) = mpsc::channel::<ThreadBuilder>();
        let thread = std::thread::Builder::new().spawn(move || receive.recv().into_iter().for_each(ThreadBuilder::run));
        Some((send, thread.ok()?))
    };
    (0..wanted).map_while(spawn).collect()
}

fn stop(threads: Vec<Waiting>) {
    for (send, thread) in threads {
        drop(send);
        let _ = thread.join();
    }
}

/// How many of `wanted` further threads can be started now.
pub fn available(wanted: usize) -> usize {
    let threads = spawn(wanted);
    let count = threads.len();
    stop(threads);
    count
}

/// Starts rayon's pool, once. Says how many further threads one job may count on.
pub fn start() -> usize {
    static SPARE: OnceLock<usize> = OnceLock::new();
    *SPARE.get_or_init(|| {
        let wanted = std::thread::available_parallelism().map_or(1, usize::from).min(MAX);
        // rayon gives up for good if one thread fails to start, so it gets only threads that already run.
        let mut threads = spawn(wanted);
        let is_limited = threads.len() < wanted;
        if is_limited {
            // Downloads and the user's command need some too.
            stop(threads.split_off(threads.len() / 4));
        }
        let builder = ThreadPoolBuilder::new().num_threads(threads.len().max(1));
        let builder = if threads.is_empty() { builder.use_current_thread() } else { builder };
        let hand_over = |work: ThreadBuilder| {
            threads[work.index()].0.send(work).map_err(|_| std::io::Error::other("a worker thread has ended"))
        };
        // This fails only if the pool exists, as it may in a test.
        let _ = builder.spawn_handler(hand_over).build_global();
        if is_limited { 0 } else { wanted }
    })
}
