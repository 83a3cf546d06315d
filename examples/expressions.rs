//! A query engine that compiles its users' filters and aggregates, over columns with nulls.

#[path = "common/timing.rs"]
mod timing;

use std::hint::black_box;
use std::time::Duration;

use cranecl::{Error, ErrorKind, Function, Settings, Source};

const ROWS: usize = 1_000_000;

/// The user's text goes in as headers, so that a diagnostic names it and counts columns within it.
/// Every column is read before any test, so the loop has no branch.
const QUERY: &str = "
float query(global const float *prices, global const uchar *has_price,
            global const int *quantities, global const uchar *has_quantity, int rows) {
    float total = START;
    for (int row = 0; row < rows; row++) {
        float price = prices[row];
        int quantity = quantities[row];
        bool is_known = IS_KNOWN;
        float value =
            #include \"value\"
        ;
        bool is_chosen =
            #include \"filter\"
        ;
        total = COMBINE(total, is_chosen && is_known ? value : START);
    }
    return total;
}";

struct Table {
    prices: Vec<f32>,
    has_price: Vec<u8>,
    quantities: Vec<i32>,
    has_quantity: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Aggregate {
    Sum,
    Max,
}

type Columns = (&'static [f32], &'static [u8], &'static [i32], &'static [u8], i32);

struct Query(Function<Columns, f32>);

impl Query {
    fn compile(aggregate: Aggregate, value: &str, filter: &str) -> Result<Self, Error> {
        let (start, combine) = match aggregate {
            Aggregate::Sum => ("0.0f", "a + (b)"),
            Aggregate::Max => ("-INFINITY", "fmax(a, b)"),
        };
        // As in SQL, a row is left out if a column that the query uses is null there.
        let used = ["price", "quantity"]
            .into_iter()
            .filter(|it| value.contains(it) || filter.contains(it));
        let is_known =
            used.fold("1".to_owned(), |all, column| format!("{all} & has_{column}[row]"));
        let program = Source::new(QUERY)
            .define("IS_KNOWN", is_known)
            .header("value", value)
            .header("filter", filter)
            .define("START", start)
            .define("COMBINE(a, b)", combine)
            // It lets a sum of floats be split over SIMD lanes.
            .options("-cl-unsafe-math-optimizations")
            .export("query")
            .memory_limit(1 << 20)
            .size_limit(20_000)
            .timeout(Duration::from_secs(5))
            .build()?;
        let settings = Settings::new().timeout(Duration::from_secs(5));
        Ok(Self(program.function_with("query", &settings)?))
    }

    fn run(&mut self, table: &Table) -> Result<f32, Error> {
        let Table { prices, has_price, quantities, has_quantity } = table;
        self.0.call((prices, has_price, quantities, has_quantity, prices.len() as i32))
    }
}

fn main() -> Result<(), Error> {
    let mut random = fastrand::Rng::with_seed(1);
    let table = Table {
        prices: (0..ROWS).map(|_| 100.0 * random.f32()).collect(),
        has_price: (0..ROWS).map(|_| u8::from(random.u8(..10) > 0)).collect(),
        quantities: (0..ROWS).map(|_| random.i32(1..50)).collect(),
        has_quantity: (0..ROWS).map(|_| u8::from(random.u8(..10) > 0)).collect(),
    };

    let mut revenue =
        Query::compile(Aggregate::Sum, "price * quantity", "price > 20 && quantity < 24")?;
    let (found, expected) = (revenue.run(&table)?, revenue_in_rust(&table));
    assert!((found / expected - 1.0).abs() < 1e-5, "{found} is not {expected}");
    let [ours, rust] = timing::best_of(
        if cfg!(debug_assertions) { 1 } else { 200 },
        [&mut || revenue.run(&table).map(drop), &mut || {
            black_box(revenue_in_rust(black_box(&table)));
            Ok(())
        }],
    )?;
    let ratio = ours.div_duration_f64(rust);
    println!("sum {found:e} in {ours:.0?}: {ratio:.2} times the {rust:.0?} of vectorized Rust");

    let dearest = Query::compile(Aggregate::Max, "price", "price < 50")?.run(&table)?;
    let known = table.prices.iter().zip(&table.has_price).filter(|it| *it.1 == 1 && *it.0 < 50.0);
    assert_eq!(dearest, known.map(|it| *it.0).fold(0.0, f32::max));
    println!("max {dearest}");

    let mistake = refusal("price > 20 && quantty < 24");
    assert_eq!(underline(&mistake).lines().nth(2), Some("                ^^^^^^^"));
    println!("{}", underline(&mistake));
    for greedy in ["\n#include \"/etc/hostname\"", "({ float all[1000000]; all[rows] > 0; })"] {
        println!("{}", underline(&refusal(greedy)));
    }
    Ok(())
}

/// The error for a filter that must not build.
fn refusal(filter: &str) -> Error {
    let error = Query::compile(Aggregate::Sum, "price", filter).err().expect("it built");
    assert_eq!(error.kind(), ErrorKind::Build);
    error
}

/// The first mistake, in the user's own words and nothing of ours.
fn underline(error: &Error) -> String {
    let Some(first) = error.diagnostics().next() else { return error.to_string() };
    match (first.file(), first.source_line(), first.span()) {
        (Some(part @ ("filter" | "value")), Some(line), Some(span)) => {
            let [before, within] = [&line[..span.start], &line[span]].map(|it| it.chars().count());
            let marks = " ".repeat(before) + &"^".repeat(within);
            format!("in the {part}: {}\n  {line}\n  {marks}", first.message())
        }
        _ => first.message().into(),
    }
}

/// The first query without branches, in the widest registers that the processor has.
fn revenue_in_rust(table: &Table) -> f32 {
    const PARTS: usize = 64;
    #[inline(always)]
    fn revenue(table: &Table) -> f32 {
        let mut parts = [0.0_f32; PARTS];
        let prices =
            table.prices.as_chunks::<PARTS>().0.iter().zip(table.has_price.as_chunks::<PARTS>().0);
        let quantities = table
            .quantities
            .as_chunks::<PARTS>()
            .0
            .iter()
            .zip(table.has_quantity.as_chunks::<PARTS>().0);
        for ((prices, has_price), (quantities, has_quantity)) in prices.zip(quantities) {
            for lane in 0..PARTS {
                let is_known = has_price[lane] & has_quantity[lane] != 0;
                let is_chosen = is_known & (prices[lane] > 20.0) & (quantities[lane] < 24);
                let value = prices[lane] * quantities[lane] as f32;
                parts[lane] +=
                    f32::from_bits(value.to_bits() & u32::from(is_chosen).wrapping_neg());
            }
        }
        parts.into_iter().sum()
    }
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512bw,avx512vl")]
        fn at_512_bits(table: &Table) -> f32 {
            revenue(table)
        }
        #[target_feature(enable = "avx2")]
        fn at_256_bits(table: &Table) -> f32 {
            revenue(table)
        }
        if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl") {
            // SAFETY: the processor has both features.
            return unsafe { at_512_bits(table) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the feature.
            return unsafe { at_256_bits(table) };
        }
    }
    revenue(table)
}
