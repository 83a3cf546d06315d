//! Arguments and ranges: what is taken, and what each mistake is called.

use cranecl::{
    Arg, ChannelOrder, ChannelType, ErrorKind, FaultKind, Filter, Image, ImageShape, NdRange, Pipe,
    Sampler, Settings,
};

use crate::{assert_fails, kernel};

const SCALE: &str = "kernel void scale(global float3 *points, float3 by) {
    points[get_global_id(0)] *= by;
}";
const BY: [f32; 3] = [1.0, 2.0, 3.0];

#[test]
fn vectors_are_arrays_or_flat_slices() {
    let scale = kernel(SCALE);
    let mut points = [[1.0_f32; 4]; 2];
    scale.launch(2, (&mut points, BY)).unwrap();
    scale.launch(1, (points.as_flattened_mut(), [2.0_f32; 4])).unwrap();
    assert_eq!([&points[0][..3], &points[1][..3]], [[2.0, 4.0, 6.0], BY]);
}

#[test]
fn three_numbers_fit_a_struct_of_three_and_not_one_of_four() {
    let taking = |fields: &str| {
        kernel(&format!(
            "typedef struct {{ float {fields}; }} S; kernel void k(S s, global float *out) {{ *out = s.c; }}"
        ))
    };
    let (three, mut out) = ([1.0_f32, 2.0, 3.0], [0.0_f32]);
    taking("a, b, c").launch(1, (three, &mut out)).unwrap();
    assert_eq!(out, [3.0]);
    let four = taking("a, b, c, d");
    assert!(four.launch(1, (three, &mut out)).is_err());
    assert!(four.prepare::<([f32; 3], &mut [f32])>(1).is_err());
}

#[test]
fn a_list_can_be_made_at_run_time() {
    let add = kernel(
        "kernel void add(global short *sum, short more, global int *absent) {
        *sum += absent ? 0 : more;
    }",
    );
    let names: Vec<_> = add.params().map(|param| (param.name(), param.type_name())).collect();
    assert_eq!(names, [("sum", "short*"), ("more", "short"), ("absent", "int*")]);
    let mut sum = 300_i16.to_ne_bytes();
    let more = Arg::value_bytes(&(-1_i16).to_ne_bytes());
    add.launch(1, vec![Arg::buffer_bytes_mut(&mut sum), more, Arg::null()]).unwrap();
    assert_eq!(i16::from_ne_bytes(sum), 299);
}

#[test]
fn a_wrong_argument_names_its_parameter() {
    let scale = kernel(SCALE);
    let refuses =
        |args: Vec<Arg<'_>>, text| assert_fails(scale.launch(1, args), ErrorKind::Argument, text);
    let points = || Arg::from(&[0.0_f32; 4]);
    refuses(vec![points()], "`scale(float3* points, float3 by)` takes 2 arguments, not 1");
    refuses(vec![points(), [1_i32; 3].into()], "`by` (float3) takes `[f32; 3]`, not `[i32; 3]`");
    refuses(vec![points(), 1.0_f32.into()], "`by` (float3) takes `[f32; 3]`, not `f32`");
    refuses(vec![points(), points()], "`by` (float3) takes a value, not a buffer");
    refuses(vec![points(), Arg::value_bytes(&[0; 12])], "`by` (float3) takes 16 bytes, not 12");
    refuses(vec![(&[0.0_f64; 4]).into(), BY.into()], "takes elements of `[f32; 4]`, not `f64`");
    refuses(vec![(&[BY; 4]).into(), BY.into()], "takes elements of `[f32; 4]`, not `[f32; 3]`");
    refuses(vec![(&BY).into(), BY.into()], "takes whole elements of 16 bytes, not 12 bytes");
    refuses(
        vec![Arg::local::<f32>(4), BY.into()],
        "`points` (float3*) takes a buffer, not local memory",
    );
}

#[test]
fn only_a_mutable_borrow_is_written() {
    let scale = kernel(SCALE);
    let points = [1.0_f32; 4];
    for settings in [Settings::new(), Settings::new().interpret(true)] {
        let error = scale.launch_with(1, (&points, BY), &settings).unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!((fault.kind(), fault.object()), (FaultKind::ReadOnly, Some(("points", 16))));
        assert_eq!(fault.location().map(|(file, line, _)| (file, line)), Some(("<source>", 2)));
        assert!(error.to_string().contains("`&mut`"));
        assert_eq!(*std::hint::black_box(&points), [1.0; 4]);
    }
}

#[test]
fn an_empty_slice_has_no_element() {
    assert_fails(kernel(SCALE).launch(1, (&mut [0.0_f32; 0], BY)), ErrorKind::Fault, "`points`");
}

