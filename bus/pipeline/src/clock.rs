//! The time, in milliseconds since 1970.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

static START: LazyLock<Instant> = LazyLock::new(Instant::now);
/// What the clock that is followed showed at `START`, in microseconds; 0 while none is.
static FOLLOWED: AtomicI64 = AtomicI64::new(0);

/// The bus's time, for all that is stored: leases, deadlines and windows. In a cluster it is the database's, so that
/// nodes agree whatever their own clocks say.
pub fn now() -> i64 {
    match FOLLOWED.load(Relaxed) {
        0 => wall_clock(),
        start => (start + START.elapsed().as_micros() as i64) / 1000,
    }
}

/// The machine's time, for judging and writing the times in certificates, tokens and messages.
pub fn wall_clock() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

/// From here on, [`now`] goes by a clock that showed `time` at that moment.
pub fn follow_clock(moment: Instant, time: i64) {
    let since_start = (moment - *START).as_micros() as i64 - (*START - moment).as_micros() as i64;
    FOLLOWED.store(time * 1000 - since_start, Relaxed);
}

/// Zero once it has passed.
pub fn time_until(at: i64) -> Duration {
    Duration::from_millis(at.saturating_sub(now()).max(0) as u64)
}
