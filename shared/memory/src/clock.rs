use inbox_engine::ports::Clock;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;

/// Follows tokio's clock, which a test pauses so that it jumps from one timer to the next.
pub struct FakeClock {
    began: Instant,
    random: Mutex<fastrand::Rng>,
}

impl FakeClock {
    /// 2026-11-02T09:00:00Z.
    pub const START: Timestamp = Timestamp::constant(1_793_610_000, 0);

    pub fn new(seed: u64) -> Self {
        Self { began: Instant::now(), random: Mutex::new(fastrand::Rng::with_seed(seed)) }
    }
}

impl Clock for FakeClock {
    fn now(&self) -> Timestamp {
        Self::START + self.began.elapsed()
    }

    fn random(&self) -> u64 {
        self.random.lock().u64(..)
    }
}
