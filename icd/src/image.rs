//! Images: the API's descriptions of them, in terms of the runtime's layouts.

use cranecl_runtime::{Error, ImageFormat, ImageLayout, ImageProblem, ImageShape};
use opencl_sys::*;

use crate::device;
use crate::info::Info;
use crate::memory::{Flags, Memory, Request, Storage};
use crate::object::Ref;
use crate::region::{Region, Window};
use crate::status::{Result, ensure};

const SHAPES: [(cl_mem_object_type, ImageShape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageShape::Image1d),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageShape::Image1dArray),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::Image1dBuffer),
    (CL_MEM_OBJECT_IMAGE2D, ImageShape::Image2d),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageShape::Image2dArray),
    (CL_MEM_OBJECT_IMAGE3D, ImageShape::Image3d),
];

/// A memory object that is known to be an image, or one mip level of it.
pub(crate) struct Image {
    pub(crate) memory: Ref<Memory>,
    layout: ImageLayout,
    /// Where the level starts.
    offset: usize,
}

/// `buffer` is the object that the description names, if any.
pub(crate) fn create(
    mut request: Request,
    format: Option<cl_image_format>,
    description: Option<cl_image_desc>,
    buffer: Option<Ref<Memory>>,
) -> Result<Ref<Memory>> {
    let format = supported_format(format.ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?)?;
    let description = description.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let shape = shape(description.image_type).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let is_from_buffer =
        shape == ImageShape::Image1dBuffer || (shape == ImageShape::Image2d && buffer.is_some());
    let pitches = [description.image_row_pitch, description.image_slice_pitch];
    request.declared_levels = description.num_mip_levels;
    let is_mipmapped = description.num_mip_levels > 1;
    ensure(!is_mipmapped || request.host.is_null(), CL_INVALID_VALUE)?;
    let is_valid = is_from_buffer == buffer.is_some()
        && description.num_samples == 0
        && buffer.as_ref().is_none_or(|buffer| {
            !is_mipmapped && buffer.pipe().is_none() && buffer.declared_levels <= 1
        })
        && (is_from_buffer || !request.host.is_null() || pitches == [0, 0]);
    ensure(is_valid, CL_INVALID_IMAGE_DESCRIPTOR)?;

    let layout = |pitches: [usize; 2]| {
        let pitches = used_pitches(shape, pitches).map(|pitch| pitch as u64);
        let extent = extent(shape, &description).map(|size| size as u64);
        ImageLayout::new(shape, format, extent, pitches).map_err(|error| match error {
            Error::Image(ImageProblem::Size, _) => CL_INVALID_IMAGE_SIZE,
            Error::Image(ImageProblem::Format, _) => CL_IMAGE_FORMAT_NOT_SUPPORTED,
            _ => CL_INVALID_IMAGE_DESCRIPTOR,
        })
    };
    let packed = layout([0, 0])?;
    if let Some(buffer) = buffer {
        request.context.ensure_same(&buffer.context)?;
        let view = match (shape, buffer.layout) {
            (ImageShape::Image2d, Some(other)) => {
                let is_alike = (other.shape(), other.extent()) == (shape, packed.extent())
                    && [0, other.pitches()[0]].contains(&(pitches[0] as u64));
                ensure(is_alike, CL_INVALID_IMAGE_DESCRIPTOR)?;
                let is_compatible = as_stored(format) == as_stored(other.format());
                ensure(is_compatible, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
                layout(sizes(other.pitches()))?
            }
            (ImageShape::Image2d, None) => layout(pitches)?,
            (_, None) => packed,
            _ => return Err(CL_INVALID_IMAGE_DESCRIPTOR),
        };
        let size = view.pitches()[1] as usize;
        ensure(size <= buffer.size(), CL_INVALID_IMAGE_DESCRIPTOR)?;
        request.flags = request.flags.inherit(buffer.flags)?;
        return Ok(request.over(Storage::Within(buffer, 0), size, Some(view)));
    }
    let whole = packed.mipmapped(description.num_mip_levels.max(1));
    let whole = whole.map_err(|_| CL_INVALID_IMAGE_DESCRIPTOR)?;
    ensure(whole.size() as u64 <= device::largest_allocation(), CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
    let hosts = layout(pitches)?;
    let (ours, size) = match request.flags.has(CL_MEM_USE_HOST_PTR) {
        true => (hosts, (hosts.pitches()[1] * hosts.extent()[2]) as usize),
        false => (whole, whole.size()),
    };
    request.allocate(size, Some(ours), pixels(hosts, [0; 3], sizes(hosts.extent()))?)
}

/// Creates a 2D image or, given a depth, a 3D one. These older calls blame the size for more.
pub(crate) fn create_as_in_1_1(
    request: Request,
    format: Option<cl_image_format>,
    [image_width, image_height]: [usize; 2],
    depth: Option<usize>,
    [image_row_pitch, image_slice_pitch]: [usize; 2],
) -> Result<Ref<Memory>> {
    ensure(depth != Some(1), CL_INVALID_IMAGE_SIZE)?;
    let description = cl_image_desc {
        image_type: if depth.is_some() { CL_MEM_OBJECT_IMAGE3D } else { CL_MEM_OBJECT_IMAGE2D },
        image_width,
        image_height,
        image_depth: depth.unwrap_or(0),
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    create(request, format, Some(description), None).map_err(|code| match code {
        CL_INVALID_IMAGE_DESCRIPTOR => CL_INVALID_IMAGE_SIZE,
        code => code,
    })
}

/// The formats of images with these flags and this type.
pub(crate) fn formats(
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
) -> Result<Vec<cl_image_format>> {
    Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let shape = shape(kind).ok_or(CL_INVALID_VALUE)?;
    let describe = |format: ImageFormat| {
        let [image_channel_order, image_channel_data_type] = format.codes();
        cl_image_format { image_channel_order, image_channel_data_type }
    };
    Ok(ImageFormat::all().filter(|format| format.suits(shape)).map(describe).collect())
}

pub(crate) fn object_type(layout: ImageLayout) -> cl_mem_object_type {
    SHAPES.iter().find(|(_, shape)| *shape == layout.shape()).map_or(0, |&(kind, _)| kind)
}

impl Image {
    pub(crate) fn new(memory: Ref<Memory>) -> Result<Self> {
        Ok(Self { layout: memory.layout.ok_or(CL_INVALID_MEM_OBJECT)?, memory, offset: 0 })
    }

    /// Takes the mip level out of an origin, where it follows the last coordinate that the image
    /// has. Only a mipmapped image with three of those reads `fourth`.
    pub(crate) fn select_level(
        &mut self,
        origin: &mut [usize; 3],
        fourth: impl FnOnce() -> Result<usize>,
    ) -> Result {
        let level = match self.layout.shape() {
            _ if self.layout.levels() == 1 => return Ok(()),
            ImageShape::Image1d => std::mem::take(&mut origin[1]),
            ImageShape::Image1dArray | ImageShape::Image2d => std::mem::take(&mut origin[2]),
            _ => fourth()?,
        };
        (self.offset, self.layout) = self.layout.level(level).ok_or(CL_INVALID_MIP_LEVEL)?;
        Ok(())
    }

    pub(crate) fn format(&self) -> ImageFormat {
        self.layout.format()
    }

    /// The bytes of some pixels, which are given as the API counts them.
    pub(crate) fn window(&self, mut origin: [usize; 3], mut extent: [usize; 3]) -> Result<Window> {
        // The API counts a 1D array's layers as rows, and the layout as slices.
        if self.layout.shape() == ImageShape::Image1dArray {
            origin.swap(1, 2);
            extent.swap(1, 2);
        }
        Ok(pixels(self.layout, origin, extent)?.shifted(self.offset))
    }

    /// Where the host keeps the pixels of `window`, given the host's pitches.
    pub(crate) fn host_window(&self, window: Window, pitches: [usize; 2]) -> Result<Window> {
        Window::new([0; 3], window.extent(), used_pitches(self.layout.shape(), pitches))
    }

    /// Where `buffer` keeps the pixels of `window`, for a copy to or from it.
    pub(crate) fn packed_in(
        &self,
        buffer: Ref<Memory>,
        window: Window,
        offset: usize,
    ) -> Result<Region> {
        let is_own = self.layout.shape() == ImageShape::Image1dBuffer
            && self.memory.parent() == Some(&*buffer);
        ensure(!is_own, CL_INVALID_MEM_OBJECT)?;
        Region::within(buffer, window.packed(offset)?)
    }

    /// The row and slice pitch as the API reports them: 0 for slices that the image lacks.
    pub(crate) fn pitches(&self) -> [usize; 2] {
        used_pitches(self.layout.shape(), sizes(self.layout.pitches()))
    }

    pub(crate) fn info(&self, name: cl_image_info) -> Result<Info> {
        use ImageShape::*;
        let [width, height, depth] = sizes(self.layout.extent());
        let only_for = |shapes: &[ImageShape], size| {
            Info::size(if shapes.contains(&self.layout.shape()) { size } else { 0 })
        };
        Ok(match name {
            CL_IMAGE_FORMAT => Info::list(&self.format().codes()),
            CL_IMAGE_ELEMENT_SIZE => Info::size(self.format().pixel_bytes() as usize),
            CL_IMAGE_ROW_PITCH => Info::size(self.pitches()[0]),
            CL_IMAGE_SLICE_PITCH => Info::size(self.pitches()[1]),
            CL_IMAGE_WIDTH => Info::size(width),
            CL_IMAGE_HEIGHT => only_for(&[Image2d, Image2dArray, Image3d], height),
            CL_IMAGE_DEPTH => only_for(&[Image3d], depth),
            CL_IMAGE_ARRAY_SIZE => only_for(&[Image1dArray, Image2dArray], depth),
            CL_IMAGE_BUFFER => Info::optional_handle(self.memory.parent()),
            CL_IMAGE_NUM_MIP_LEVELS => Info::uint(self.memory.declared_levels),
            CL_IMAGE_NUM_SAMPLES => Info::uint(0),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

fn shape(kind: cl_mem_object_type) -> Option<ImageShape> {
    SHAPES.iter().find(|(other, _)| *other == kind).map(|&(_, shape)| shape)
}

fn extent(shape: ImageShape, description: &cl_image_desc) -> [usize; 3] {
    let &cl_image_desc { image_width: width, image_height: height, .. } = description;
    match shape {
        ImageShape::Image1d | ImageShape::Image1dBuffer => [width, 1, 1],
        ImageShape::Image1dArray => [width, 1, description.image_array_size],
        ImageShape::Image2d | ImageShape::Image2dDepth => [width, height, 1],
        ImageShape::Image2dArray | ImageShape::Image2dArrayDepth => {
            [width, height, description.image_array_size]
        }
        ImageShape::Image3d => [width, height, description.image_depth],
    }
}

/// What is the same for the formats through which one image may be seen.
fn as_stored(format: ImageFormat) -> [u32; 2] {
    match format.codes() {
        [CL_DEPTH, kind] => [CL_R, kind],
        [opencl_sys::CL_sRGBA, kind] => [CL_RGBA, kind],
        [opencl_sys::CL_sBGRA, kind] => [CL_BGRA, kind],
        codes => codes,
    }
}

/// Clears the slice pitch of a shape without slices.
fn used_pitches(shape: ImageShape, [row, slice]: [usize; 2]) -> [usize; 2] {
    use ImageShape::*;
    [row, if matches!(shape, Image1dArray | Image2dArray | Image3d) { slice } else { 0 }]
}

/// The bytes of a box of pixels, which must lie within the image.
fn pixels(layout: ImageLayout, origin: [usize; 3], extent: [usize; 3]) -> Result<Window> {
    let most = sizes(layout.extent());
    let fits = |axis: usize| origin[axis] < most[axis] && extent[axis] <= most[axis] - origin[axis];
    ensure((0..3).all(fits), CL_INVALID_VALUE)?;
    let in_bytes = |[x, y, z]: [usize; 3]| [x * layout.format().pixel_bytes() as usize, y, z];
    Window::new(in_bytes(origin), in_bytes(extent), sizes(layout.pitches()))
}

fn sizes<const N: usize>(numbers: [u64; N]) -> [usize; N] {
    numbers.map(|number| number as usize)
}

fn supported_format(format: cl_image_format) -> Result<ImageFormat> {
    let (order, kind) = (format.image_channel_order, format.image_channel_data_type);
    ImageFormat::new(order, kind).map_err(|_| {
        let is_packed = matches!(kind, CL_UNORM_SHORT_565..=CL_UNORM_INT_101010);
        let is_known = (CL_R..=CL_ABGR).contains(&order)
            && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&kind);
        match is_known && is_packed == [CL_RGB, CL_RGBx].contains(&order) {
            true => CL_IMAGE_FORMAT_NOT_SUPPORTED,
            false => CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        }
    })
}
