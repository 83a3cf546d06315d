//! Serves the host calls that the builtins of device-side enqueue become. No word is trusted.

use cranecl_ir::Request;

use super::commands::{Handle, Job, NONE, Refusal};
use super::{Family, arguments};
use crate::launch::grouping;
use crate::{ArgumentProblem, Error, Kernel, NdRange, limits};

/// The handle for which no list or event is found.
const INVALID: Handle = u64::MAX;
/// The words of an `ndrange_t`: its dimensions, offset, global size and local size.
const RANGE_WORDS: usize = 10;

/// A running kernel, as the parent of what it enqueues.
#[derive(Clone, Copy)]
pub(in crate::launch) struct Parent<'a> {
    pub(super) family: &'a Family<'a>,
    pub(super) event: Handle,
}

impl Parent<'_> {
    /// `block` names a block's kernel. `None` if the words do not fit the request.
    pub(in crate::launch) fn call(
        &self,
        request: Request,
        block: &[u8],
        words: &[u64],
    ) -> Option<u64> {
        let family = self.family;
        let block = || family.root.program().hidden_kernel(block);
        Some(match (request, words) {
            (Request::DefaultQueue, []) => family.settings.default_queue.0,
            (Request::Enqueue, &[queue, _flags, list, wants_event, ref rest @ ..]) => {
                let (range, words) = rest.split_first_chunk()?;
                self.enqueue(queue, list, wants_event, job(block()?, range, words).map(Some))
            }
            (Request::Marker, &[queue, list, wants_event]) => {
                let job = if list == NONE { Err(Refusal::WaitList) } else { Ok(None) };
                self.enqueue(queue, list, wants_event, job)
            }
            (Request::WaitFor, &[list, event]) => {
                family.update(|commands| commands.extend_list(list, event)).unwrap_or(INVALID)
            }
            (Request::CreateUserEvent, []) => {
                family.update(|commands| commands.create_user_event()).unwrap_or(INVALID)
            }
            (Request::IsValidEvent, &[event]) => family.update(|it| it.is_valid(event)).into(),
            (Request::WorkGroupSize, []) => block()?.largest_group(),
            (Request::PreferredMultiple, []) => limits::WORK_GROUP_MULTIPLE,
            (Request::MaxSubGroupSize, _) => block()?.sub_group_size(),
            (Request::MostSubGroups, []) => block()?.sub_group_count(block()?.largest_group()),
            (Request::LocalSizeForSubGroups, &[count]) => {
                let size = count.saturating_mul(block()?.sub_group_size());
                if size <= block()?.largest_group() { size } else { 0 }
            }
            (Request::SubGroupCount, _) => {
                let (block, range) = (block()?, range(words.try_into().ok()?));
                let Ok(range) = block.accept_range(&range) else { return Some(0) };
                block.sub_group_count(grouping::as_given(&range).local_size.iter().product())
            }
            _ => self.call_without_result(request, words).map(|()| 0)?,
        })
    }

    fn call_without_result(&self, request: Request, words: &[u64]) -> Option<()> {
        let family = self.family;
        match (request, words) {
            (Request::RetainEvent, &[event]) => family.update(|it| it.add_references(event, 1)),
            (Request::ReleaseEvent, &[event]) => family.update(|it| it.add_references(event, -1)),
            (Request::SetUserEventStatus, &[event, status]) => {
                if status as i64 <= 0 {
                    family.update(|commands| commands.end_user_event(event, status != 0));
                }
            }
            (Request::CaptureProfile, &[event, _name, address]) => {
                family.capture_profile(event, address)
            }
            _ => return None,
        }
        Some(())
    }

    /// Gives the command's event, or a negative code.
    fn enqueue(
        &self,
        queue: u64,
        list: Handle,
        wants_event: u64,
        job: Result<Option<Job>, Refusal>,
    ) -> u64 {
        let outcome = self.family.update(|commands| {
            let waits = commands.take_list(list);
            if queue == 0 || !self.family.queues.contains(&queue) {
                return Err(Refusal::Queue);
            }
            commands.push(self.event, job?, &waits?, wants_event != 0)
        });
        outcome.unwrap_or_else(|refusal| refusal as i64 as u64)
    }
}

fn job(kernel: Kernel, extent: &[u64; RANGE_WORDS], words: &[u64]) -> Result<Job, Refusal> {
    let words = words.iter().map(|word| word.to_ne_bytes()).collect();
    let job = Job { kernel, range: range(extent), words };
    job.kernel.check(&job.range, &arguments(&job)).map_err(|error| match error {
        Error::Range(..) => Refusal::Range,
        Error::Argument(ArgumentProblem::Size, _) => Refusal::ArgumentSize,
        _ => Refusal::Resources,
    })?;
    Ok(job)
}

fn range(words: &[u64; RANGE_WORDS]) -> NdRange {
    let [offset, global, local] = [1, 4, 7].map(|at| [words[at], words[at + 1], words[at + 2]]);
    let dimensions = words[0].try_into().unwrap_or(0);
    NdRange { dimensions, offset, global, local: (local != [0; 3]).then_some(local) }
}
