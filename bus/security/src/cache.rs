use std::collections::HashMap;
use std::sync::Mutex;

use wsmb_pipeline::lock;

/// What has been found out about certificates or tokens. OpenSSL takes longer to read a certificate than to check a
/// signature.
pub(crate) struct Cache<T>(Mutex<HashMap<Vec<u8>, T>>);

const CAPACITY: usize = 1024;

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Cache<T> {
    pub fn get(&self, key: &[u8]) -> Option<T> {
        lock(&self.0).get(key).cloned()
    }

    pub fn keep(&self, key: &[u8], value: T) {
        let mut all = lock(&self.0);
        if all.len() >= CAPACITY {
            all.clear();
        }
        all.insert(key.to_vec(), value);
    }
}
