//! Handing out the slices of one core, to own benches and to searches alike.

use std::time::{Duration, Instant};

use super::sample::Failed;

/// An engine's work, which is paused except in its turns.
pub trait Sliced {
    fn is_over(&self) -> bool;

    /// Whether it will give its true speed only if its turns come at one pace from start to end.
    /// That is so where its figures cover some parts of the work, and we cannot tell which.
    fn needs_even_pace(&self) -> bool;

    fn resume(&mut self);

    fn pause(&mut self);

    /// Waits until `end`, or until it has no more use for this turn.
    async fn take_turn(&mut self, end: Instant) -> Result<(), Failed>;
}

/// Gives each a `slice` in turn, until all are over.
pub async fn run(all: &mut [impl Sliced], slice: Duration) -> Result<(), Failed> {
    let (count, keeps_pace) = (all.len(), all.iter().any(Sliced::needs_even_pace));
    for turn in (0..count).cycle() {
        if all.iter().all(Sliced::is_over) {
            break;
        }
        // In this order the core is never idle, and so does not slow down or go to another guest.
        all[turn].resume();
        if count > 1 {
            all[(turn + count - 1) % count].pause();
        }
        let end = Instant::now() + slice;
        all[turn].take_turn(end).await?;
        if keeps_pace && Instant::now() < end {
            tokio::time::sleep_until(end.into()).await;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Work of so many turns, which takes no time.
    struct Turns<'a> {
        name: char,
        left: u32,
        log: &'a std::cell::RefCell<String>,
    }

    impl Sliced for Turns<'_> {
        fn is_over(&self) -> bool {
            self.left == 0
        }

        fn needs_even_pace(&self) -> bool {
            false
        }

        fn resume(&mut self) {
            self.log.borrow_mut().push(self.name.to_ascii_uppercase());
        }

        fn pause(&mut self) {
            self.log.borrow_mut().push(self.name);
        }

        async fn take_turn(&mut self, _end: Instant) -> Result<(), Failed> {
            self.left = self.left.saturating_sub(1);
            Ok(())
        }
    }

    #[tokio::test]
    async fn each_is_resumed_before_the_last_is_paused_and_no_unused_turn_is_waited_out() {
        let log = std::cell::RefCell::default();
        let mut all = [('a', 1), ('b', 2)].map(|(name, left)| Turns { name, left, log: &log });
        assert!(run(&mut all, Duration::from_secs(86_400)).await.is_ok());
        assert_eq!(*log.borrow(), "AbBaAbBa");
    }
}
