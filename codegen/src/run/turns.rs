//! Tells a kernel that runs in turns which work-item goes on, and where. See `prepare::pauses`.

use cranecl_ir::turns::{Pause, Place, Turn, Turns};

use super::Call;
use crate::frame::{Header, status};
use crate::prepare::regions::FINISHED;
use crate::tables::Tables;

/// What a thread keeps about the work-group that is running, outside its scratch memory.
pub struct Workspace {
    turns: Turns<Place>,
    /// The region at which each work-item goes on.
    regions: Vec<u32>,
    running: usize,
    /// The check of the barrier that each work-item reached last.
    barriers: Vec<usize>,
}

impl Workspace {
    /// Makes room for groups of `items`, if the kernel runs in turns.
    pub(super) fn new(tables: &Tables, items: usize) -> Self {
        let items = if tables.pauses.is_empty() { 0 } else { items };
        let (regions, barriers) = (Vec::with_capacity(items), Vec::with_capacity(items));
        let mut turns = Turns::new(tables.sub_group_size);
        turns.reserve(items);
        Self { turns, regions, running: 0, barriers }
    }

    /// Takes what the last turn's region returned, or a negative number at the start of a group.
    /// Gives the region to run, or the complement of the group's status when it is over.
    pub(super) fn advance(&mut self, call: &Call<'_>, last: i64) -> i64 {
        // SAFETY: the header is this thread's, and each borrow ends before anything else reads it.
        let header = || unsafe { &mut *call.frame.cast::<Header>() };
        let (tables, size) = (&call.compiled.tables, call.launch.geometry.local_size);
        if last < 0 {
            let count = size.iter().product::<u64>() as usize;
            self.turns.start(count);
            self.regions.clear();
            self.regions.resize(count, 0);
            self.barriers.resize(count, 0);
        } else {
            self.regions[self.running] = last as u32;
            let pause = self.reason(tables, header(), last as usize);
            self.turns.pause(pause);
        }
        loop {
            let (item, result) = match self.turns.advance() {
                Turn::Finished => return !status::DONE,
                Turn::Diverged(item) => (item, None),
                Turn::Run(item, result) => (item, Some(result)),
            };
            let (site, header) = (self.barriers[item], header());
            (self.running, header.local_id) = (item, local_id(item as u64, size));
            if let Some(result) = result {
                header.exchange[0] = result;
                return self.regions[item].into();
            } else if call.compiled.variant.safety.stops_at_faults() {
                return !status::fault(site as u32);
            }
            call.note(site, true, || call.first_fault(&tables.sites[site]));
        }
    }

    fn reason(&mut self, tables: &Tables, header: &mut Header, region: usize) -> Pause<Place> {
        let number = std::mem::take(&mut header.pause) as usize;
        match number.checked_sub(1).map(|index| &tables.pauses[index]) {
            Some(&Pause::Collective(place, op, ty, _)) => {
                Pause::Collective(place, op, ty, header.exchange)
            }
            Some(&Pause::Barrier(place)) => {
                self.barriers[self.running] = place.0;
                Pause::Barrier(place)
            }
            _ if region == FINISHED => Pause::Finished,
            _ => Pause::Yielded,
        }
    }
}

/// The local id of the work-item with a `linear` one.
pub(super) fn local_id(linear: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    if linear < width {
        return [linear, 0, 0];
    }
    let row = linear / width;
    [linear % width, row % height, row / height]
}
