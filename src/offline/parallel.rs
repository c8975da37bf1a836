//! Work on several cores, with its results taken in order.

use std::{
    collections::VecDeque,
    convert::Infallible,
    panic::{self, AssertUnwindSafe},
    thread,
};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// One thread takes all results, and cannot keep up with more than this.
const MAX_THREADS: usize = 4;
/// Fewer items than this are done before a thread has started.
const MIN_ITEMS_PER_THREAD: usize = 8;
/// How far the work may run ahead. It bounds the memory that results hold.
const MAX_AHEAD: usize = 32;
/// That of a main thread, so that no input is too deep for only some of the threads.
const STACK_BYTES: usize = 8 << 20;

struct Queue<I, T> {
    items: I,
    /// Of the items that have been begun and not taken. Unset while one is worked on.
    results: VecDeque<Option<thread::Result<T>>>,
    taken: usize,
    is_closed: bool,
}

struct Shared<I, T> {
    queue: Mutex<Queue<I, T>>,
    changed: Condvar,
}

/// Calls `work` for each item on any thread, and `take` for each result on this one, in the order of the items.
pub fn for_each<I, T: Send>(items: I, work: impl Fn(I::Item) -> T + Sync, mut take: impl FnMut(T))
where
    I: ExactSizeIterator + Send,
{
    let Ok(()) = try_for_each(items, work, |result| {
        take(result);
        Ok::<_, Infallible>(())
    });
}

/// As [`for_each`], until `take` fails.
pub fn try_for_each<I, T: Send, E>(
    items: I,
    work: impl Fn(I::Item) -> T + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E>
where
    I: ExactSizeIterator + Send,
{
    let count = items.len();
    if count < 2 * MIN_ITEMS_PER_THREAD {
        return items.map(work).try_for_each(take);
    }
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let queue = Mutex::new(Queue { items, results: VecDeque::new(), taken: 0, is_closed: false });
    let shared = Shared { queue, changed: Condvar::new() };
    thread::scope(|scope| {
        let _closing = Closing(&shared);
        for _ in 1..threads.min(MAX_THREADS).min(count / MIN_ITEMS_PER_THREAD) {
            // This thread works too, so one that cannot be started only costs time.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                let mut queue = shared.queue.lock();
                while !queue.is_closed {
                    shared.work_or_wait(&mut queue, &work);
                }
            });
        }
        (0..count).try_for_each(|_| take(shared.next_result(&work)))
    })
}

impl<I: Iterator, T> Shared<I, T> {
    fn work_or_wait(&self, queue: &mut MutexGuard<Queue<I, T>>, work: impl Fn(I::Item) -> T) {
        let item = if queue.results.len() < MAX_AHEAD { queue.items.next() } else { None };
        let Some(item) = item else { return self.changed.wait(queue) };
        let position = queue.taken + queue.results.len();
        queue.results.push_back(None);
        // A panic is passed on as a result, which would otherwise be waited for without end.
        let result = MutexGuard::unlocked(queue, || panic::catch_unwind(AssertUnwindSafe(|| work(item))));
        let slot = position - queue.taken;
        queue.results[slot] = Some(result);
        self.changed.notify_all();
    }

    fn next_result(&self, work: &impl Fn(I::Item) -> T) -> T {
        let mut queue = self.queue.lock();
        loop {
            if let Some(result) = queue.results.pop_front_if(|result| result.is_some()).flatten() {
                queue.taken += 1;
                self.changed.notify_all();
                return result.unwrap_or_else(|panic| panic::resume_unwind(panic));
            }
            self.work_or_wait(&mut queue, work);
        }
    }
}

/// Ends the other threads, also after an error or a panic.
struct Closing<'a, I, T>(&'a Shared<I, T>);

impl<I, T> Drop for Closing<'_, I, T> {
    fn drop(&mut self) {
        self.0.queue.lock().is_closed = true;
        self.0.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn results_come_in_the_order_of_the_items() {
        for count in [0, 1, 5000] {
            let mut taken = Vec::new();
            for_each(0..count, |item| item * 2, |result| taken.push(result));
            assert_eq!(taken, (0..count).map(|item| item * 2).collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_error_ends_the_work() {
        let begun = AtomicUsize::new(0);
        let work = |item| (begun.fetch_add(1, Relaxed), item).1;
        assert_eq!(try_for_each(0..5000, work, |item| if item == 100 { Err(item) } else { Ok(()) }), Err(100));
        assert!(begun.into_inner() <= 101 + MAX_AHEAD);
    }

    #[test]
    #[should_panic(expected = "item 100")]
    fn a_panic_reaches_the_caller() {
        for_each(0..5000, |item| assert!(item < 100, "item {item}"), |()| {});
    }
}
