//! A cache and a lock helper for state that is shared between threads.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

/// A cache that computes each value only once, even if many threads ask for it.
pub struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    /// Returns the cached value, or computes it with `work_out`. That function must not wait for other threads, because
    /// one of them may be waiting for this value.
    pub fn get(&self, key: &K, work_out: impl FnOnce() -> V) -> V {
        let cell = locked(&self.0).entry(key.clone()).or_default().clone();
        cell.get_or_init(work_out).clone()
    }

    pub fn keys(&self) -> Vec<K> {
        locked(&self.0).keys().cloned().collect()
    }

    pub fn has(&self, key: &K) -> bool {
        locked(&self.0).contains_key(key)
    }

    pub fn forget_if(&self, is_outdated: impl Fn(&K) -> bool) {
        locked(&self.0).retain(|key, _| !is_outdated(key));
    }

    pub fn forget(&self, key: &K) {
        // Keep the removed value in a variable, so that it is dropped only after the lock is released.
        let _cell = locked(&self.0).remove(key);
    }
}

/// Locks a mutex and ignores poisoning, so that a panic on one file does not stop the other files from being checked.
pub fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
