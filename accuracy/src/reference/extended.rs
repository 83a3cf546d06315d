//! The functions to 65 bits or more, from their series and from a Newton step on an `f64` guess.
//!
//! Each is asked only where the arguments and the `f64` result are finite and not zero.

use std::f64::consts::{FRAC_PI_4, LN_2};
use std::sync::LazyLock;

use num_bigint::BigUint;

use super::wide::{SERIES_ONE, Wide};

/// Enough to reduce the largest `double` by multiples of π / 2.
const FIXED_BITS: u64 = 1400;

struct Constants {
    pi: Wide,
    ln_2: Wide,
    ln_10: Wide,
    two_over_pi: BigUint,
    /// `1 / k!`
    inverse_factorials: Vec<u128>,
    /// `1 / (2k + 1)`
    inverse_odds: Vec<Wide>,
    /// The terms of Stirling's series: `B(2k) / (2k (2k - 1))`.
    stirling: Vec<Wide>,
}

static CONSTANTS: LazyLock<Constants> = LazyLock::new(|| {
    let pi = inverse_tangent(5, true) * 16u32 - inverse_tangent(239, true) * 4u32;
    let ln_2 = inverse_tangent(3, false) * 2u32;
    let ln_10 = &ln_2 * 3u32 + inverse_tangent(9, false) * 2u32;
    let one = BigUint::from(1u32) << FIXED_BITS;
    let wide = |fixed: &BigUint| Wide::from_fixed(fixed, FIXED_BITS);
    let bernoulli = [
        (1, 6),
        (1, 30),
        (1, 42),
        (1, 30),
        (5, 66),
        (691, 2730),
        (7, 6),
        (3617, 510),
        (43867, 798),
    ];
    let stirling_term = |(k, (above, below)): (u32, (u32, u32))| {
        wide(&(&one * above / (below * 2 * k * (2 * k - 1)))).negated_if(k % 2 == 0)
    };
    Constants {
        pi: wide(&pi),
        ln_2: wide(&ln_2),
        ln_10: wide(&ln_10),
        two_over_pi: (&one << (FIXED_BITS + 1)) / &pi,
        inverse_factorials: (0..26).map(|k| SERIES_ONE / (1..=k).product::<u128>()).collect(),
        inverse_odds: (0..120u32).map(|k| wide(&(&one / (2 * k + 1)))).collect(),
        stirling: (1..).zip(bernoulli).map(stirling_term).collect(),
    }
});

/// `atan(1 / n)`, or `atanh(1 / n)`, in fixed point.
fn inverse_tangent(n: u32, alternates: bool) -> BigUint {
    let mut power = (BigUint::from(1u32) << FIXED_BITS) / n;
    let (mut sum, mut odd) = (BigUint::ZERO, 1u32);
    while power.bits() > 0 {
        sum = if alternates && odd % 4 == 3 { sum - &power / odd } else { sum + &power / odd };
        (power, odd) = (power / (n * n), odd + 2);
    }
    sum
}

pub fn pi() -> Wide {
    CONSTANTS.pi
}

pub fn ln_2() -> Wide {
    CONSTANTS.ln_2
}

pub fn ln_10() -> Wide {
    CONSTANTS.ln_10
}

pub fn exp(x: Wide) -> Wide {
    let n = (x.to_f64() / LN_2).round();
    (expm1(x - ln_2() * n) + 1.0).scaled(n as i32)
}

pub fn expm1(x: Wide) -> Wide {
    match x.to_f64() {
        ..-200.0 => -Wide::ONE,
        -0.4..0.4 => x * x.series(CONSTANTS.inverse_factorials[1..22].iter()),
        _ => exp(x) - 1.0,
    }
}

pub fn log(x: Wide) -> Wide {
    if (0.8..1.2).contains(&x.to_f64()) {
        return log1p(x - 1.0);
    }
    let guess = libm::log(x.scaled(-x.exponent()).to_f64()) + f64::from(x.exponent()) * LN_2;
    x * exp((-guess).into()) - 1.0 + guess
}

pub fn log1p(x: Wide) -> Wide {
    if x.to_f64().abs() > 0.3 {
        return log(x + 1.0);
    }
    let guess = libm::log1p(x.to_f64());
    let reached = expm1(guess.into());
    (x - reached) / (reached + 1.0) + guess
}

pub fn sinh(x: Wide) -> Wide {
    (expm1(x) - expm1(-x)).scaled(-1)
}

pub fn cosh(x: Wide) -> Wide {
    (exp(x) + exp(-x)).scaled(-1)
}

pub fn tanh(x: f64) -> Wide {
    let less_one = expm1(Wide::from(-x.abs()).scaled(1));
    (less_one / (less_one + 2.0)).negated_if(x > 0.0)
}

pub fn asinh(x: f64) -> Wide {
    let a = Wide::from(x.abs());
    log1p(a + a * a / ((a * a + 1.0).sqrt() + 1.0)).negated_if(x < 0.0)
}

pub fn acosh(x: Wide) -> Wide {
    log1p(x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt())
}

pub fn atanh(x: Wide) -> Wide {
    (log1p(x) - log1p(-x)).scaled(-1)
}

