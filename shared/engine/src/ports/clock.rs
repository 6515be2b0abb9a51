use jiff::Timestamp;

/// Time and chance, which the simulation supplies from its seed.
pub trait Clock: Send + Sync {
    /// In whole milliseconds, as the table stores it.
    fn now(&self) -> Timestamp;

    fn random(&self) -> u64;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
    }

    fn random(&self) -> u64 {
        // Claims' tokens come from here, so they must differ between processes that start alike.
        getrandom::u64().expect("the system gives random bytes")
    }
}
