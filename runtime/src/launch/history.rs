//! How a kernel's sizes and arguments have changed from launch to launch.

use std::time::Duration;

use super::code::Request;
use crate::argument::{Role, Words};

/// How long a value that has changed once must stay before it is trusted again.
const SETTLING: Duration = Duration::from_millis(10);

/// Something about a launch that a variant can know.
#[derive(Clone, Copy)]
pub(super) enum Fact {
    /// The local size, the global size or the offset.
    Geometry(usize),
    /// The value of an integer parameter, or the size behind a pointer and the offset into it.
    Word(usize),
}

#[derive(Default)]
pub(super) struct History {
    /// The kernel's run time so far.
    pub(super) clock: Duration,
    /// The three sizes of the geometry, then the words.
    facts: Vec<Seen>,
}

struct Seen {
    value: [u64; 3],
    changes: u32,
    /// The clock when it took that value.
    since: Duration,
}

impl History {
    /// Says whether anything differs from the last launch.
    pub(super) fn observe(&mut self, request: &Request<'_>) -> bool {
        let Words { bits, objects, roles, .. } = request.words;
        let words = roles.iter().enumerate().map(|(index, role)| match role {
            Role::Integer => [bits[index], 0, 0],
            _ => [objects[index].size, request.words.offset(index), 0],
        });
        let geometry = request.plans.along_x().geometry();
        let values = geometry.into_iter().map(Option::unwrap_or_default).chain(words);
        let (since, mut has_changed) = (self.clock, false);
        for (index, value) in values.enumerate() {
            match self.facts.get_mut(index) {
                None => self.facts.push(Seen { value, changes: 0, since }),
                Some(seen) if seen.value != value => {
                    *seen = Seen { value, changes: seen.changes.saturating_add(1), since };
                    has_changed = true;
                }
                Some(_) => {}
            }
        }
        has_changed
    }

    /// Whether a fact is likely to stay. Each change makes it wait four times as long to be trusted.
    pub(super) fn is_steady(&self, fact: Fact) -> bool {
        let seen = &self.facts[match fact {
            Fact::Geometry(index) => index,
            Fact::Word(index) => 3 + index,
        }];
        seen.changes.checked_sub(1).is_none_or(|earlier| {
            self.clock - seen.since >= SETTLING.saturating_mul(4_u32.saturating_pow(earlier))
        })
    }
}
