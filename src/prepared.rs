//! Kernels and functions that are compiled once, and then called with no further work.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Zeroable;
use cranecl_runtime::{self as runtime, ArgumentProblem, Buffer, KernelParam, ParamKind, Safety};

use crate::{ArgType, Error, Kernel, NdRange, Output, Param, Program, Report, Settings, Signature};

/// A kernel that is compiled for arguments of the types `S`. It suits audio callbacks, inner loops
/// and other places where a launch must be short and never stall.
///
/// A launch never compiles, whatever its sizes and arguments, and is checked like any other. Unless
/// the [`Settings`] ask for threads, a time limit or a cancel, it is a plain call on the caller's
/// thread: it allocates nothing, takes no lock and wakes nobody. Only `printf` and an error allocate.
///
/// ```
/// let program = cranecl::Program::build(
///     "kernel void gain(float by, global float *samples) { samples[get_global_id(0)] *= by; }",
/// )?;
/// let mut gain = program.kernel("gain")?.prepare::<(f32, &mut [f32])>(256)?;
/// let mut block = [1.0, 2.0, 3.0];
/// gain.launch(block.len(), (0.5, &mut block))?;
/// assert_eq!(block, [0.5, 1.0, 1.5]);
/// # Ok::<(), cranecl::Error>(())
/// ```
///
/// Arguments of other types do not compile:
///
/// ```compile_fail,E0308
/// # fn f(mut gain: cranecl::Prepared<(f32, &mut [f32])>) {
/// gain.launch(3, (0.5, &mut [1, 2, 3]));
/// # }
/// ```
///
/// Nor does a buffer that is written and also passed again. [`Aliased`](crate::Aliased) is for that.
///
/// ```compile_fail,E0502
/// # fn f(mut copy: cranecl::Prepared<(&[f32], &mut [f32])>) {
/// let mut block = [1.0, 2.0];
/// copy.launch(2, (&block, &mut block));
/// # }
/// ```
///
/// A handle runs one launch at a time. Give each thread its own, from [`Self::try_clone`].
///
/// ```compile_fail,E0499
/// # fn f(mut tick: cranecl::Prepared<()>) {
/// std::thread::scope(|scope| {
///     scope.spawn(|| tick.launch(1, ()));
///     scope.spawn(|| tick.launch(1, ()));
/// });
/// # }
/// ```
pub struct Prepared<S> {
    inner: runtime::Prepared,
    signature: PhantomData<fn(S) -> S>,
}

/// A function of the source that is no kernel, compiled for arguments of the types `S` and a result
/// `R`. A call is a [`Prepared`] launch of one work-item, and keeps the same promises.
///
/// ```
/// let program = cranecl::Source::new("float area(float w, float h) { return w * h; }")
///     .export("area")
///     .build()?;
/// let mut area = program.function::<(f32, f32), f32>("area")?;
/// assert_eq!(area.call((2.0, 3.5))?, 7.0);
/// # Ok::<(), cranecl::Error>(())
/// ```
pub struct Function<S, R> {
    prepared: Prepared<S>,
    result: PhantomData<fn() -> R>,
}

const ONE_ITEM: runtime::NdRange =
    runtime::NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };

impl Kernel {
    /// Compiles the kernel for arguments of the types `S`, and for launches on the caller's thread.
    ///
    /// Launches may have any size, and those like `typical` are the fastest. If `typical` has a local
    /// size, all launches have that one. Give it one if the kernel has barriers or sub-groups.
    pub fn prepare<S: Signature>(&self, typical: impl Into<NdRange>) -> Result<Prepared<S>, Error> {
        self.prepare_with(typical, &Settings::new())
    }

    /// Like [`Self::prepare`], with settings for every launch. They use more than one thread only if
    /// [`Settings::threads`] or [`Settings::pool`] says so.
    pub fn prepare_with<S: Signature>(
        &self,
        typical: impl Into<NdRange>,
        settings: &Settings,
    ) -> Result<Prepared<S>, Error> {
        Prepared::new(&self.0, self.0.params(), &typical.into().0?, settings.0.clone())
    }
}

impl Program {
    /// Compiles a function that [`Source::export`](crate::Source::export) has named.
    pub fn function<S: Signature, R: Output>(&self, name: &str) -> Result<Function<S, R>, Error> {
        self.function_with(name, &Settings::new())
    }

