//! Samplers.

use cranecl_runtime::{self as runtime, Addressing, Filter};
use opencl_sys::*;

use crate::context::Context;
use crate::info::Info;
use crate::object::{Kind, Object, Ref};
use crate::properties::Properties;
use crate::status::{Result, ensure};

pub(crate) struct Sampler {
    pub(crate) context: Ref<Context>,
    /// What a kernel's `sampler_t` holds.
    pub(crate) bits: u32,
    modes: Modes,
    properties: Properties,
}

/// A sampler as the API describes it.
#[derive(Clone, Copy)]
pub(crate) struct Modes {
    pub(crate) normalized: cl_bool,
    pub(crate) addressing: cl_addressing_mode,
    pub(crate) filter: cl_filter_mode,
    pub(crate) mip_filter: cl_filter_mode,
    /// The bits of the least and the greatest level of detail, which are floats.
    pub(crate) detail: [u32; 2],
}

impl Modes {
    pub(crate) const DEFAULT: Self = Self {
        normalized: CL_TRUE,
        addressing: CL_ADDRESS_CLAMP,
        filter: CL_FILTER_NEAREST,
        mip_filter: CL_FILTER_NEAREST,
        detail: [0, f32::MAX.to_bits()],
    };
}

impl Kind for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
}

impl Sampler {
    pub(crate) fn with_modes(context: Ref<Context>, modes: Modes) -> Result<Ref<Self>> {
        Self::create(context, modes, Properties::default())
    }

    pub(crate) fn with_properties(context: Ref<Context>, list: Properties) -> Result<Ref<Self>> {
        ensure(!list.has_duplicates(), CL_INVALID_VALUE)?;
        let mut modes = Modes::DEFAULT;
        for (name, value) in list.pairs() {
            let mode = match u32::try_from(name) {
                Ok(CL_SAMPLER_NORMALIZED_COORDS) => &mut modes.normalized,
                Ok(CL_SAMPLER_ADDRESSING_MODE) => &mut modes.addressing,
                Ok(CL_SAMPLER_FILTER_MODE) => &mut modes.filter,
                Ok(CL_SAMPLER_MIP_FILTER_MODE) => &mut modes.mip_filter,
                Ok(limit @ (CL_SAMPLER_LOD_MIN | CL_SAMPLER_LOD_MAX)) => {
                    // A float that is put there through a union leaves the upper half undefined.
                    modes.detail[usize::from(limit == CL_SAMPLER_LOD_MAX)] = value as u32;
                    continue;
                }
                _ => return Err(CL_INVALID_VALUE),
            };
            *mode = value.try_into().map_err(|_| CL_INVALID_VALUE)?;
        }
        Self::create(context, modes, list)
    }

    fn create(context: Ref<Context>, modes: Modes, properties: Properties) -> Result<Ref<Self>> {
        ensure(modes.normalized <= CL_TRUE, CL_INVALID_VALUE)?;
        let addressing = match modes.addressing {
            CL_ADDRESS_NONE => Addressing::None,
            CL_ADDRESS_CLAMP_TO_EDGE => Addressing::ClampToEdge,
            CL_ADDRESS_CLAMP => Addressing::Clamp,
            CL_ADDRESS_REPEAT => Addressing::Repeat,
            CL_ADDRESS_MIRRORED_REPEAT => Addressing::MirroredRepeat,
            _ => return Err(CL_INVALID_VALUE),
        };
        let read_filter = |mode| match mode {
            CL_FILTER_NEAREST => Ok(Filter::Nearest),
            CL_FILTER_LINEAR => Ok(Filter::Linear),
            _ => Err(CL_INVALID_VALUE),
        };
        let (filter, mip_filter) = (read_filter(modes.filter)?, read_filter(modes.mip_filter)?);
        let [least, greatest] = modes.detail.map(f32::from_bits);
        ensure(least <= greatest, CL_INVALID_VALUE)?;
        let normalized = modes.normalized == CL_TRUE;
        let sampler = runtime::Sampler { normalized, addressing, filter, mip_filter };
        let bits = sampler.bits_within(least, greatest);
        Ok(Object::new(Self { context, bits, modes, properties }))
    }
}

impl Object<Sampler> {
    pub(crate) fn info(&self, name: cl_sampler_info) -> Result<Info> {
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => Info::uint(self.reference_count()),
            CL_SAMPLER_CONTEXT => Info::handle(&self.context),
            CL_SAMPLER_NORMALIZED_COORDS => Info::uint(self.modes.normalized),
            CL_SAMPLER_ADDRESSING_MODE => Info::uint(self.modes.addressing),
            CL_SAMPLER_FILTER_MODE => Info::uint(self.modes.filter),
            CL_SAMPLER_MIP_FILTER_MODE => Info::uint(self.modes.mip_filter),
            CL_SAMPLER_LOD_MIN => Info::uint(self.modes.detail[0]),
            CL_SAMPLER_LOD_MAX => Info::uint(self.modes.detail[1]),
            CL_SAMPLER_PROPERTIES => self.properties.info(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
