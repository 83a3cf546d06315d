use crate::{Folder, PASS, taking};

#[test]
fn scalars_and_vectors_reach_the_kernel() {
    let folder = Folder::with_kernel(
        r#"kernel void k(char c, uint u, long l, half h, float f, double d, int3 v, float2 all) {
            printf("%d %u %ld %g %g %.17g %v3hld %v2hlg\n", c, u, l, (float)h, f, d, v, all);
        }"#,
    );
    let ended = folder.succeed(
        "run k.cl --global 1 --arg c=-128 --arg u=0xffffffff --arg l=-9223372036854775808 \
         --arg h=0.5 --arg f=2.5f --arg d=0.1 --arg v=1,-2,3 --arg all=-inf",
    );
    let expected =
        "-128 4294967295 -9223372036854775808 0.5 2.5 0.10000000000000001 1,-2,3 -inf,-inf\n";
    assert_eq!(ended.stdout, expected);
}

#[test]
fn buffers_have_the_type_and_shape_asked_for() {
    for (declaration, value, printed) in [
        ("global int*", "iota:2x2", "x =\n  0 1\n  2 3\n"),
        ("global float2*", "iota:2", "x =\n  0 1\n  2 3\n"),
        ("global short3*", "iota:2", "x =\n  0 1 2\n  3 4 5\n"),
        ("constant double*", "1.5,-2,1e300", "x = 1.5 -2 1e300\n"),
        ("global char*", "-7,", "x = -7\n"),
        ("global S*", "zeros:1", "x =\n  0 0 0 0 0 0 0 0\n"),
        ("global int*", "zeros:0", "x =\n"),
    ] {
        assert_eq!(taking(declaration).succeed(&format!("{PASS}{value}")).stdout, printed);
    }
}

#[test]
fn random_floats_are_repeatable_and_below_one() {
    let folder = taking("global half*");
    let [first, second] = [(); 2].map(|()| folder.succeed(&format!("{PASS}random:5000")).stdout);
    assert_eq!(first, second);
    let numbers: Vec<f32> =
        first.split_whitespace().skip(2).map(|it| it.parse().unwrap()).collect();
    assert!(numbers.iter().all(|number| (0.0..1.0).contains(number)));
    assert!((2400.0..2600.0).contains(&numbers.iter().sum::<f32>()));
}

#[test]
fn a_wrong_value_is_refused_with_its_parameter() {
    for (declaration, value, message) in [
        ("uchar", "256", "parameter `x` (uchar): `256` is not a whole number from 0 to 255"),
        ("int", "2.5", "`2.5` is not a whole number"),
        ("half", "1e5", "1e5 is too large for a half"),
        ("float", "2,5", "expected 1 number, not 2"),
        ("float4", "1,2", "expected 1 or 4 numbers, not 2"),
        ("float", "zeros:4", "expected a number, not `zeros:4`"),
        ("global int*", "1024", "expected @FILE, zeros:N, iota:N or random:N, not `1024`"),
        ("global int*", "k.cl", "try @k.cl"),
        ("global int*", "zeros:-1", "`-1` is not a size"),
        ("global int*", "zeros:9999999999x9999999999", "the size is too large"),
        ("global int*", "@none.npy", "cannot read `none.npy`"),
        ("global int4*", "1,2,3", "expected a multiple of 4 numbers, not 3"),
        ("local int*", "zeros:4", "expected local:BYTES"),
        ("sampler_t", "repeat", "must be normalized"),
        ("read_only image2d_t", "zeros:4", "expected the shape (height, width, 1 to 4 channels)"),
    ] {
        taking(declaration).fail(&format!("{PASS}{value}"), 2, message);
    }
}

#[test]
fn a_wrong_command_line_says_what_is_needed() {
    let folder = Folder::with_kernel("kernel void a(int n, global int *x) {} kernel void b() {}");
    for (flags, message) in [
        ("--global 1", "choose a kernel with --kernel: a, b"),
        ("--global 1 --kernel c", "no kernel is named `c`"),
        ("--global 1 --kernel a --arg n=1", "parameter `x` (int*): --arg x=@FILE"),
        ("--global 1 --kernel a --arg m=1", "kernel `a(int n, int* x)` has no parameter `m`"),
        ("--global 1 --kernel a --arg n=1 --arg n=2", "parameter `n` is given twice"),
        ("--global 1 --kernel a --arg n=1 --arg x=zeros:1 --out n", "`n` is not a buffer"),
        ("--global 10 --local 3 --kernel b", "local size"),
        ("--global 1 --kernel b --width 3", "the width must be"),
        ("--global 1 --kernel b -cl-fastest", "-cl-fastest"),
    ] {
        folder.fail(&format!("run k.cl {flags}"), 2, message);
    }
}

#[test]
fn the_range_and_build_options_reach_the_kernel() {
    let folder = Folder::with_kernel(
        "#include \"step.h\"
        kernel void k(global int *x, local int *spare) {
            x[get_global_id(1) - 5] = get_global_id(0) * STEP + get_local_id(1) + BASE;
        }",
    );
    std::fs::create_dir(folder.path("headers")).unwrap();
    folder.write("headers/step.h", "#define STEP 10");
    let ended = folder.succeed(
        "run -I headers k.cl -DBASE=1 -UBASE -D BASE=100 -cl-std=CL3.0 -Werror --global 1,4 \
         --local 1,2 --offset 3,5 --arg x=zeros:4 --arg spare=local:16 --out x",
    );
    assert_eq!(ended.stdout, "x = 130 131 130 131\n");
}

#[test]
fn a_pipe_is_empty_at_each_launch_and_children_run() {
    let folder = Folder::with_kernel(
        "kernel void k(write_only pipe int out, queue_t queue, global int *sent) {
            int packet = 0;
            while (write_pipe(out, &packet) == 0)
                ++*sent;
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *sent *= 111; });
        }",
    );
    let run = "run k.cl -cl-std=CL2.0 --global 1 --arg sent=0, --arg queue=default --arg out=";
    folder.fail(&format!("{run}7"), 2, "expected pipe:PACKETS");
    assert!(folder.succeed(&format!("{run}pipe:7 --repeat 2 --out sent")).stdout.contains("777"));
}

#[test]
fn spirv_parameters_go_by_name_or_position_and_take_either_sign() {
    let folder = crate::Folder::with_kernel("");
    let body = "%old = Load %i32 %at; %sum = IAdd %i32 %old %n; Store %at %sum";
    folder.write(
        "k.spv",
        crate::assembler::kernel(r#"Name %n "n""#, "%g32", "%n = FunctionParameter %i32", body),
    );
    assert_eq!(
        folder.succeed("run k.spv --global 2 --arg 0=1,2 --arg n=-3 --out 0").stdout,
        "0 = -2 -1\n"
    );
    assert_eq!(
        folder.succeed("run k.spv --global 1 --arg 0=4000000000, --arg 1=1 --out 0").stdout,
        "0 = 4000000001\n"
    );
    folder.succeed("check k.spv");
    folder.write("k.cir", folder.succeed("opt k.spv").stdout);
    assert_eq!(
        folder.succeed("run k.cir --global 1 --arg 0=1, --arg n=4294967295 --out 0").stdout,
        "0 = 0\n"
    );
}
