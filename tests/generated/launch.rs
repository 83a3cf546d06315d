//! The sizes and arguments with which a seed's kernel runs.

use fastrand::Rng;

/// The words of `out` that each work-item owns.
pub const SLOTS: usize = 8;
/// The words of `counters`.
pub const COUNTERS: usize = 8;
/// The most that a work-item's element of `records` takes.
pub const RECORD_WORDS: usize = 256;
/// The words of `in` that can be read whatever the number of work-items.
pub const SPARE_INPUT: usize = 512;

pub struct Launch {
    pub dimensions: usize,
    pub local: [usize; 3],
    pub groups: [usize; 3],
    pub offset: [usize; 3],
    /// `in`: sixteen words for each work-item, and the spare ones.
    pub input: Vec<u32>,
    /// `a` and `b`, from -4 to 20.
    pub scalars: [i32; 2],
}

impl Launch {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(!seed);
        let dimensions = [1, 1, 1, 2, 2, 3][random.usize(..6)];
        let rows: &[usize] = match dimensions {
            1 => &[1, 3, 4, 7, 8, 13, 16, 17, 24, 32, 33, 40, 64, 67],
            _ => &[1, 2, 3, 4, 5, 8, 9, 16],
        };
        let (mut local, mut groups, mut offset) = ([1; 3], [1; 3], [0; 3]);
        for axis in 0..dimensions {
            local[axis] = random.usize(1..=4 - axis);
            offset[axis] = if random.u8(..4) == 0 { random.usize(..300) } else { 0 };
        }
        local[0] = rows[random.usize(..rows.len())];
        groups[random.usize(..dimensions)] = random.usize(1..=3);
        let scalars = [random.i32(-4..=20), random.i32(0..=6)];
        let mut launch = Self { dimensions, local, groups, offset, input: Vec::new(), scalars };
        let word = |_| match random.u8(..4) {
            0 => random.u32(..4),
            1 => random.u32(..256),
            _ => random.u32(..),
        };
        launch.input = (0..16 * launch.items() + SPARE_INPUT).map(word).collect();
        launch
    }

    pub fn global(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.local[axis] * self.groups[axis])
    }

    pub fn group_size(&self) -> usize {
        self.local.iter().product()
    }

    pub fn items(&self) -> usize {
        self.global().iter().product()
    }

    /// The contents of `out`, `counters`, `records` and `in` at the start.
    pub fn buffers(&self) -> [Vec<u32>; 4] {
        let [out, counters, records] =
            [SLOTS * self.items(), COUNTERS, RECORD_WORDS * self.items()]
                .map(|words| vec![0; words]);
        [out, counters, records, self.input.clone()]
    }

    /// The header with which piglit's `cl-program-tester`, or our runner of kernel files, does this
    /// launch and expects `results` in the first buffers.
    pub fn piglit_header(&self, name: &str, results: &[Vec<u32>]) -> String {
        let words = |words: &[u32]| {
            let row = |row: &[u32]| row.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
            let values = if words.iter().all(|&word| word == 0) {
                "repeat 0".to_owned()
            } else {
                words.chunks(8).map(row).collect::<Vec<_>>().join(" \\\n    ")
            };
            format!("buffer uint[{}] {values}", words.len())
        };
        let sizes = |[x, y, z]: [usize; 3]| format!("{x} {y} {z}");
        let mut lines = vec![
            format!("/*!\n[config]\nname: {name}\nclc_version_min: 12\nclc_version_max: 12"),
            "build_options: -w -cl-fp32-correctly-rounded-divide-sqrt\nkernel_name: k".to_owned(),
            format!("\n[test]\nname: {name}\ndimensions: {}", self.dimensions),
            format!("global_size: {}", sizes(self.global())),
            format!("local_size: {}", sizes(self.local)),
            format!("global_offset: {}", sizes(self.offset)),
        ];
        let arguments = self.buffers().map(|buffer| words(&buffer)).into_iter();
        let arguments = arguments.chain(self.scalars.map(|scalar| format!("int {scalar}")));
        lines.extend(arguments.enumerate().map(|(index, it)| format!("arg_in: {index} {it}")));
        lines.extend(
            results.iter().enumerate().map(|(index, it)| format!("arg_out: {index} {}", words(it))),
        );
        lines.join("\n") + "\n!*/\n"
    }
}
