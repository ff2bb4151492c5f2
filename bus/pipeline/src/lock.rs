use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic while the lock was held has failed its own request, and must not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