    /// Like [`Self::function`], with a time limit or other settings for every call.
    pub fn function_with<S: Signature, R: Output>(
        &self,
        name: &str,
        settings: &Settings,
    ) -> Result<Function<S, R>, Error> {
        let kernel = self.0.export(name)?;
        let (params, result) = kernel.params_and_result();
        check_result::<R>(name, result)?;
        let settings = runtime::Settings { threads: Some(1), ..settings.0.clone() };
        let range = runtime::NdRange { local: Some([1; 3]), ..ONE_ITEM };
        let prepared = Prepared::new(&kernel, params, &range, settings)?;
        Ok(Function { prepared, result: PhantomData })
    }
}

/// `room` is the parameter that points to room for the result.
fn check_result<R: Output>(name: &str, room: Option<&KernelParam>) -> Result<(), Error> {
    let declared = room.map_or("void", |it| &it.type_name);
    let suits = match (R::C_TYPE, room) {
        (
            None,
            Some(room @ &KernelParam { kind: ParamKind::Pointer { pointee, stride, .. }, .. }),
        ) => {
            let value = |(element, components)| ParamKind::Value { element, components };
            let kind = pointee.map_or(ParamKind::Aggregate { size: stride }, value);
            R::Room::check(&KernelParam { kind, ..room.clone() }).map_err(Some)
        }
        (own, _) => (own == Some(declared)).then_some(()).ok_or(None),
    };
    suits.map_err(|cause| {
        let cause = cause.filter(|_| room.is_some_and(|it| Param(it).fields().len() > 0));
        let (given, cause) = (std::any::type_name::<R>(), cause.map(|it| format!(": {it}")));
        let message =
            format!("`{name}` returns `{declared}`, not `{given}`{}", cause.unwrap_or_default());
        runtime::Error::Argument(ArgumentProblem::Kind, message).into()
    })
}

impl<S: Signature> Prepared<S> {
    /// `params` are those that `S` stands for.
    fn new(
        kernel: &runtime::Kernel,
        params: &[KernelParam],
        typical: &runtime::NdRange,
        settings: runtime::Settings,
    ) -> Result<Self, Error> {
        kernel.check_count(params, S::OVERLAPS.len())?;
        S::check(params)?;
        let settings = runtime::Settings { safety: Safety::Checked, ..settings };
        Ok(Self { inner: kernel.prepare(typical, S::OVERLAPS, &settings)?, signature: PhantomData })
    }

    /// Runs the kernel once for each work-item of `range`.
    #[inline]
    pub fn launch(
        &mut self,
        range: impl Into<NdRange>,
        args: S::Borrowed<'_>,
    ) -> Result<(), Error> {
        self.run(range.into().0.as_mut().map_err(|error| error.clone())?, args, None)
    }

    #[inline]
    fn run(
        &mut self,
        range: &mut runtime::NdRange,
        args: S::Borrowed<'_>,
        result: Option<Buffer>,
    ) -> Result<(), Error> {
        // SAFETY: the code is checked, and `new` has matched the types with the parameters. Each
        // buffer is a borrow of plain data that lasts for the call. One that may be written overlaps
        // another only if both types have `OVERLAPS`.
        Ok(S::with_raw(args, result, |arguments| unsafe { self.inner.launch(range, arguments) })?)
    }

    /// Another handle to the same code, for another thread. It compiles nothing.
    pub fn try_clone(&self) -> Result<Self, Error> {
        Ok(Self { inner: self.inner.try_clone()?, signature: PhantomData })
    }

    /// How the kernel was compiled, with its strategy and its assembly.
    pub fn report(&self) -> Report {
        Report { report: self.inner.report().clone(), kernel: self.inner.kernel().clone() }
    }
}

impl<S: Signature, R: Output> Function<S, R> {
    /// Calls the function.
    #[inline]
    pub fn call(&mut self, args: S::Borrowed<'_>) -> Result<R, Error> {
        let mut room = R::Room::zeroed();
        let result = Buffer::exclusive(bytemuck::bytes_of_mut(&mut room));
        self.prepared.run(
            &mut { ONE_ITEM },
            args,
            (R::C_TYPE != Some("void")).then_some(result),
        )?;
        Ok(R::from_room(room))
    }

    /// The function's parameters, in order.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Param<'_>> {
        self.prepared.inner.kernel().params_and_result().0.iter().map(Param)
    }

    /// Another handle to the same code, for another thread. It compiles nothing.
    pub fn try_clone(&self) -> Result<Self, Error> {
        Ok(Self { prepared: self.prepared.try_clone()?, result: PhantomData })
    }

    /// How the function was compiled, with its strategy and its assembly.
    pub fn report(&self) -> Report {
        self.prepared.report()
    }
}

impl<S> fmt::Debug for Prepared<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Prepared").field(&self.inner.kernel().name()).finish()
    }
}

impl<S, R> fmt::Debug for Function<S, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Function").field(&self.prepared.inner.kernel().name()).finish()
    }
}
