//! For what a scan asks once per workload.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use tokio::sync::OnceCell;

pub struct Memo<K, V>(RefCell<HashMap<K, Rc<OnceCell<V>>>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    /// How many keys have been asked for.
    pub fn len(&self) -> usize {
        self.0.borrow().len()
    }

    /// Whoever asks while the first is still reading waits for that answer.
    pub async fn get(&self, key: K, read: impl Future<Output = V>) -> V {
        let cell = self.0.borrow_mut().entry(key).or_default().clone();
        cell.get_or_init(|| read).await.clone()
    }
}