/// `|x|^y`, negated if `x` is negative and `count` is odd.
pub fn power(x: f64, y: Wide, count: f64) -> Wide {
    exp(y * log(x.abs().into())).negated_if(x < 0.0 && count % 2.0 != 0.0)
}

/// The sine and the cosine.
pub fn circle(x: f64) -> (Wide, Wide) {
    if x.abs() < FRAC_PI_4 {
        return turned(x.into(), 0);
    }
    let (fraction, exponent) = libm::frexp(x.abs());
    let point = FIXED_BITS.wrapping_add_signed(53 - i64::from(exponent));
    let quarters = &CONSTANTS.two_over_pi * libm::scalbn(fraction, 53) as u64;
    let nearest = (&quarters >> point) + u32::from(quarters.bit(point - 1));
    let quadrant = u32::from(nearest.bit(0)) + 2 * u32::from(nearest.bit(1));
    let nearest = nearest << point;
    let is_short = quarters < nearest;
    let rest = if is_short { nearest - quarters } else { quarters - nearest };
    let r = (Wide::from_fixed(&rest, point) * pi()).scaled(-1).negated_if(is_short);
    let (sin, cos) = turned(r, quadrant);
    (sin.negated_if(x < 0.0), cos)
}

/// The sine and the cosine of `π x`.
pub fn circle_pi(x: f64) -> (Wide, Wide) {
    let turn = x % 2.0;
    let quarters = (2.0 * turn).round();
    turned(pi() * (turn - quarters / 2.0), (quarters as i32).rem_euclid(4) as u32)
}

pub fn tangent((sin, cos): (Wide, Wide)) -> Wide {
    sin / cos
}

pub fn atan2(y: Wide, x: Wide) -> Wide {
    let guess = libm::atan2(y.to_f64(), x.to_f64());
    let (sin, cos) = circle(guess);
    (y * cos - x * sin) / (x * cos + y * sin) + guess
}

pub fn asin(x: Wide) -> Wide {
    atan2(x, other_leg(x))
}

pub fn acos(x: Wide) -> Wide {
    atan2(other_leg(x), x)
}

pub fn erf(x: f64) -> Wide {
    if x.abs() > 3.5 {
        return (Wide::ONE - erfc(x.abs().min(10.0))).negated_if(x < 0.0);
    }
    let square = Wide::from(x) * x;
    let (mut term, mut sum) = (Wide::from(x), Wide::ZERO);
    for &inverse_odd in &CONSTANTS.inverse_odds[1..] {
        (sum, term) = (sum + term, term * square.scaled(1) * inverse_odd);
        if term.exponent() < sum.exponent() - 100 {
            break;
        }
    }
    (sum * exp(-square) / pi().sqrt()).scaled(1)
}

pub fn erfc(x: f64) -> Wide {
    if x <= 3.5 {
        return Wide::ONE - erf(x);
    }
    // Laplace's continued fraction, x + (1/2) / (x + (2/2) / (x + ...)), from its far end.
    let (above, below) = (1..60).rev().fold((Wide::from(x), Wide::ONE), |(above, below), k| {
        (above * x + below * (f64::from(k) / 2.0), above)
    });
    exp(-Wide::from(x) * x) * below / (above * pi().sqrt())
}

pub fn tgamma(x: f64) -> Wide {
    exp(lgamma(x)).negated_if(x < 0.0 && x.floor() % 2.0 != 0.0)
}

pub fn lgamma(x: f64) -> Wide {
    if x < 0.0 {
        return log(pi() / (circle_pi(x).0 * x).abs()) - lgamma(-x);
    }
    // Next to the zeros at 1 and 2, Stirling's series would leave too few bits.
    let t = x - x.round();
    if (0.5..2.5).contains(&x) && t.abs() < 2e-7 {
        let euler = Wide::from(0.577_215_664_901_532_9) - 4.942_915_152_430_645e-18;
        let zeta_3 = 1.202_056_903_159_594_2;
        let near_one = ((pi() * pi() / 12.0 - zeta_3 / 3.0 * t) * t - euler) * t;
        return if x < 1.5 { near_one } else { near_one + log1p(t.into()) };
    }
    let (mut u, mut product) = (Wide::from(x), Wide::ONE);
    while u.exponent() < 5 {
        (u, product) = (u + 1.0, product * u);
    }
    let w = u.recip();
    let square = w * w;
    let terms = CONSTANTS.stirling.iter().rev();
    let correction = w * terms.fold(Wide::ZERO, |sum, &term| sum * square + term);
    (u - 0.5) * log(u) - u + log(pi().scaled(1).sqrt() / product) + correction
}

fn other_leg(x: Wide) -> Wide {
    ((Wide::ONE - x) * (x + 1.0)).sqrt()
}

/// The sine and the cosine of `r + quadrant * π / 2`.
fn turned(r: Wide, quadrant: u32) -> (Wide, Wide) {
    let terms = |first| CONSTANTS.inverse_factorials[first..].iter().step_by(2);
    let square = -r * r;
    let (sin, cos) = (r * square.series(terms(1)), square.series(terms(0)));
    (0..quadrant).fold((sin, cos), |(sin, cos), _| (cos, -sin))
}
