//! Running compiled code: filling in a frame, the call itself, and what a stop means.

mod code;
mod fault;
mod objects;
mod rescue;
mod services;
mod turns;

use std::cell::RefCell;
use std::ops::Range;

use cranecl_ir::{HostCall, HostCallData, Launch, Object, Stop};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;

use crate::assemble::Assembly;
use crate::frame::{Header, Layout, Owner, Word, local_spare, status};
use crate::tables::Tables;
use crate::{Error, Explanation, Symbol, Variant};
pub(crate) use code::Code;
pub use turns::Workspace;

/// The alignment of a `local` argument: that of the largest vector type.
const LOCAL_ALIGN: usize = 128;

/// What every compiled function and every service is. On x86-64 that is System V's convention on
/// every system.
#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(frame: *mut u8, u64, u64) -> u64;
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(frame: *mut u8, u64, u64) -> u64;

/// Machine code for one variant of one kernel. Dropping it frees the code.
pub struct Compiled {
    code: Code,
    layout: Layout,
    tables: Tables,
    words: Vec<(Word, u32)>,
    host_calls: PrimaryMap<HostCall, HostCallData>,
    stack_size: usize,
    explanation: Explanation,
    variant: Variant,
    /// See [`Header::trampoline`]; 0 if the code does not call it.
    trampoline: usize,
    symbols: Vec<Symbol>,
}

/// One run, as the services and fault reports see it.
struct Call<'a> {
    compiled: &'a Compiled,
    launch: &'a Launch<'a>,
    frame: *mut u8,
    workspace: RefCell<&'a mut Workspace>,
    /// The sites that the guard has heard of, each with whether its mistake was tolerated.
    noted: RefCell<FxHashSet<(usize, bool)>>,
}

impl Compiled {
    /// The alignment of the scratch memory that [`Self::run`] takes.
    pub const SCRATCH_ALIGN: usize = 4096;

    pub(crate) fn new(
        isa: &OwnedTargetIsa,
        functions: &[Assembly],
        (layout, tables): (Layout, Tables),
        host_calls: PrimaryMap<HostCall, HostCallData>,
        explanation: Explanation,
        variant: Variant,
        trampoline: usize,
    ) -> Result<Self, Error> {
        let code = Code::new(isa, functions)?;
        let symbol = |(function, &address): (&Assembly, _)| {
            let (size, lines) = function.lines.clone()?;
            Some(Symbol {
                name: function.name.clone(),
                address,
                code: function.bytes[..size].into(),
                lines,
            })
        };
        Ok(Self {
            symbols: functions.iter().zip(&code.addresses).filter_map(symbol).collect(),
            code,
            words: layout.words.iter().map(|(&word, &offset)| (word, offset)).collect(),
            layout,
            tables,
            host_calls,
            stack_size: functions.iter().map(|function| function.stack_size).sum(),
            explanation,
            variant,
            trampoline,
        })
    }

    /// What the code was compiled for.
    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// What was done to the kernel, and why.
    pub fn explanation(&self) -> &Explanation {
        &self.explanation
    }

    /// The function that runs work-groups, then its helpers. Empty unless the lines were kept.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The most stack that the code itself uses. Calls to the host come on top.
    pub fn stack_size(&self) -> usize {
        self.stack_size
    }

    /// The bytes that each thread needs for local and private memory. Saturates on overflow.
    /// `objects` are those of the launch, and a `local` argument that it lacks is taken as empty.
    pub fn scratch_size(&self, local_size: [u64; 3], objects: &[Object]) -> usize {
        // An object may ask for more alignment than the scratch memory has.
        let slack = (self.layout.align as usize).saturating_sub(Self::SCRATCH_ALIGN);
        let start = self.contexts_for(local_size).end;
        let last = self.local_arguments_from(start, objects).last();
        let end = last.map_or(start, |(_, place)| place.end.saturating_add(self.spare()));
        self.below().saturating_add(end).saturating_add(slack)
    }

    /// What [`Self::run`] takes. It allocates nothing more for groups of up to `items`.
    pub fn workspace(&self, items: usize) -> Workspace {
        Workspace::new(&self.tables, items)
    }

    /// Runs some work-groups, numbered with the first dimension changing fastest.
    ///
    /// # Safety
    /// The variant's facts hold for `launch`, and its addresses and sizes describe live memory.
    /// `scratch` is this thread's alone, aligned and large enough; for a checked variant it holds
    /// nothing that the kernel must not see. If the variant is unchecked, the kernel is correct.
    pub unsafe fn run(
        &self,
        launch: &Launch<'_>,
        scratch: *mut u8,
        workspace: &mut Workspace,
        groups: Range<u64>,
    ) -> Result<(), Stop> {
        if groups.is_empty() {
            return Ok(());
        }
        let frame =
            scratch.wrapping_add(scratch.align_offset(self.layout.align as usize) + self.below());
        let workspace = RefCell::new(workspace);
        let call = Call { compiled: self, launch, frame, workspace, noted: RefCell::default() };
        let image = &self.layout.image;
        // SAFETY: `scratch_size` counts the header and the image above the frame pointer, and each
        // word lies in the image. The first address is that of a function compiled as an `Entry`,
        // whose accesses the caller answers for.
        let outcome = unsafe {
            frame.cast::<Header>().write(call.header(groups));
            frame.add(size_of::<Header>()).copy_from_nonoverlapping(image.as_ptr(), image.len());
            for &(word, offset) in &self.words {
                let (place, (first, second)) =
                    (frame.add(offset as usize).cast::<u64>(), call.word(word));
                place.write(first);
                if let Some(second) = second {
                    place.add(1).write(second);
                }
            }
            std::mem::transmute::<usize, Entry>(self.code.addresses[0])(frame, 0, 0)
        };
        if outcome as i64 == status::DONE {
            return Ok(());
        }
        let (site, is_fault) = status::decode(outcome);
        let site = &self.tables.sites[site];
        Err(if is_fault {
            Stop::Fault(call.first_fault(site))
        } else {
            Stop::Interrupted(call.places(site).0)
        })
    }

