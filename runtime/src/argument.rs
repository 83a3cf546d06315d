//! Kernel arguments: testing them against the parameters, and turning them into IR words.

use cranecl_codegen::Facts;
use cranecl_ir::{Element, ImageAccess, KernelParam, Object, ParamKind, Space};
use smallvec::SmallVec;

use crate::fault::{counted, subject};
use crate::{Error, ImageLayout, NdRange};

/// The value of one kernel parameter.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A scalar, vector or struct as a C host lays it out: three components take the room of four.
    Bytes(&'a [u8]),
    /// Memory for a `global` or `constant` pointer.
    Buffer(Buffer),
    /// A pointer this many bytes into such memory, all of which the kernel may use.
    Within(Buffer, usize),
    /// The bytes to set aside for a `local` pointer.
    Local(u64),
    /// An image, and the memory that holds its pixels.
    Image(ImageLayout, Buffer),
    /// A sampler's `CLK_` flags: see [`Sampler::bits`](crate::Sampler::bits).
    Sampler(u32),
    /// The memory of a [`Pipe`](crate::Pipe), and the size of its packets.
    Pipe(Buffer, u32),
    /// A queue for the kernel to enqueue on.
    Queue(DeviceQueue),
}

/// Names a queue on the device. A launch may use its default queue and those in its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceQueue(pub u64);

impl DeviceQueue {
    /// `CLK_NULL_QUEUE`, on which nothing can be enqueued.
    pub const NULL: Self = Self(0);
}

impl Default for DeviceQueue {
    fn default() -> Self {
        Self(1)
    }
}

/// A stretch of the caller's memory.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// The first byte.
    pub address: *mut u8,
    /// The size in bytes.
    pub size: usize,
    /// Whether a checked launch lets the kernel write it.
    pub writable: bool,
}

impl Buffer {
    /// A null pointer.
    pub const NULL: Self = Self { address: std::ptr::null_mut(), size: 0, writable: false };

    /// Memory that the kernel may only read.
    pub fn shared(bytes: &[u8]) -> Self {
        Self { address: bytes.as_ptr().cast_mut(), size: bytes.len(), writable: false }
    }

    /// Memory that the kernel may write.
    pub fn exclusive(bytes: &mut [u8]) -> Self {
        Self { address: bytes.as_mut_ptr(), size: bytes.len(), writable: true }
    }
}

/// What is wrong with a launch's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentProblem {
    /// There are too many or too few.
    Count,
    /// One is of the wrong kind, such as a buffer for a scalar.
    Kind,
    /// One has the wrong number of bytes.
    Size,
    /// One is read-only, and the kernel declares that it writes it.
    Access,
}

impl Argument<'_> {
    /// The length of the [`Self::Bytes`] that `param` takes, if it takes a value.
    pub fn value_size(param: &KernelParam) -> Option<u64> {
        match param.kind {
            ParamKind::Value { element, components } => {
                Some(u64::from(components).next_power_of_two() * u64::from(element.cell().bytes()))
            }
            ParamKind::Aggregate { size } => Some(size),
            _ => None,
        }
    }

    /// Tests that this fits `param`, as each launch does.
    pub fn check(&self, param: &KernelParam) -> Result<(), Error> {
        let refuse = |problem, reason: String| {
            let KernelParam { name, type_name, .. } = param;
            Err(Error::Argument(problem, format!("parameter `{name}` ({type_name}) {reason}")))
        };
        if let (Some(expected), Self::Bytes(bytes)) = (Self::value_size(param), self) {
            return match bytes.len() as u64 {
                given if given == expected => Ok(()),
                given => {
                    refuse(ArgumentProblem::Size, format!("takes {expected} bytes, not {given}"))
                }
            };
        }
        match (param.kind, *self) {
            (ParamKind::Pointer { space: Space::Local, .. }, Self::Local(0)) => {
                refuse(ArgumentProblem::Size, "needs at least one byte of local memory".into())
            }
            (ParamKind::Pointer { space: Space::Local, .. }, Self::Local(_)) => Ok(()),
            (ParamKind::Pointer { space, .. }, Self::Buffer(_) | Self::Within(..))
                if space != Space::Local =>
            {
                Ok(())
            }
            (ParamKind::Image(shape, access), Self::Image(layout, pixels))
                if layout.is_of_type(shape) =>
            {
                if pixels.size < layout.size() {
                    let (needed, given) = (layout.size(), pixels.size);
                    refuse(ArgumentProblem::Size, format!("needs {needed} bytes, not {given}"))
                } else if access != ImageAccess::ReadOnly && !pixels.writable {
                    refuse(ArgumentProblem::Access, "takes an image that may be written".into())
                } else {
                    Ok(())
                }
            }
            (ParamKind::Pipe { packet_bytes, .. }, Self::Pipe(_, given))
                if given < packet_bytes =>
            {
                let reason = format!("takes packets of {packet_bytes} bytes, not {given}");
                refuse(ArgumentProblem::Size, reason)
            }
            (ParamKind::Sampler, Self::Sampler(_))
            | (ParamKind::Pipe { .. }, Self::Pipe(..))
            | (ParamKind::Queue, Self::Queue(_)) => Ok(()),
            (kind, _) => refuse(
                ArgumentProblem::Kind,
                format!("takes {}, not {}", wanted(kind), self.noun()),
            ),
        }
    }

    fn noun(&self) -> &'static str {
        match self {
            Self::Bytes(_) => "a value",
            Self::Buffer(_) | Self::Within(..) => "a buffer",
            Self::Local(_) => "local memory",
            Self::Image(layout, _) => crate::image::noun(layout.shape()),
            Self::Sampler(_) => "a sampler",
            Self::Pipe(..) => "a pipe",
            Self::Queue(_) => "a queue",
        }
    }
}

