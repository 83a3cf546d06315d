//! A list for each entity, all in one allocation.

use std::marker::PhantomData;
use std::ops::Index;

use cranelift_entity::EntityRef;

/// Items grouped by a key. Indexing with a key gives its items in the order that they came.
#[derive(Clone, Debug)]
pub struct Groups<K, T> {
    starts: Vec<u32>,
    items: Vec<T>,
    key: PhantomData<K>,
}

impl<K: EntityRef, T: Copy> Groups<K, T> {
    /// Groups `pairs`, whose keys have indices below `keys`.
    pub fn new(keys: usize, pairs: &[(K, T)]) -> Self {
        let mut starts = vec![0; keys + 1];
        for (key, _) in pairs {
            starts[key.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key.index()] -= 1;
            items[starts[key.index()] as usize] = item;
        }
        Self { starts, items, key: PhantomData }
    }
}

impl<K: EntityRef, T> Index<K> for Groups<K, T> {
    type Output = [T];

    fn index(&self, key: K) -> &[T] {
        match self.starts.get(key.index()..key.index() + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
