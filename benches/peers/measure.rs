//! Timing commands in turn, and printing tables.

use std::process::{Command, Stdio};
use std::time::Instant;

#[derive(Debug, Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    pub peak_bytes: u64,
}

/// Runs `command`, which must succeed.
#[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
pub fn time(command: &mut Command) -> Sample {
    let mut log = tempfile::tempfile().unwrap();
    command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log.try_clone().unwrap());
    // A child's peak memory starts at this process's, so that is first reset to the present size.
    std::fs::write("/proc/self/clear_refs", "5").unwrap();
    let start = Instant::now();
    let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (mut status, mut usage) = (0, std::mem::MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are valid for the call, and all zeros is a valid `rusage`.
    let usage = unsafe {
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, usage.as_mut_ptr());
        usage.assume_init()
    };
    let seconds = start.elapsed().as_secs_f64();
    std::io::Seek::rewind(&mut log).unwrap();
    assert_eq!(status, 0, "{command:?}\n{}", std::io::read_to_string(log).unwrap());
    Sample { seconds, peak_bytes: usage.ru_maxrss.unsigned_abs() * 1024 }
}

/// Runs `work` in this process. Its memory is not measured.
pub fn time_call(work: impl FnOnce()) -> Sample {
    let start = Instant::now();
    work();
    Sample { seconds: start.elapsed().as_secs_f64(), peak_bytes: 0 }
}

/// Takes `rounds` samples of each of `count` contestants in turn. Returns median times, and the highest peaks.
pub fn race(rounds: usize, count: usize, mut sample: impl FnMut(usize) -> Sample) -> Vec<Sample> {
    let mut samples = vec![Vec::new(); count];
    for round in 0..rounds {
        for index in (0..count).map(|index| (index + round) % count) {
            samples[index].push(sample(index));
        }
    }
    let summary = |mut samples: Vec<Sample>| {
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Sample { peak_bytes: samples.iter().map(|sample| sample.peak_bytes).max().unwrap(), ..samples[rounds / 2] }
    };
    samples.into_iter().map(summary).collect()
}

/// Runs both at once, so that a machine whose speed drifts slows both alike. Sorted by [`ratio`].
pub fn side_by_side(rounds: usize, first: &mut Command, second: &mut Command) -> Vec<(Sample, Sample)> {
    let mut pairs: Vec<_> = (0..rounds).map(|_| rayon::join(|| time(first), || time(second))).collect();
    pairs.sort_by(|a, b| ratio(*a).total_cmp(&ratio(*b)));
    pairs
}

pub fn ratio((first, second): (Sample, Sample)) -> f64 {
    first.seconds / second.seconds
}

impl std::fmt::Display for Sample {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.seconds {
            ..0.01 => write!(f, "{:.2} ms", self.seconds * 1e3),
            ..1.0 => write!(f, "{:.0} ms", self.seconds * 1e3),
            _ => write!(f, "{:.2} s", self.seconds),
        }
    }
}

/// How many times faster `own` is than the fastest of `peers`.
pub fn lead(own: Sample, peers: &[Sample]) -> f64 {
    peers.iter().map(|peer| peer.seconds).fold(f64::INFINITY, f64::min) / own.seconds
}

pub fn megabytes(bytes: u64) -> String {
    format!("{} MB", bytes / 1_000_000)
}

/// `columns` are separated by ` | `.
pub fn header(columns: &str) {
    println!("\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}
