//! A conjugate gradient for Poisson's equation on a square: many small launches, beside plain Rust.

#[path = "common/timing.rs"]
mod timing;

use cranecl::{Error, Function, Prepared, Source};

/// The grid has a border of zeros, so that every cell has four neighbours.
const KERNELS: &str = "
kernel void laplacian(global const float *in, global float *out, int row) {
    int at = (get_global_id(1) + 1) * row + get_global_id(0) + 1;
    out[at] = 4 * in[at] - in[at - 1] - in[at + 1] - in[at - row] - in[at + row];
}

kernel void turn(global const float *r, global float *p, float beta) {
    size_t i = get_global_id(0);
    p[i] = r[i] + beta * p[i];
}

float inner(global const float *a, global const float *b, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

// Gives the square of the new residual.
float advance(global const float *p, global const float *q, global float *x, global float *r,
               float alpha, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        sum += r[i] * r[i];
    }
    return sum;
}";

/// The steps of the method, on grids of `row` by `row` cells with their border.
trait Steps {
    fn laplacian(&mut self, p: &[f32], q: &mut [f32], row: usize) -> Result<(), Error>;
    fn turn(&mut self, r: &[f32], p: &mut [f32], beta: f32) -> Result<(), Error>;
    fn inner(&mut self, a: &[f32], b: &[f32]) -> Result<f32, Error>;
    fn advance(&mut self, pq: [&[f32]; 2], xr: [&mut [f32]; 2], alpha: f32) -> Result<f32, Error>;
}

type In = &'static [f32];
type Out = &'static mut [f32];

struct Kernels {
    laplacian: Prepared<(In, Out, i32)>,
    turn: Prepared<(In, Out, f32)>,
    inner: Function<(In, In, i32), f32>,
    advance: Function<(In, In, Out, Out, f32, i32), f32>,
}

struct PlainRust;

impl Kernels {
    fn new(size: usize) -> Result<Self, Error> {
        // The option lets each sum be split over SIMD lanes.
        let source = Source::new(KERNELS).options("-cl-unsafe-math-optimizations");
        let program = source.export("inner").export("advance").build()?;
        Ok(Self {
            laplacian: program.kernel("laplacian")?.prepare([size, size])?,
            turn: program.kernel("turn")?.prepare(size * size)?,
            inner: program.function("inner")?,
            advance: program.function("advance")?,
        })
    }
}

impl Steps for Kernels {
    fn laplacian(&mut self, p: &[f32], q: &mut [f32], row: usize) -> Result<(), Error> {
        self.laplacian.launch([row - 2, row - 2], (p, q, row as i32))
    }

    fn turn(&mut self, r: &[f32], p: &mut [f32], beta: f32) -> Result<(), Error> {
        self.turn.launch(r.len(), (r, p, beta))
    }

    fn inner(&mut self, a: &[f32], b: &[f32]) -> Result<f32, Error> {
        self.inner.call((a, b, a.len() as i32))
    }

    fn advance(
        &mut self,
        [p, q]: [&[f32]; 2],
        [x, r]: [&mut [f32]; 2],
        alpha: f32,
    ) -> Result<f32, Error> {
        self.advance.call((p, q, x, r, alpha, p.len() as i32))
    }
}

impl Steps for PlainRust {
    fn laplacian(&mut self, p: &[f32], q: &mut [f32], row: usize) -> Result<(), Error> {
        for start in (1..row - 1).map(|y| y * row + 1) {
            let [own, left, right, up, down] =
                [start, start - 1, start + 1, start - row, start + row]
                    .map(|it| &p[it..][..row - 2]);
            for (x, out) in q[start..][..row - 2].iter_mut().enumerate() {
                *out = 4.0 * own[x] - left[x] - right[x] - up[x] - down[x];
            }
        }
        Ok(())
    }

    fn turn(&mut self, r: &[f32], p: &mut [f32], beta: f32) -> Result<(), Error> {
        p.iter_mut().zip(r).for_each(|(p, r)| *p = r + beta * *p);
        Ok(())
    }

    fn inner(&mut self, a: &[f32], b: &[f32]) -> Result<f32, Error> {
        Ok(a.iter().zip(b).map(|(a, b)| a * b).sum())
    }

    fn advance(
        &mut self,
        [p, q]: [&[f32]; 2],
        [x, r]: [&mut [f32]; 2],
        alpha: f32,
    ) -> Result<f32, Error> {
        let cells = x.iter_mut().zip(p).zip(r.iter_mut().zip(q));
        Ok(cells.fold(0.0, |sum, ((x, p), (r, q))| {
            (*x, *r) = (*x + alpha * p, *r - alpha * q);
            sum + *r * *r
        }))
    }
}

/// Solves for the right-hand side `b` until the residual has fallen by a factor of 10^6.
fn solve(steps: &mut impl Steps, b: &[f32], row: usize) -> Result<Vec<f32>, Error> {
    let (mut x, mut q, mut r, mut p) =
        (vec![0.0; b.len()], vec![0.0; b.len()], b.to_vec(), b.to_vec());
    let mut square = steps.inner(&r, &r)?;
    let goal = 1e-12 * square;
    while square > goal {
        steps.laplacian(&p, &mut q, row)?;
        let alpha = square / steps.inner(&p, &q)?;
        let next = steps.advance([&p, &q], [&mut x, &mut r], alpha)?;
        steps.turn(&r, &mut p, next / square)?;
        square = next;
    }
    Ok(x)
}

fn main() -> Result<(), Error> {
    for (size, rounds) in [(64, 20), (256, 3)] {
        // The right-hand side is made from a known solution.
        let (row, mut random) = (size + 2, fastrand::Rng::with_seed(1));
        let is_inside = |at: usize| [at / row, at % row].iter().all(|it| (1..=size).contains(it));
        let known: Vec<f32> =
            (0..row * row).map(|at| if is_inside(at) { random.f32() } else { 0.0 }).collect();
        let mut b = vec![0.0; known.len()];
        PlainRust.laplacian(&known, &mut b, row)?;

        let check =
            |x: Vec<f32>| assert!(x.iter().zip(&known).all(|(x, known)| (x - known).abs() < 1e-2));
        let mut kernels = Kernels::new(size)?;
        let [ours, rust] = timing::best_of(
            if cfg!(debug_assertions) { 1 } else { rounds },
            [&mut || solve(&mut kernels, &b, row).map(check), &mut || {
                solve(&mut PlainRust, &b, row).map(check)
            }],
        )?;
        let ratio = rust.div_duration_f64(ours);
        println!(
            "{size} by {size}: {ours:.2?}, {ratio:.2} times as fast as the {rust:.2?} of plain Rust"
        );
    }
    Ok(())
}
