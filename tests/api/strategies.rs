//! The first guess at how to run each benchmark kernel.
//!
//! `first-guesses.txt` has a line for each workload: its file, global size, local size, build options
//! and arguments, and the guesses for AVX2 and for AVX-512. They were checked against timings of the
//! rivals. After a change to the cost model, run with `UPDATE_DOCS=1`, and time what has changed.

use std::path::Path;

use cranecl_runtime::{
    Argument, Buffer, ImageFormat, ImageLayout, ImageShape, NdRange, Program, Safety, Settings,
    Source,
};

fn sizes(text: &str) -> Vec<u64> {
    text.split('x').filter_map(|it| it.parse().ok()).collect()
}

fn guesses(root: &Path, fields: &[&str]) -> [String; 2] {
    let &[file, global, local, options, arguments, ..] = fields else { panic!("{fields:?}") };
    let source =
        Source::new(file, std::fs::read(root.join(file)).unwrap()).with_options(options).unwrap();
    let kernel = Program::build(source).unwrap().kernels().next().unwrap();
    let words: Vec<(&str, &str)> =
        arguments.split(' ').map(|it| it.split_once(':').unwrap()).collect();
    let bits: Vec<[u8; 8]> =
        words.iter().map(|it| it.1.parse().unwrap_or(0_u64).to_le_bytes()).collect();
    let argument = |(index, &(kind, text)): (usize, &(&str, &str))| {
        let numbers = sizes(text);
        let buffer = |size: u64| Buffer {
            address: std::ptr::without_provenance_mut((index + 1) << 32),
            size: size as usize,
            writable: true,
        };
        match kind {
            "buffer" => Argument::Buffer(buffer(numbers[0])),
            "local" => Argument::Local(numbers[0]),
            "image" => {
                let (rgba_float, extent) =
                    (ImageFormat::new(0x10B5, 0x10DE).unwrap(), [numbers[0], numbers[1], 1]);
                let layout =
                    ImageLayout::new(ImageShape::Image2d, rgba_float, extent, [0; 2]).unwrap();
                Argument::Image(layout, buffer(layout.size() as u64))
            }
            bytes => Argument::Bytes(&bits[index][..bytes.parse().unwrap()]),
        }
    };
    let arguments: Vec<_> = words.iter().enumerate().map(argument).collect();
    let range =
        NdRange::new(&sizes(global), Some(&sizes(local)[..]).filter(|it| !it.is_empty()), None)
            .unwrap();
    let settings = Settings { safety: Safety::Guarded, threads: Some(2), ..Settings::default() };
    ["x86-64-v3", "x86-64-v4"].map(|triple| {
        kernel.first_guess(&range, &arguments, triple, &settings).unwrap().to_string()
    })
}

#[test]
fn each_benchmark_kernel_starts_with_its_strategy() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let path = root.join("tests/api/first-guesses.txt");
    let (table, mut found) = (std::fs::read_to_string(&path).unwrap(), String::new());
    for line in table.lines() {
        let fields: Vec<&str> = line.split('|').map(str::trim).collect();
        found += &format!("{} | {}\n", fields[..5].join(" | "), guesses(root, &fields).join(" | "));
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, found).unwrap();
    }
    found.lines().zip(table.lines()).for_each(|(found, expected)| assert_eq!(found, expected));
}
