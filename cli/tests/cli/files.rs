use crate::{Folder, PASS, taking};

/// A file in version 1.0 of NumPy's format.
fn npy(descr: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\xf6\x00", format!("{header:245}\n").as_bytes(), data].concat()
}

fn png(width: u32, colours: png::ColorType, depth: png::BitDepth, row: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, 1);
    encoder.set_color(colours);
    encoder.set_depth(depth);
    if colours == png::ColorType::Indexed {
        encoder.set_palette(&[10, 20, 30, 40, 50, 60][..]);
    }
    encoder.write_header().unwrap().write_image_data(row).unwrap();
    file
}

#[test]
fn order_and_endianness_do_not_change_an_array() {
    let folder = taking("global ushort*");
    let by_column = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
    let by_row: Vec<u8> = (0..12).flat_map(u16::to_le_bytes).collect();
    let big = by_column.map(u16::to_be_bytes).concat();
    for file in [npy("'<u2'", false, "(2, 3, 2)", &by_row), npy("'>u2'", true, "(2, 3, 2)", &big)] {
        folder.write("in.npy", file);
        folder.succeed(&format!("{PASS}@in.npy --out x=out.npy --out x=out.bin"));
        assert_eq!(folder.read("out.bin"), by_row);
        let saved = folder.read("out.npy");
        let saved = npyz::NpyFile::new(&saved[..]).unwrap();
        assert_eq!((saved.shape(), saved.order()), (&[2, 3, 2][..], npyz::Order::C));
        assert_eq!(saved.into_vec::<u16>().unwrap(), Vec::from_iter(0..12));
    }
}

#[test]
fn triples_and_records_are_laid_out_as_in_c() {
    let folder = Folder::with_kernel(
        "typedef struct { char c; short s; } S;
        kernel void k(global uchar3 *v, global S *many, S one) { v[1].x = many[1].s + one.c; }",
    );
    let record = "[('c', '|i1'), ('', '|V1'), ('s', '<i2')]";
    folder.write("v.npy", npy("'|u1'", false, "(2, 3)", &[1, 2, 3, 4, 5, 6]));
    folder.write("many.npy", npy(record, false, "(2,)", &[0, 0, 0, 0, 0, 0, 40, 0]));
    folder.write("one.bin", [2, 0, 0, 0]);
    let ended = folder.succeed(
        "run k.cl --global 1 --arg v=@v.npy --arg many=@many.npy --arg one=@one.bin --out v",
    );
    assert_eq!(ended.stdout, "v =\n  1 2 3\n  42 5 6\n");
}

#[test]
fn a_file_that_would_be_misread_is_refused() {
    let folder = taking("global float*");
    for (name, bytes, message) in [
        (
            "a.npy",
            npy("'<f8'", false, "(1,)", &[0; 8]),
            "expected float32, but `a.npy` holds float64",
        ),
        ("a.npy", npy("'<f4'", false, "(3,)", &[0; 8]), "it has 8 bytes of data"),
        ("a.npy", b"1 2 3 4\n".to_vec(), "it is not a NumPy array file"),
        ("a.bin", npy("'<f4'", false, "(1,)", &[0; 4]), "name it .npy or .png"),
        ("a.csv", b"1,2,3,4\n".to_vec(), "the format of `a.csv` is not known"),
        ("a.dat", b"1 2 3 4\n".to_vec(), "`raw:a.dat`"),
        ("a.wav", b"RIFF\0\0\0\0WAVE".to_vec(), "the format of `a.wav` is not known"),
        ("a.bin", vec![0; 5], "its 5 bytes are no whole number of floats"),
        ("a.png", vec![0; 8], "it is not a whole picture"),
    ] {
        folder.write(name, bytes);
        folder.fail(&format!("{PASS}@{name}"), 2, message);
    }
}

#[test]
fn every_kind_of_picture_gives_rgba() {
    use png::{BitDepth::*, ColorType::*};
    let folder = taking("global uchar4*");
    for (file, pixel) in [
        (png(1, Rgba, Eight, &[1, 2, 3, 4]), "1 2 3 4"),
        (png(1, Rgb, Sixteen, &[1, 1, 2, 2, 255, 255]), "1 2 255 255"),
        (png(1, GrayscaleAlpha, Eight, &[7, 9]), "7 7 7 9"),
        (png(1, Grayscale, One, &[0x80]), "255 255 255 255"),
        (png(1, Indexed, Eight, &[1]), "40 50 60 255"),
    ] {
        folder.write("in.PNG", file);
        assert_eq!(folder.succeed(&format!("{PASS}@in.PNG")).stdout, format!("x =\n  {pixel}\n"));
    }
}

#[test]
fn an_image_is_sampled_and_saved() {
    let folder = Folder::with_kernel(
        "kernel void k(read_only image2d_t in, sampler_t s, write_only image2d_t out) {
            int x = get_global_id(0);
            write_imagef(out, (int2)(x, 0), read_imagef(in, s, (float2)(x + 1, 0.5f)));
        }",
    );
    folder.write(
        "in.png",
        png(2, png::ColorType::Rgb, png::BitDepth::Eight, &[0, 0, 0, 200, 100, 50]),
    );
    folder.succeed(
        "run k.cl --global 2 --arg in=@in.png --arg s=linear --arg out=zeros:1x2 --out out=out.png",
    );
    let mut saved =
        png::Decoder::new(std::io::Cursor::new(folder.read("out.png"))).read_info().unwrap();
    let mut pixels = [0; 8];
    saved.next_frame(&mut pixels).unwrap();
    assert_eq!(pixels, [100, 50, 25, 255, 200, 100, 50, 255]);
}