#[test]
fn a_wrong_range_or_setting_is_refused() {
    let idle = kernel("kernel void idle(void) {}");
    let refuses =
        |range: NdRange, text| assert_fails(idle.launch(range, ()), ErrorKind::Range, text);
    refuses([1; 4].into(), "1 to 3 dimensions, not 4");
    refuses([1 << 40; 2].into(), "too many work-items");
    refuses(NdRange::new([10]).local([4]), "[4] does not divide the global size [10]");
    refuses(NdRange::new([10]).local([0]), "[0] does not divide");
    refuses(NdRange::new([8, 8]).local([4]), "differ in length");
    refuses(NdRange::new([128, 128]).local([128, 128]), "more than 4096 work-items");
    refuses(NdRange::new([2]).offset([usize::MAX]), "past 2^64");
    for settings in
        [Settings::new().threads(0), Settings::new().width(3), Settings::new().vector_bits(64)]
    {
        assert_fails(idle.launch_with(1, (), &settings), ErrorKind::Settings, "must be");
    }
}

#[test]
fn an_empty_range_runs_nothing() {
    let mut out = [0];
    kernel("kernel void set(global int *out) { *out = 1; }").launch([5, 0], (&mut out,)).unwrap();
    assert_eq!(out, [0]);
}

#[test]
fn a_required_local_size_is_the_default_and_the_only_choice() {
    let size = kernel(
        "__attribute__((reqd_work_group_size(3, 1, 1)))
        kernel void size(global int *out) { out[get_global_id(0)] = get_local_size(0); }",
    );
    let mut out = [0; 6];
    size.launch(6, (&mut out,)).unwrap();
    assert_eq!(out, [3; 6]);
    let range = NdRange::new([6]).local([2]);
    assert_fails(size.launch(range, (&mut out,)), ErrorKind::Range, "required [3, 1, 1]");
}

#[test]
fn too_much_local_memory_is_refused() {
    let touch = kernel("kernel void touch(local int *tile) { *tile = 1; }");
    let outcome = touch.launch(1, (Arg::local::<i32>(1 << 40),));
    assert_fails(outcome, ErrorKind::Resources, "bytes of local memory");
}

#[test]
fn an_image_has_to_fit_its_pixels_and_its_parameter() {
    let clear =
        kernel("kernel void clear(write_only image2d_t out) { write_imagef(out, (int2)0, 0); }");
    let image = |shape, order| Image::new(&[0.0_f32; 4], shape, order, ChannelType::Float);
    let square = ImageShape::Image2d { width: 2, height: 2 };
    assert_fails(image(square, ChannelOrder::Rg), ErrorKind::Argument, "has 32 bytes, not 16");
    assert_fails(image(square, ChannelOrder::Bgra), ErrorKind::Argument, "no image format");
    let shared = image(square, ChannelOrder::R).unwrap();
    assert_fails(clear.launch(1, (shared,)), ErrorKind::Argument, "an image that may be written");
    let line = image(ImageShape::Image1d { width: 4 }, ChannelOrder::R).unwrap();
    assert_fails(clear.launch(1, (line,)), ErrorKind::Argument, "takes a 2D image, not a 1D image");
}

#[test]
fn a_pipe_takes_packets_of_its_own_size_up_to_its_capacity() {
    let source = "kernel void k(write_only pipe int out, global int *sent) {
        int packet = 0;
        if (write_pipe(out, &packet) == 0)
            atomic_inc(sent);
    }";
    let program = cranecl::Source::new(source).options("-cl-std=CL2.0").build().unwrap();
    let (send, mut sent) = (program.kernel("k").unwrap(), [0]);
    send.launch(100, (&Pipe::<i32>::new(37).unwrap(), &mut sent)).unwrap();
    assert_eq!(sent, [37]);
    let wide = Pipe::<i64>::new(1).unwrap();
    assert_fails(send.launch(1, (&wide, &mut sent)), ErrorKind::Argument, "packets of 4 bytes");
    assert_fails(Pipe::<i32>::new(0), ErrorKind::Argument, "0 packets");
}

#[test]
fn mip_levels_follow_each_other_in_a_slice() {
    let blend = kernel(
        "kernel void k(read_only image2d_t in, sampler_t sampler, write_only image1d_t out) {
            write_imagef(out, 0, 1, read_imagef(in, sampler, (float2)(0.9f), 1.25f));
        }",
    );
    let (order, float) = (ChannelOrder::R, ChannelType::Float);
    let (pixels, mut line) = ([0, 0, 0, 0, 0, 4, 8].map(|pixel| pixel as f32), [0_f32; 3]);
    let image = |levels| {
        Image::mipmapped(&pixels, ImageShape::Image2d { width: 4, height: 1 }, levels, order, float)
    };
    assert_fails(image(2), ErrorKind::Argument, "has 24 bytes, not 28");
    assert_fails(image(4), ErrorKind::Argument, "1 to 3 mip levels");
    let out = Image::mipmapped_mut(&mut line, ImageShape::Image1d { width: 2 }, 2, order, float);
    let sampler = Sampler::new().normalized(true).mip_filter(Filter::Linear);
    blend.launch(1, (image(3).unwrap(), sampler, out.unwrap())).unwrap();
    assert_eq!(line, [0.0, 0.0, 5.0]);
}
