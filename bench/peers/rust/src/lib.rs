//! The load loop and the reporting that both drivers share.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

/// When requests are sent.
#[derive(Clone, Copy)]
pub enum Schedule {
    /// Each request once, as soon as a worker is free.
    Once,
    /// Each request once, this many a second. Latency counts from the due time.
    Rate(f64),
    /// The requests over and over, for this long.
    Repeat(Duration),
}

/// Sends `requests` through `workers`, a thread each, and returns the throughput and latencies
/// under the names that `fieldstone bench --json` uses. Any failed request fails the run.
pub fn run_load<R, W>(requests: &[R], workers: Vec<W>, schedule: Schedule) -> Result<Value>
where
    R: Sync,
    W: FnMut(&R) -> Result<()> + Send,
{
    ensure!(!requests.is_empty(), "no requests to send");
    let next = AtomicUsize::new(0);
    let start = Instant::now();
    let work = |mut send: W| -> Result<Vec<Duration>> {
        let mut latencies = Vec::with_capacity(requests.len());
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let due = match schedule {
                Schedule::Repeat(limit) if start.elapsed() < limit => Instant::now(),
                Schedule::Once if number < requests.len() => Instant::now(),
                Schedule::Rate(rate) if number < requests.len() => {
                    let offset = Duration::from_secs_f64(number as f64 / rate);
                    thread::sleep(offset.saturating_sub(start.elapsed()));
                    start + offset
                }
                _ => return Ok(latencies),
            };
            send(&requests[number % requests.len()])?;
            latencies.push(due.elapsed());
        }
    };
    let mut latencies = on_threads(workers, work)?.concat();
    let seconds = start.elapsed().as_secs_f64();

    latencies.sort_unstable();
    let count = latencies.len();
    let micros = |duration: Duration| duration.as_secs_f64() * 1e6;
    Ok(json!({
        "queries": count,
        "qps": count as f64 / seconds,
        "meanUs": micros(latencies.iter().sum()) / count as f64,
        "p50Us": micros(latencies[count / 2]),
        "p99Us": micros(latencies[count * 99 / 100]),
    }))
}

/// Calls `work` on every input at once, and returns all the results or the first error.
pub fn on_threads<I: Send, O: Send>(
    inputs: Vec<I>,
    work: impl Fn(I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    thread::scope(|scope| {
        let threads: Vec<_> = inputs
            .into_iter()
            .map(|input| scope.spawn(|| work(input)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a worker panicked"))
            .collect()
    })
}

/// Runs `command` on the program's arguments and prints its result as JSON.
pub fn dispatch(command: impl FnOnce(&[&str]) -> Result<Value>) -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    println!("{}", command(&arguments)?);
    Ok(())
}
