//! The commands of a queue that have not started, and which of them is ready.
//!
//! In an out-of-order queue, later commands may *overtake* one that is blocked. It is then set aside
//! until the event that blocks it ends. So each command is looked at about once for each event that
//! it waits for, however many overtake it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::event::Event;
use crate::object::Ref;
use crate::schedule::{Schedule, Work};

pub(crate) struct Command {
    pub(crate) event: Ref<Event>,
    pub(crate) wait_list: Vec<Ref<Event>>,
    /// How many at the start of the wait list are known to have ended.
    pub(crate) ended: usize,
    /// Whether it waits for all earlier commands.
    pub(crate) follows_all: bool,
    /// Whether all later commands wait for it.
    pub(crate) precedes_all: bool,
    pub(crate) work: Option<Work>,
}

#[derive(Default)]
pub(crate) struct Pending {
    /// The commands that none has overtaken, in order.
    line: VecDeque<Command>,
    /// The blocked commands that were set aside, by number. All are older than those in the line.
    overtaken: BTreeMap<u64, Command>,
    /// The overtaken ones that may be ready.
    to_recheck: BTreeSet<u64>,
    count: u64,
}

impl Pending {
    pub(crate) fn push(&mut self, command: Command) {
        self.count += 1;
        command.event.number.store(self.count, Ordering::Relaxed);
        self.line.push_back(command);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.line.is_empty() && self.overtaken.is_empty()
    }

    /// The event that an overtaken command waited for has ended.
    pub(crate) fn recheck(&mut self, number: u64) {
        self.to_recheck.insert(number);
    }

    /// Some events whose end means the end of all these commands, oldest first, and whether it
    /// means that of the running one too.
    pub(crate) fn frontier(&self) -> (Vec<Ref<Event>>, bool) {
        let start = self.line.iter().rposition(|command| command.follows_all);
        let commands = self
            .overtaken
            .values()
            .filter(|_| start.is_none())
            .chain(self.line.range(start.unwrap_or(0)..));
        (commands.map(|command| command.event.clone()).collect(), start.is_some())
    }

    /// Takes a ready command whose number is at most `last`. `schedule` is the owner.
    pub(crate) fn take_ready(&mut self, last: u64, schedule: &Arc<Schedule>) -> Option<Command> {
        while let Some(&number) = self.to_recheck.first().filter(|&&number| number <= last) {
            self.to_recheck.pop_first();
            if self
                .overtaken
                .get_mut(&number)
                .is_some_and(|it| !it.subscribe(schedule) && !it.follows_all)
            {
                return self.overtaken.remove(&number);
            }
        }
        if let Some(mut oldest) = self.overtaken.first_entry()
            && *oldest.key() <= last
            && oldest.get().follows_all
            && oldest.get_mut().blocker().is_none()
        {
            return Some(oldest.remove());
        }
        while let Some(command) = self.line.front_mut().filter(|it| it.number() <= last) {
            let must_follow = command.follows_all && !self.overtaken.is_empty();
            if command.precedes_all {
                return (!must_follow && command.blocker().is_none())
                    .then(|| self.line.pop_front())?;
            } else if !command.subscribe(schedule) && !must_follow {
                return self.line.pop_front();
            }
            self.overtaken.extend(self.line.pop_front().map(|command| (command.number(), command)));
        }
        None
    }
}

impl Command {
    fn number(&self) -> u64 {
        self.event.number.load(Ordering::Relaxed)
    }

    /// An event that it still waits for.
    fn blocker(&mut self) -> Option<&Event> {
        self.ended +=
            self.wait_list[self.ended..].iter().take_while(|event| event.has_ended()).count();
        self.wait_list.get(self.ended).map(|event| &***event)
    }

    /// Asks to be checked again when an event that it waits for ends. Says whether there is one.
    fn subscribe(&mut self, schedule: &Arc<Schedule>) -> bool {
        let number = self.number();
        while let Some(event) = self.blocker() {
            if event.add_overtaken(schedule, number) {
                return true;
            }
        }
        false
    }
}