fn wanted(kind: ParamKind) -> &'static str {
    match kind {
        ParamKind::Value { .. } | ParamKind::Aggregate { .. } => "a value",
        ParamKind::Pointer { space: Space::Local, .. } => "local memory",
        ParamKind::Pointer { .. } => "a buffer",
        ParamKind::Image(shape, _) => crate::image::noun(shape),
        ParamKind::Sampler => "a sampler",
        ParamKind::Pipe { .. } => "a pipe",
        ParamKind::Queue => "a queue",
    }
}

/// What an IR parameter carries, which decides whether a variant may fix it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// An address in the caller's memory.
    Memory,
    /// A `local` pointer.
    Local,
    /// An integer: often a size, a stride or a mode.
    Integer,
    /// A floating-point number, which is rarely worth knowing.
    Float,
    /// An image format or a sampler. Code that does not know it is many times larger and slower.
    Format,
}

/// The arguments of a launch, one entry for each parameter of the kernel's IR function.
#[derive(Default)]
pub(crate) struct Words {
    pub(crate) bits: SmallVec<[u64; 24]>,
    pub(crate) objects: SmallVec<[Object; 24]>,
    pub(crate) roles: SmallVec<[Role; 24]>,
    /// How far into its object each pointer leads. Empty if that is zero for all.
    pub(crate) offsets: Vec<u64>,
    /// See [`Launch::indirect`](cranecl_ir::Launch::indirect).
    pub(crate) indirect: Vec<(u64, Object)>,
}

