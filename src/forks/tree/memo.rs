use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

/// Works each value out once, however many threads ask for it.
pub struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: &K, work_out: impl FnOnce() -> V) -> V {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = cells.entry(key.clone()).or_default().clone();
        drop(cells);
        cell.get_or_init(work_out).clone()
    }

    pub fn keys(&self) -> Vec<K> {
        let cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        cells.keys().cloned().collect()
    }
}
