//! The sizes and arguments with which a seed's kernel runs.

use fastrand::Rng;

/// The words of `out` that each work-item owns.
pub const SLOTS: usize = 8;
/// The words of `twin` that each work-item owns. It is laid out as `out` is, and may lie within it.
pub const TWIN_SLOTS: usize = 4;
/// The words of `counters`.
pub const COUNTERS: usize = 8;
/// The most that a work-item's element of `records` takes.
pub const RECORD_WORDS: usize = 256;
/// The words of `in` that can be read whatever the number of work-items.
pub const SPARE_INPUT: usize = 512;
/// The first buffers, which are compared after a launch.
pub const OUTPUTS: [&str; 3] = ["out", "counters", "twin"];

/// What a launch leaves in [`OUTPUTS`].
pub type Results = Vec<Vec<u32>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    seed: u64,
    pub dimensions: usize,
    /// Whether `out` holds all first slots, then all second slots, or each work-item's together.
    pub is_planar: bool,
    pub local: [usize; 3],
    pub groups: [usize; 3],
    pub offset: [usize; 3],
    /// `a`, from -4 to 20, and `b`, from 0 to 6.
    pub scalars: [i32; 2],
    /// The slot of `out` at which `twin` starts, unless it is a buffer of its own. A work-item
    /// reaches only its own words through either, so the overlap brings no race.
    pub overlap: Option<usize>,
}

/// Each changes one thing that a variant may have been specialized on.
const CHANGES: [fn(&mut Launch, &mut Rng); 7] = [
    |launch, random| launch.scalars[0] = random.i32(-4..=20),
    |launch, random| launch.scalars[1] = random.i32(0..=6),
    |launch, random| {
        let rows: &[usize] = match launch.dimensions {
            1 => &[1, 3, 4, 7, 8, 13, 16, 17, 24, 32, 33, 40, 64, 67],
            _ => &[1, 2, 3, 4, 5, 8, 9, 16],
        };
        launch.local[0] = rows[random.usize(..rows.len())];
        for axis in 1..launch.dimensions {
            launch.local[axis] = random.usize(1..=4 - axis);
        }
    },
    |launch, random| {
        launch.groups = [1; 3];
        launch.groups[random.usize(..launch.dimensions)] = random.usize(1..=3);
    },
    |launch, random| {
        for offset in &mut launch.offset[..launch.dimensions] {
            *offset = if random.u8(..4) == 0 { random.usize(..300) } else { 0 };
        }
    },
    // The same work-items in other groups.
    |launch, _| (launch.local, launch.groups) = (launch.global(), [1; 3]),
    |launch, random| launch.overlap = Some(random.usize(..=SLOTS - TWIN_SLOTS)),
];
/// How many of [`CHANGES`] make up a fresh launch.
const DRAWN: usize = 5;

impl Launch {
    /// Two launches of one kernel. Half of the pairs differ in one thing alone, so that a variant
    /// whose key leaves that thing out is taken for the wrong launch.
    pub fn pair(seed: u64) -> [Self; 2] {
        let mut random = Rng::with_seed(!seed);
        let dimensions = [1, 1, 1, 2, 2, 3][random.usize(..6)];
        let is_planar = random.bool();
        let mut first = Self { seed, dimensions, is_planar, local: [1; 3], ..Self::default() };
        CHANGES[..DRAWN].iter().for_each(|change| change(&mut first, &mut random));
        let mut second = first.clone();
        if random.bool() {
            for change in CHANGES {
                if random.bool() {
                    change(&mut second, &mut random);
                }
            }
        }
        while second == first {
            CHANGES[random.usize(..CHANGES.len())](&mut second, &mut random);
        }
        if random.u8(..4) == 0 { [second, first] } else { [first, second] }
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

    /// The words from one of a work-item's slots to its next.
    pub fn slot_stride(&self) -> usize {
        if self.is_planar { self.items() } else { 1 }
    }

    /// The contents of `out`, `counters`, `twin`, `records` and `in` at the start.
    pub fn buffers(&self) -> [Vec<u32>; 5] {
        let out = SLOTS * self.items();
        let twin = out - (SLOTS - TWIN_SLOTS) * self.slot_stride();
        let [out, counters, twin, records] =
            [out, COUNTERS, twin, RECORD_WORDS * self.items()].map(|words| vec![0; words]);
        let mut random = Rng::with_seed(self.seed.rotate_left(32));
        let word = |_| match random.u8(..4) {
            0 => random.u32(..4),
            1 => random.u32(..256),
            _ => random.u32(..),
        };
        [out, counters, twin, records, (0..16 * self.items() + SPARE_INPUT).map(word).collect()]
    }

    fn piglit_test(&self, number: usize, results: &[Vec<u32>]) -> String {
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
            format!("\n[test]\nname: launch {number}\ndimensions: {}", self.dimensions),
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
        lines.join("\n") + "\n"
    }
}

/// The header with which piglit's `cl-program-tester`, or our runner of kernel files, does a seed's
/// launches and expects `results`. It cannot describe a launch whose buffers overlap.
pub fn piglit_header(seed: u64, results: &[Results; 2]) -> String {
    let mut header = format!(
        "/*!\n[config]\nname: seed-{seed}\nclc_version_min: 12\nclc_version_max: 12\n\
         build_options: -w -cl-fp32-correctly-rounded-divide-sqrt\nkernel_name: k\n"
    );
    for (number, launch) in Launch::pair(seed).iter().enumerate() {
        if launch.overlap.is_none() {
            header += &launch.piglit_test(number, &results[number]);
        }
    }
    header + "!*/\n"
}