impl Words {
    pub(crate) fn new(
        kernel: &cranecl_ir::Kernel,
        arguments: &[Argument<'_>],
    ) -> Result<Self, Error> {
        check_count(&kernel.name, &kernel.params, arguments.len())?;
        let mut words = Self::default();
        for (param, argument) in kernel.params.iter().zip(arguments) {
            argument.check(param)?;
            words.push_argument(param.kind, argument);
            if let Argument::Within(_, offset @ 1..) = *argument {
                words.offsets.resize(words.bits.len() - 1, 0);
                words.offsets.push(offset as u64);
            }
        }
        Ok(words)
    }

    pub(crate) fn with_capacity(words: usize) -> Self {
        let (bits, objects, roles) = (
            SmallVec::with_capacity(words),
            SmallVec::with_capacity(words),
            SmallVec::with_capacity(words),
        );
        Self { bits, objects, roles, ..Self::default() }
    }

    /// Replaces the arguments. The caller has tested their count, and each value.
    #[inline]
    pub(crate) fn refill(
        &mut self,
        params: &[KernelParam],
        arguments: &[Argument<'_>],
    ) -> Result<(), Error> {
        self.bits.clear();
        self.objects.clear();
        self.roles.clear();
        for (param, argument) in params.iter().zip(arguments) {
            if !matches!(argument, Argument::Bytes(_) | Argument::Buffer(_)) {
                argument.check(param)?;
            }
            self.push_argument(param.kind, argument);
        }
        Ok(())
    }

    /// See [`Facts::small`].
    pub(crate) fn is_small(&self, range: &NdRange) -> bool {
        (0..3).all(|axis| range.offset[axis] + range.global[axis] < Facts::SMALL)
            && self.objects.iter().all(|object| object.size < Facts::SMALL)
    }

    pub(crate) fn set_indirect(&mut self, buffers: &[Buffer]) {
        self.indirect.extend(buffers.iter().map(|&Buffer { address, size, writable }| {
            (address.expose_provenance() as u64, Object { size: size as u64, writable })
        }));
        self.indirect.sort_unstable_by_key(|&(address, _)| address);
    }

    /// Adds the two words that an instrumented kernel takes for each `local` argument: shadow
    /// memory for it, and its size.
    pub(crate) fn push_shadow(&mut self, size: u64) {
        self.push(Role::Local, 0, Object { size: size.next_multiple_of(4), writable: true });
        self.push_integers([size]);
    }

    fn push_integers(&mut self, integers: impl IntoIterator<Item = u64>) {
        integers.into_iter().for_each(|bits| self.push(Role::Integer, bits, Object::default()));
    }

    /// The bytes of each `local` argument.
    pub(crate) fn local_sizes(&self) -> impl Iterator<Item = u64> {
        let objects = self.roles.iter().zip(&self.objects);
        objects.filter(|(role, _)| **role == Role::Local).map(|(_, object)| object.size)
    }

    pub(crate) fn offset(&self, index: usize) -> u64 {
        self.offsets.get(index).copied().unwrap_or(0)
    }

    /// See [`Facts::alias_classes`]. Empty if no writable memory is shared.
    pub(crate) fn alias_classes(&self) -> Vec<u32> {
        let memory = (0..self.roles.len()).filter(|&it| self.roles[it] == Role::Memory);
        let mut spans: SmallVec<[_; 16]> =
            memory.map(|it| (self.bits[it], it, self.objects[it])).collect();
        spans.retain(|span| span.2.size != 0);
        spans.sort_unstable_by_key(|span| span.0);
        let (mut classes, mut end) = (Vec::new(), 0);
        let touches_next = |a: &(u64, usize, Object), b: &(u64, usize, Object)| {
            end = end.max(a.0 + a.2.size);
            b.0 < end
        };
        for cluster in spans.chunk_by(touches_next) {
            if cluster.len() > 1 && cluster.iter().any(|span| span.2.writable) {
                classes.extend(classes.len() as u32..self.roles.len() as u32);
                let least = cluster.iter().map(|span| span.1).min().unwrap_or(0);
                cluster.iter().for_each(|span| classes[span.1] = least as u32);
            }
        }
        classes
    }

    fn push_argument(&mut self, kind: ParamKind, argument: &Argument<'_>) {
        match (*argument, kind) {
            (Argument::Bytes(bytes), ParamKind::Value { element, components }) => {
                let is_float = matches!(element, Element::Half | Element::Float | Element::Double);
                let role = if is_float { Role::Float } else { Role::Integer };
                let size = element.cell().bytes() as usize;
                for component in bytes.chunks(size).take(components.into()) {
                    self.push(role, extend(element, component), Object::default());
                }
            }
            (Argument::Bytes(bytes), _) => self.push_memory(Buffer::shared(bytes)),
            (
                Argument::Buffer(buffer) | Argument::Within(buffer, _),
                ParamKind::Pointer { space: Space::Constant, .. },
            ) => {
                self.push_memory(Buffer { writable: false, ..buffer });
            }
            (
                Argument::Buffer(buffer) | Argument::Within(buffer, _) | Argument::Pipe(buffer, _),
                _,
            ) => self.push_memory(buffer),
            (Argument::Local(size), _) => {
                self.push(Role::Local, 0, Object { size, writable: true })
            }
            (Argument::Image(layout, pixels), _) => {
                let writable = !matches!(kind, ParamKind::Image(_, ImageAccess::ReadOnly));
                self.push_memory(Buffer { size: layout.size(), writable, ..pixels });
                self.push_integers(layout.extent().into_iter().chain(layout.pitches()));
                for code in layout.format_words() {
                    self.push(Role::Format, code.into(), Object::default());
                }
            }
            (Argument::Queue(queue), _) => self.push_integers([queue.0]),
            (Argument::Sampler(bits), _) => self.push(Role::Format, bits.into(), Object::default()),
        }
    }

    #[inline(always)]
    fn push_memory(&mut self, Buffer { address, size, writable }: Buffer) {
        let size = if address.is_null() { 0 } else { size as u64 };
        self.push(Role::Memory, address.expose_provenance() as u64, Object { size, writable });
    }

    #[inline(always)]
    fn push(&mut self, role: Role, bits: u64, object: Object) {
        self.bits.push(bits);
        self.objects.push(object);
        self.roles.push(role);
    }
}

/// The register contents for a scalar's bytes.
fn extend(element: Element, bytes: &[u8]) -> u64 {
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match element {
        Element::Char => u64::from(bits as i8 as u32),
        Element::Short => u64::from(bits as i16 as u32),
        _ => bits,
    }
}

pub(crate) fn check_count(name: &str, params: &[KernelParam], given: usize) -> Result<(), Error> {
    let count = params.len();
    if given == count {
        return Ok(());
    }
    let params: Vec<_> = params.iter().map(|it| format!("{} {}", it.type_name, it.name)).collect();
    let subject = subject(&format!("{name}({})", params.join(", ")));
    let message = format!("{subject} takes {}, not {given}", counted(count as u64, "argument"));
    Err(Error::Argument(ArgumentProblem::Count, message))
}
