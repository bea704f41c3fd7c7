//! Ranks that are threads of one process.

use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use dynet_rs::{Collectives, Group};

#[derive(Default)]
struct Round {
    parts: Vec<(usize, Vec<u8>)>,
    last: Arc<Vec<Vec<u8>>>,
    number: usize,
    is_abandoned: bool,
}

struct Rank {
    rank: usize,
    size: usize,
    table: Arc<(Mutex<Round>, Condvar)>,
}

impl Rank {
    /// Every rank's bytes. It fails once a rank has gone.
    fn swap(&self, mine: &[u8]) -> Result<Arc<Vec<Vec<u8>>>, String> {
        let (mut round, changed) = (self.table.0.lock().unwrap(), &self.table.1);
        let number = round.number;
        round.parts.push((self.rank, mine.to_vec()));
        if round.parts.len() == self.size && !round.is_abandoned {
            round.parts.sort_by_key(|&(rank, _)| rank);
            round.last = Arc::new(round.parts.drain(..).map(|(_, part)| part).collect());
            round.number += 1;
            changed.notify_all();
        }
        let round = changed.wait_while(round, |round| round.number == number && !round.is_abandoned).unwrap();
        let last = (round.number > number).then(|| round.last.clone()).ok_or("a rank has gone")?;
        drop(round);
        assert!(last.iter().all(|part| part.len() == mine.len()), "the ranks passed different sizes");
        Ok(last)
    }
}

impl Drop for Rank {
    fn drop(&mut self) {
        self.table.0.lock().unwrap().is_abandoned = true;
        self.table.1.notify_all();
    }
}

impl Collectives for Rank {
    fn gather(&mut self, parts: &mut [u8]) -> Result<(), String> {
        let len = parts.len() / self.size;
        self.swap(&parts[self.rank * len..][..len]).map(|all| parts.copy_from_slice(&all.concat()))
    }

    fn sum(&mut self, values: &mut [f32]) -> Result<(), String> {
        let mine: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
        values.fill(0.0);
        for part in self.swap(mine.as_flattened())?.iter() {
            values.iter_mut().zip(part.as_chunks().0).for_each(|(sum, &bytes)| *sum += f32::from_le_bytes(bytes));
        }
        Ok(())
    }

    fn broadcast(&mut self, root: usize, bytes: &mut [u8]) -> Result<(), String> {
        self.swap(bytes).map(|all| bytes.copy_from_slice(&all[root]))
    }
}

/// What `work` returns on each of `size` ranks.
pub fn on_ranks<T: Send>(size: usize, work: impl Fn(Group) -> T + Sync) -> Vec<T> {
    let (table, work) = (Arc::new(Default::default()), &work);
    thread::scope(|scope| {
        let start = |rank| {
            let group = Group::new(rank, size, Rank { rank, size, table: Arc::clone(&table) }).unwrap();
            scope.spawn(move || work(group))
        };
        (0..size).map(start).collect::<Vec<_>>().into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}
