//! Timing on a machine that may be busy.

use std::time::{Duration, Instant};

/// The best time of each of two pieces of work, which take turns.
pub fn best_of<E>(
    rounds: usize,
    mut work: [&mut dyn FnMut() -> Result<(), E>; 2],
) -> Result<[Duration; 2], E> {
    let mut best = [Duration::MAX; 2];
    for _ in 0..rounds {
        for (work, best) in work.iter_mut().zip(&mut best) {
            let begun = Instant::now();
            work()?;
            *best = begun.elapsed().min(*best);
        }
    }
    Ok(best)
}
