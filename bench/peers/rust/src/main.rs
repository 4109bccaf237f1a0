//! Tokio's side of the benchmarks. The driver sets TOKIO_WORKER_THREADS; bench/driver/process.py describes its protocol.

mod beside;
mod http;

use std::future::Future;
use std::io;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

const EXIT_USAGE: u8 = 64;
const EXIT_UNAVAILABLE: u8 = 69;

struct Answer {
    checksum: usize,
    figures: Vec<u128>,
}

/// Answers each line of input with one run, as a new task.
fn answer_runs<Run>(runtime: &Runtime, run: fn() -> Run) -> io::Result<()>
where
    Run: Future<Output = io::Result<Answer>> + Send + 'static,
{
    println!("ready");
    for request in io::stdin().lines() {
        request?;
        let start = Instant::now();
        let answer = runtime.block_on(runtime.spawn(run()))??;
        let mut words = vec![start.elapsed().as_nanos(), answer.checksum as u128];
        words.extend(answer.figures);
        let words: Vec<String> = words.iter().map(u128::to_string).collect();
        println!("{}", words.join(" "));
    }
    Ok(())
}

async fn spawn_join() -> io::Result<Answer> {
    let mut checksum = 0;
    for _ in 0..1000 {
        let tasks: Vec<_> = (0..1000).map(|_| tokio::spawn(async { 1 })).collect();
        for task in tasks {
            checksum += task.await?;
        }
    }
    Ok(Answer {
        checksum,
        figures: Vec::new(),
    })
}

fn main() -> io::Result<ExitCode> {
    let name = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
    let runtime = Runtime::new()?;
    match name.as_str() {
        "spawn_join" => answer_runs(&runtime, spawn_join)?,
        "beside_busy" => answer_runs(&runtime, beside::tick_beside_busy_task)?,
        "http_0ms" => http::serve(&runtime, Duration::ZERO)?,
        "http_50ms" => http::serve(&runtime, Duration::from_millis(50))?,
        "" => {
            eprintln!("usage: tokio_bench WORKLOAD");
            return Ok(EXIT_USAGE.into());
        }
        _ => {
            eprintln!("tokio_bench: no workload {name}");
            return Ok(EXIT_UNAVAILABLE.into());
        }
    }
    Ok(ExitCode::SUCCESS)
}
