//! Shares out long, blocking jobs among the threads that can be had.

use std::sync::{Mutex, PoisonError};

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Calls `work` for each of `items`, in their order, on this thread and on up to `limit - 1` others.
pub fn for_each<T: Send>(items: Vec<T>, limit: usize, work: impl Fn(T) + Sync) {
    let threads = cores().min(limit).min(items.len());
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).for_each(&work);
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // Under a low `ulimit -u`, the threads that did start do all the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
}

/// As [`for_each`], but gives the results in order, and starts no more work after an error.
pub fn try_map<T: Send, U: Send, E: Send>(
    items: Vec<T>,
    limit: usize,
    work: impl Fn(T) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    let results = Mutex::new(std::collections::BTreeMap::<usize, Result<U, E>>::new());
    let lock = || results.lock().unwrap_or_else(PoisonError::into_inner);
    for_each(items.into_iter().enumerate().collect(), limit, |(index, item)| {
        if lock().values().all(Result::is_ok) {
            let result = work(item);
            lock().insert(index, result);
        }
    });
    std::mem::take(&mut *lock()).into_values().collect()
}