#[test]
fn a_failed_run_leaves_the_old_files() {
    let folder = Folder::with_kernel("kernel void k(global int *x) { x[get_global_id(0)] = 1; }");
    folder.write("old.npy", "old");
    let run = "run k.cl --arg x=zeros:4 --out x=old.npy";
    folder.fail(&format!("{run} --global 5"), 1, "out of bounds");
    folder.fail(&format!("{run} --global 4 --out x=no/x.npy"), 2, "there is no folder `no`");
    folder.fail(&format!("{run} --global 4 --out x=x.png"), 2, "a picture is made of");
    if cfg!(target_os = "linux") {
        folder.fail(
            &format!("{run} --global 4 --out x=raw:/dev/full"),
            1,
            "cannot write `/dev/full`",
        );
    }
    assert_eq!(folder.read("old.npy"), b"old");
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn bytes_are_taken_and_saved_only_when_asked_for() {
    let folder = taking("global uchar*");
    folder.write("in.dat", [1, 2, 3]);
    for value in ["@raw:in.dat", "raw:@in.dat"] {
        assert_eq!(
            folder.succeed(&format!("{PASS}{value} --out x=raw:o.csv")).stdout,
            "x = 1 2 3\n"
        );
        assert_eq!(folder.read("o.csv"), [1, 2, 3]);
    }
    for name in ["o.tsv", "o.npz", "o"] {
        folder.fail(&format!("{PASS}iota:4 --out x={name}"), 2, "is not known");
        assert!(!folder.path(name).exists());
    }
}

#[test]
fn a_struct_takes_the_same_types_at_the_same_offsets() {
    let folder = Folder::with_kernel(
        "typedef struct { float3 v; struct { int n[2]; } inner; } S; kernel void k(global S *x) {}",
    );
    let padded = |fields: &str| format!("[{fields}, ('', '|V8')]");
    for (descr, shape, problem) in [
        (padded("('a', '<f4', (4,)), ('b', '<i4'), ('c', '<i4')"), "(1,)", ""),
        (padded("('a', '<f4', (3,)), ('', '|V4'), ('b', [('c', '<i4', (2,))])"), "(1,)", ""),
        ("'|u1'".into(), "(1, 32)", ""),
        (
            padded("('a', '<f4', (4,)), ('b', '<i4'), ('c', '<f4')"),
            "(1,)",
            "byte 20 the struct has int32, but `a.npy` has float32",
        ),
        (padded("('a', '<f4', (3,)), ('b', '<i4', (2,)), ('', '|V4')"), "(1,)", "has no number"),
        ("'<f8'".into(), "(4,)", "at byte 0 the struct has float32, but `a.npy` has float64"),
        ("'<f4'".into(), "(8,)", "at byte 16 the struct has int32"),
    ] {
        folder.write("a.npy", npy(&descr, false, shape, &[0; 32]));
        match problem {
            "" => drop(folder.succeed(&format!("{PASS}@a.npy"))),
            _ => folder.fail(&format!("{PASS}@a.npy"), 2, problem),
        }
    }
}

#[test]
fn vectors_whose_fields_have_titles_are_read() {
    let folder = taking("global short2*");
    let descr = "[(('x', 's0'), '<i2'), (('y', 's1'), '<i2')]";
    folder.write("a.npy", npy(descr, false, "(2,)", &[1, 0, 2, 0, 3, 0, 4, 0]));
    assert_eq!(folder.succeed(&format!("{PASS}@a.npy")).stdout, "x =\n  1 2\n  3 4\n");
}

#[test]
fn the_usual_picture_formats_are_saved_and_read() {
    let folder = taking("global uchar4*");
    folder.write("in.pgm", b"P5\n# grey\n2 1\n255\n\x80\x80");
    let grey = "x =\n  128 128 128 255\n  128 128 128 255\n";
    for (ending, start) in [
        ("jpg", &b"\xff\xd8"[..]),
        ("bmp", b"BM"),
        ("gif", b"GIF8"),
        ("tif", b"II*"),
        ("webp", b"RIFF"),
        ("ppm", b"P6"),
        ("pgm", b"P5"),
    ] {
        assert_eq!(folder.succeed(&format!("{PASS}@in.pgm --out x=o.{ending}")).stdout, grey);
        let saved = folder.read(&format!("o.{ending}"));
        assert!(saved.starts_with(start), "{ending}");
        assert_eq!(folder.succeed(&format!("{PASS}@o.{ending}")).stdout, grey, "{ending}");
        folder.write(&format!("cut.{ending}"), &saved[..saved.len() / 2]);
        folder.fail(&format!("{PASS}@cut.{ending}"), 2, "it is not a whole picture");
    }
}

#[test]
fn each_repeat_starts_from_the_initial_variables() {
    let folder = Folder::with_kernel(
        "global int a = 5, b; kernel void k(global int *x) { x[0] = ++a; x[1] = ++b; }",
    );
    let ended = folder.succeed("run k.cl -cl-std=CL2.0 --global 1 --arg x=0,0 --out x --repeat 3");
    assert_eq!(ended.stdout, "x = 6 1\n");
}

#[test]
#[cfg(target_os = "linux")]
fn printing_to_a_full_disk_fails() {
    let folder = Folder::with_kernel("kernel void k() { printf(\"x\"); }");
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = folder.command("run k.cl --global 1").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("output of `printf`"));
}
