//! `printf`, from the call to its text. The scalar answers are those of the GNU C library.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;

use cranecl_ir::Element::{self, Char, Double, Float, Half, Int, Long, Uchar, Ulong};
use cranecl_ir::interpreter::{self, Bytes};
use cranecl_ir::{
    Builder, Function, Geometry, Host, HostCallData, Kernel, Launch, Module, Space, verifier,
};
use cranecl_stdlib::{ElementFacts, Library, Options, Pointee, Pointer, Ty, check_printf};

use crate::harness::allocate;
use crate::numbers::Number;

const STRING: Ty = Ty::Pointer(Pointer {
    space: Space::Constant,
    pointee: Pointee::Number(Char, 1),
    is_const: false,
    is_volatile: false,
});

enum Argument<'a> {
    Numbers(Element, &'a [f64]),
    /// An object, and how far into it the pointer points.
    Text(&'a [u8], i64),
}
use Argument::{Numbers, Text};

#[derive(Default)]
struct Printer(Mutex<Vec<u8>>, cranecl_stdlib::Printer);

impl Host for Printer {
    fn call(&self, call: &HostCallData, arguments: &[u64]) -> u64 {
        let (result, text) = self.1.call(call, arguments);
        self.0.lock().unwrap().extend(text);
        result
    }
}

fn printf(format: &str, arguments: &[Argument]) -> String {
    let (mut module, mut function) = (Module::default(), Function::new("print", vec![], vec![]));
    let builder = &mut Builder::new(&mut function, Function::ENTRY);
    let start =
        allocate(&mut module, builder, Space::Constant, &[format.as_bytes(), &[0]].concat());
    let (mut types, mut words) = (vec![STRING], vec![start]);
    for argument in arguments {
        match *argument {
            Numbers(element, numbers) => {
                types.push(Ty::Number(element, numbers.len() as u8));
                words.extend(numbers.iter().map(|&x| {
                    let whole = Number::wrapping(element, x as i128);
                    let number =
                        if element.is_floating() { Number::near(element, x) } else { whole };
                    builder.function.constant(element.cell().ty(), number.bits)
                }));
            }
            Text(bytes, offset) => {
                types.push(STRING);
                let start = allocate(&mut module, builder, Space::Constant, bytes);
                words.push(builder.ptr_offset(start, offset));
            }
        }
    }
    let mut library = Library::new(Options::default());
    library.emit_printf(&mut module, builder, Some(format.as_bytes()), &types, &words);
    let kernel = Kernel {
        name: "print".into(),
        function: module.functions.push(function),
        params: Vec::new(),
        required_local_size: None,
        required_sub_group_size: None,
        attributes: String::new(),
    };
    verifier::verify(&module).unwrap();

    let (printer, objects) = (Printer::default(), Vec::from_iter(module.globals.values()));
    let launch = Launch {
        guard: None,
        geometry: Geometry::linear(1, 1),
        arguments: &[],
        objects: &[],
        indirect: &[],
        globals: &Vec::from_iter((1..=objects.len() as u64).map(|index| index << 20)),
        host: &printer,
        stop: &AtomicU32::new(0),
    };
    let bytes_at = |address, _| Bytes::Fixed(&objects[(address >> 20) as usize - 1].initial);
    interpreter::run(&module, &kernel, &launch, &bytes_at, None).unwrap();
    String::from_utf8(printer.0.into_inner().unwrap()).unwrap()
}

#[test]
fn integers() {
    let cases = [
        ("%d|", -2147483648, "-2147483648|"),
        ("%5i|", 42, "   42|"),
        ("%-5d|", 42, "42   |"),
        ("%05d", -42, "-0042"),
        ("%+d", 0, "+0"),
        ("% d", 7, " 7"),
        ("%08.3d", -5, "    -005"),
        ("%.0d|", 0, "|"),
        ("%u", -1, "4294967295"),
        ("%#o", 8, "010"),
        ("%#.0o", 0, "0"),
        ("%#x", 0, "0"),
        ("%#08X", 255, "0X0000FF"),
        ("%hhd", 200, "-56"),
        ("%hu", -1, "65535"),
        ("%-3c|", 65, "A  |"),
    ];
    for (format, number, expected) in cases {
        assert_eq!(printf(format, &[Numbers(Int, &[f64::from(number)])]), expected, "{format}");
    }
    let least = Numbers(Long, &[i64::MIN as f64]);
    assert_eq!(
        printf("%ld %lx", &[least, Numbers(Ulong, &[-1.0])]),
        "-9223372036854775808 ffffffffffffffff"
    );
    assert_eq!(printf("%d %u", &[Numbers(Char, &[-1.0]), Numbers(Uchar, &[255.0])]), "-1 255");
}

#[test]
fn floats() {
    let cases = [
        ("%f", 1e21, "1000000000000000000000.000000"),
        ("%.0f", 2.5, "2"),
        ("%#.0f", 3.0, "3."),
        ("%+08.2f", -1.005, "-0001.00"),
        ("%f", -0.0, "-0.000000"),
        ("%e", 0.0, "0.000000e+00"),
        ("%.2E", 9.999e99, "1.00E+100"),
        ("%e", 5e-324, "4.940656e-324"),
        ("%g", 100000.0, "100000"),
        ("%g", 999999.5, "1e+06"),
        ("%g", 0.0001, "0.0001"),
        ("%G", 1.5e-05, "1.5E-05"),
        ("%#g", 1.5, "1.50000"),
        ("%.0g", 25.0, "2e+01"),
        ("%g", 0.0, "0"),
        ("%a", 0.1, "0x1.999999999999ap-4"),
        ("%a", 1.0, "0x1p+0"),
        ("%a", 0.0, "0x0p+0"),
        ("%a", 5e-324, "0x0.0000000000001p-1022"),
        ("%.1A", 1.96875, "0X2.0P+0"),
        ("%.0a", 1.5, "0x2p+0"),
        ("%012.2a", -10.0, "-0x001.40p+3"),
        ("%.15a", 0.1, "0x1.999999999999a00p-4"),
        ("%05f", f64::INFINITY, "  inf"),
        ("%F", f64::NEG_INFINITY, "-INF"),
        ("%-5e|", f64::NAN, "nan  |"),
    ];
    for (format, number, expected) in cases {
        assert_eq!(printf(format, &[Numbers(Double, &[number])]), expected, "{format}");
    }
    assert_eq!(
        printf("%.9f %g", &[Numbers(Float, &[0.1]), Numbers(Half, &[1.5])]),
        "0.100000001 1.5"
    );
}

#[test]
fn vectors() {
    assert_eq!(
        printf("%2.2v4hlf", &[Numbers(Float, &[1.0, 2.0, 3.0, 4.0])]),
        "1.00,2.00,3.00,4.00"
    );
    assert_eq!(printf("%#v2hhx", &[Numbers(Char, &[-6.0, 11.0])]), "0xfa,0xb");
    assert_eq!(printf("[%3v3ld]", &[Numbers(Long, &[1.0, -2.0, 1e10])]), "[  1, -2,10000000000]");
    assert_eq!(printf("%v2hg", &[Numbers(Half, &[0.5, -2.0])]), "0.5,-2");
}

#[test]
fn strings_stay_text() {
    assert_eq!(printf("%%[%5s|%-4.2s]", &[Text(b"%d\0", 0), Text(b"abc\0", 0)]), "%[   %d|ab  ]");
    // These are read at run time, the second up to the end of an object that has no zero.
    assert_eq!(
        printf("%s|%4.2s|", &[Text(b"a%s long enough\0", 1), Text(b"abc", 1)]),
        "%s long enough|  bc|"
    );
    let long = [b"x".repeat(300), vec![0]].concat();
    assert_eq!(printf("%s", &[Text(&long, 0)]).len(), 300);
    assert_eq!(printf("%s", &[Text(&long, 1)]).len(), 299);
    assert_eq!(printf("%p", &[Text(b"a", 1)]), "0x200001");
}

#[test]
fn a_conversion_that_cannot_be_made_is_printed_as_it_stands() {
    let (one, two) = (Numbers(Int, &[1.0]), Numbers(Int, &[2.0]));
    assert_eq!(printf("%n %s %f %d %", &[one, two]), "%n %s 2.000000 %d %");
}

#[test]
fn formats_are_checked() {
    let problems = |format: &str, types: &[Ty]| -> Vec<_> {
        let problems = check_printf(format.as_bytes(), types).into_iter();
        problems.map(|problem| (problem.argument, problem.is_error, problem.message)).collect()
    };
    let only = |argument, is_error, message: &str| vec![(argument, is_error, message.to_owned())];
    let (int, float4) = (Ty::Number(Int, 1), Ty::Number(Float, 4));
    assert_eq!(problems("%c %% %s %p %v4hlf", &[int, STRING, STRING, float4]), []);
    assert_eq!(problems("%d %d", &[int]), only(None, false, "`%d` has no argument"));
    assert_eq!(problems("", &[int]), only(Some(0), false, "the format does not use this argument"));
    assert_eq!(problems("%y", &[]), only(None, false, "`%y` is not a conversion"));
    let too_wide = "`%99999` is not a conversion; a width or precision is at most 4096";
    assert_eq!(problems("%99999d", &[]), only(None, false, too_wide));
    let scalar = "`%f` prints a floating-point number, but this is `float4`";
    assert_eq!(problems("%f", &[float4]), only(Some(0), false, scalar));
    let sampler = "`%d` prints an integer, but this is `sampler_t`";
    assert_eq!(problems("%d", &[Ty::Sampler]), only(Some(0), true, sampler));
}