    /// The bytes at either end of the `local` arguments.
    fn spare(&self) -> usize {
        local_spare(self.variant.safety) as usize
    }

    fn below(&self) -> usize {
        align_up(self.layout.below as usize, self.layout.align)
    }

    /// The offsets from the frame pointer of the packets' contexts.
    fn contexts(&self, launch: &Launch<'_>) -> Range<usize> {
        self.contexts_for(launch.geometry.local_size)
    }

    fn contexts_for(&self, [row, rows, planes]: [u64; 3]) -> Range<usize> {
        let start = align_up(self.layout.above(), self.layout.align);
        if self.layout.context_size == 0 {
            return start..start;
        }
        let packets = row
            .div_ceil(self.layout.context_lanes.max(1))
            .saturating_mul(rows)
            .saturating_mul(planes);
        start..start.saturating_add(packets.saturating_mul(self.layout.context_size) as usize)
    }

    /// The parameter and the offsets from the frame pointer of each `local` argument.
    fn local_arguments(&self, launch: &Launch<'_>) -> impl Iterator<Item = (u32, Range<usize>)> {
        self.local_arguments_from(self.contexts(launch).end, launch.objects)
    }

    fn local_arguments_from(
        &self,
        contexts_end: usize,
        objects: &[Object],
    ) -> impl Iterator<Item = (u32, Range<usize>)> {
        let place = |end: &mut usize, &param: &u32| {
            let start = end.saturating_add(LOCAL_ALIGN) & !(LOCAL_ALIGN - 1);
            *end =
                start.saturating_add(objects.get(param as usize).map_or(0, |it| it.size as usize));
            Some((param, start..*end))
        };
        self.layout.local_arguments.iter().scan(contexts_end.saturating_add(self.spare()), place)
    }
}

/// Rounds up to a power of two, with no division: every launch passes here.
fn align_up(size: usize, align: u64) -> usize {
    (size + align as usize - 1) & !(align as usize - 1)
}

impl Call<'_> {
    fn header(&self, groups: Range<u64>) -> Header {
        let geometry = &self.launch.geometry;
        // Division is a large part of a small launch.
        let count = |axis: usize| match (geometry.global_size[axis], geometry.local_size[axis]) {
            (global, local) if global == local => 1,
            (global, local) => global / local,
        };
        let counts = [count(0), count(1), count(2)];
        let group_id = match groups.start {
            0 => [0; 3],
            first => {
                [first % counts[0], first / counts[0] % counts[1], first / counts[0] / counts[1]]
            }
        };
        Header {
            call: std::ptr::from_ref(self) as u64,
            stop: self.launch.stop.as_ptr() as u64,
            contexts: self.address(self.compiled.contexts(self.launch).start as i64),
            dimensions: geometry.dimensions.into(),
            global_offset: geometry.global_offset,
            global_size: geometry.global_size,
            local_size: geometry.local_size,
            group_counts: counts,
            space_bounds: self.space_bounds(),
            trampoline: self.compiled.trampoline as u64,
            rescue: services::RESCUE as usize as u64,
            groups: groups.end - groups.start,
            group_id,
            ..Header::default()
        }
    }

    /// `local` variables are allocated first, so private memory lies below all of them. Each range
    /// takes in the address just past its last object.
    fn space_bounds(&self) -> [u64; 5] {
        let compiled = self.compiled;
        let locals = compiled.layout.locals.values().min().copied().unwrap_or(0);
        let private_end = compiled.contexts(self.launch).end + 1;
        let last_local = compiled.local_arguments(self.launch).last();
        let end = last_local.map_or(private_end, |(_, place)| place.end + 1);
        let at = |offset: usize| self.address(offset as i64);
        [at(compiled.below().wrapping_neg()), self.address(locals), at(0), at(private_end), at(end)]
    }

    fn word(&self, word: Word) -> (u64, Option<u64>) {
        let bits = match word {
            Word::Argument(param) => self.argument(param),
            Word::Global(global) => self.start(Owner::Global(global)),
            Word::Function(number) => self.compiled.code.addresses[number] as u64,
            Word::Service(service) => services::entry(service) as usize as u64,
            Word::Record(owner) => {
                let (size, is_writable) = self.extent(owner);
                return (size, Some(if is_writable { size } else { 0 }));
            }
        };
        (bits, None)
    }

    #[inline]
    fn argument(&self, param: u32) -> u64 {
        let find = || self.compiled.local_arguments(self.launch).find(|(local, _)| *local == param);
        let local = self.compiled.layout.local_arguments.contains(&param).then(find).flatten();
        local.map_or_else(
            || self.launch.arguments[param as usize],
            |(_, place)| self.address(place.start as i64),
        )
    }

    fn address(&self, offset: i64) -> u64 {
        (self.frame as u64).wrapping_add_signed(offset)
    }

    /// Reads what compiled code left in the frame.
    fn read<T: Copy + Into<u64>>(&self, offset: i64) -> u64 {
        // SAFETY: every caller passes an offset from the layout, and the frame outlives the call.
        unsafe { self.frame.offset(offset as isize).cast::<T>().read_unaligned().into() }
    }
}
