//! How late timers are beside a task that keeps a worker for 100 ms at a time.

use std::io;
use std::time::Duration;

use tokio::time::{sleep, sleep_until, Instant};

use crate::Answer;

const TIMERS: u32 = 200;
const TICKS: u32 = 300;
const TICK_PERIOD: Duration = Duration::from_millis(10);
const HOLD: Duration = Duration::from_millis(100);

/// Returns the lateness of each sleep that did not end early.
async fn tick(first: Instant) -> Vec<u128> {
    let mut lateness = Vec::with_capacity(TICKS as usize);
    for turn in 0..TICKS {
        let due = first + TICK_PERIOD * turn;
        sleep_until(due).await;
        if let Some(late) = Instant::now().checked_duration_since(due) {
            lateness.push(late.as_nanos());
        }
    }
    lateness
}

async fn hog(until: Instant) {
    while Instant::now() < until {
        sleep(Duration::from_millis(10)).await;
        let end = Instant::now() + HOLD;
        while Instant::now() < end {}
    }
}

pub async fn tick_beside_busy_task() -> io::Result<Answer> {
    let start = Instant::now() + Duration::from_millis(100);
    let timers: Vec<_> = (0..TIMERS)
        .map(|index| tokio::spawn(tick(start + TICK_PERIOD * index / TIMERS)))
        .collect();
    tokio::spawn(hog(start + TICK_PERIOD * TICKS)).await?;
    let mut figures = Vec::new();
    for timer in timers {
        figures.extend(timer.await?);
    }
    Ok(Answer {
        checksum: figures.len(),
        figures,
    })
}
