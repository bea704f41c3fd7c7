//! Element-wise programs over a small set of scalar instructions.
//!
//! A function is written once, as arithmetic on `Term`s. Its derivative follows from those of the instructions,
//! and chaining functions on one `Recorder` fuses them.

use std::cell::RefCell;
use std::f32::consts::FRAC_2_SQRT_PI;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    /// Reads a port.
    Load(usize),
    /// Writes its argument to a port.
    Store(usize),
    Constant(f32),
    Neg,
    Abs,
    /// 0 where the argument is at most 0, otherwise the argument.
    Rectify,
    Sqrt,
    Exp,
    Ln,
    /// `ln(1 + x)`.
    Ln1p,
    Tanh,
    Logistic,
    Sin,
    Cos,
    Atan,
    Erf,
    LnGamma,
    Floor,
    /// The derivatives of `Tanh` and `LnGamma`. Only gradients use them, so they have none of their own.
    TanhSlope,
    Digamma,
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    /// 1 where the comparison holds, otherwise 0.
    AtMost,
    Equal,
    /// The second argument where the first is not 0, otherwise the third.
    Select,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Instruction {
    pub scalar: Scalar,
    /// The register written. It may be one of those read.
    pub to: usize,
    /// The registers read. Those past the instruction's arguments mean nothing.
    pub from: [usize; 3],
}

#[derive(Debug)]
pub(crate) struct Program {
    /// It starts with its constants, whose registers nothing else writes.
    pub code: Vec<Instruction>,
    pub constants: usize,
    pub registers: usize,
    /// A bit for each port that the code reads or writes.
    pub ports_used: u64,
}

/// All but `Compute` have the value of their first argument and cost nothing: they only direct gradients.
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Compute(Scalar),
    /// Passes no gradient on.
    Detach,
    /// Also passes the gradient to the second argument, multiplied by the third.
    Slope,
}

#[derive(Clone, Copy, PartialEq)]
struct Step {
    action: Action,
    /// The positions of earlier steps; only the first `arity` count.
    from: [usize; 3],
    arity: usize,
}

impl Step {
    fn args(&self) -> &[usize] {
        &self.from[..self.arity]
    }
}

/// The step that computes the value of the one at `id`.
fn source(steps: &[Step], id: usize) -> usize {
    if matches!(steps[id].action, Action::Compute(_)) { id } else { source(steps, steps[id].from[0]) }
}

/// Collects the steps of a program. A step that repeats an earlier one is that one.
#[derive(Default)]
pub(crate) struct Recorder {
    steps: RefCell<Vec<Step>>,
}

/// A value in a program being recorded.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    recorder: &'a Recorder,
    id: usize,
}

impl Recorder {
    fn add_step(&self, action: Action, args: &[Term<'_>]) -> Term<'_> {
        let from = std::array::from_fn(|i| args.get(i).map_or(0, |arg| arg.id));
        let (step, mut steps) = (Step { action, from, arity: args.len() }, self.steps.borrow_mut());
        let id = steps.iter().position(|&earlier| earlier == step).unwrap_or_else(|| {
            steps.push(step);
            steps.len() - 1
        });
        Term { recorder: self, id }
    }

    fn record(&self, scalar: Scalar, args: &[Term<'_>]) -> Term<'_> {
        self.add_step(Action::Compute(scalar), args)
    }

    pub fn load(&self, port: usize) -> Term<'_> {
        self.record(Scalar::Load(port), &[])
    }

    pub fn store(&self, port: usize, value: Term<'_>) {
        self.record(Scalar::Store(port), &[value]);
    }

    pub fn constant(&self, value: f32) -> Term<'_> {
        self.record(Scalar::Constant(value), &[])
    }

    /// Makes the program read `term` from a port instead of computing it.
    pub fn load_instead(&self, term: Term<'_>, port: usize) {
        let mut steps = self.steps.borrow_mut();
        let id = source(&steps, term.id);
        steps[id] = Step { action: Action::Compute(Scalar::Load(port)), from: [0; 3], arity: 0 };
    }

    /// Reverse-mode differentiation: given each result with its gradient, the gradient of each of `inputs`.
    pub fn gradients<'a>(&'a self, results: &[(Term<'a>, Term<'a>)], inputs: &[Term<'a>]) -> Vec<Term<'a>> {
        let steps = self.steps.borrow().clone();
        let mut sums: Vec<Option<Term<'a>>> = vec![None; steps.len()];
        let add = |sum: &mut Option<Term<'a>>, part| *sum = Some(sum.map_or(part, |sum| sum + part));
        for &(result, gradient) in results {
            add(&mut sums[result.id], gradient);
        }
        for (id, step) in steps.iter().enumerate().rev() {
            let Some(gradient) = sums[id] else { continue };
            let term = |id| Term { recorder: self, id };
            let parts = match step.action {
                Action::Compute(scalar) => derivatives(scalar, step.from.map(term), term(id), gradient),
                Action::Detach => [None; 3],
                Action::Slope => [Some(gradient), Some(gradient * term(step.from[2])), None],
            };
            for (&arg, part) in step.args().iter().zip(parts) {
                part.into_iter().for_each(|part| add(&mut sums[arg], part));
            }
        }
        inputs.iter().map(|input| sums[input.id].unwrap_or_else(|| self.constant(0.0))).collect()
    }

    /// Drops what no store needs, and shares registers between values that are not alive together.
    pub fn finish(&self) -> Program {
        let steps = self.steps.borrow();
        let mut last_read: Vec<Option<usize>> = vec![None; steps.len()];
        for (id, step) in steps.iter().enumerate().rev() {
            if matches!(step.action, Action::Compute(Scalar::Store(_))) {
                last_read[id] = Some(id);
            }
            if last_read[id].is_some() {
                step.args().iter().for_each(|&arg| _ = last_read[source(&steps, arg)].get_or_insert(id));
            }
        }

        let mut program = Program { code: Vec::new(), constants: 0, registers: 0, ports_used: 0 };
        let mut register_of = vec![0; steps.len()];
        let mut busy_until: Vec<usize> = Vec::new();
        let is_constant = |id: usize| matches!(steps[id].action, Action::Compute(Scalar::Constant(_)));
        let (constants, others): (Vec<_>, Vec<_>) = (0..steps.len()).partition(|&id| is_constant(id));
        for (id, step) in constants.into_iter().chain(others).map(|id| (id, steps[id])) {
            let (Some(until), Action::Compute(scalar)) = (last_read[id], step.action) else { continue };
            let until = match scalar {
                Scalar::Constant(_) => usize::MAX,
                // One loaded value may stand for a whole run, so its last reader must not write over it.
                Scalar::Load(_) => until + 1,
                _ => until,
            };
            program.constants += usize::from(is_constant(id));
            let from = step.from.map(|arg| register_of[source(&steps, arg)]);
            let to = busy_until.iter().position(|&busy| busy <= id).unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(to + 1), 0);
            (busy_until[to], register_of[id]) = (until, to);
            if let Scalar::Load(port) | Scalar::Store(port) = scalar {
                program.ports_used |= 1 << port;
            }
            program.code.push(Instruction { scalar, to, from });
        }
        program.registers = busy_until.len();
        program
    }
}

/// The gradient of each argument of an instruction with result `y`, whose own gradient is `g`.
fn derivatives<'a>(scalar: Scalar, [a, b, _]: [Term<'a>; 3], y: Term<'a>, g: Term<'a>) -> [Option<Term<'a>>; 3] {
    let zero = g.constant(0.0);
    let one = |da| [Some(da), None, None];
    let two = |da, db| [Some(da), Some(db), None];
    match scalar {
        Scalar::Load(_) | Scalar::Store(_) | Scalar::Constant(_) | Scalar::AtMost | Scalar::Equal => [None; 3],
        Scalar::Floor | Scalar::TanhSlope | Scalar::Digamma => [None; 3],
        Scalar::Neg => one(-g),
        Scalar::Abs => one(g * a.sign()),
        Scalar::Rectify => one(y.select(g, zero)),
        Scalar::Sqrt => one(g / (y + y)),
        Scalar::Exp => one(g * y),
        Scalar::Ln => one(g / a),
        Scalar::Ln1p => one(g / (1.0 + a)),
        // Not from `y`, which has lost the digits that matter once it is close to 1.
        Scalar::Tanh => one(g * a.tanh_slope()),
        Scalar::Logistic => one(g * a.logistic_slope()),
        Scalar::Sin => one(g * a.cos()),
        Scalar::Cos => one(-(g * a.sin())),
        Scalar::Atan => one(g / (1.0 + a * a)),
        Scalar::Erf => one(g * FRAC_2_SQRT_PI * (-(a * a)).exp()),
        Scalar::LnGamma => one(g * a.digamma()),
        Scalar::Add => two(g, g),
        Scalar::Sub => two(g, -g),
        Scalar::Mul => two(g * b, g * a),
        // Not a / b^2, whose denominator overflows or vanishes long before the result does.
        Scalar::Div => two(g / b, -(g * (y / b))),
        // The limits at a zero exponent and at a zero base, where the formulas give 0 * infinity.
        Scalar::Pow => {
            two(b.equals(zero).select(zero, g * b * a.pow(b - 1.0)), a.equals(zero).select(zero, g * y * a.ln()))
        }
        Scalar::Select => [None, Some(a.select(g, zero)), Some(a.select(zero, g))],
    }
}

macro_rules! instructions {
    ($($name:ident($($arg:ident),*) = $scalar:ident;)*) => {
        impl Term<'_> {
            $(pub fn $name(self $(, $arg: Self)*) -> Self {
                self.recorder.record(Scalar::$scalar, &[self $(, $arg)*])
            })*
        }
    };
}

instructions! {
    abs() = Abs;
    rectify() = Rectify;
    sqrt() = Sqrt;
    exp() = Exp;
    ln() = Ln;
    ln_1p() = Ln1p;
    tanh() = Tanh;
    logistic() = Logistic;
    sin() = Sin;
    cos() = Cos;
    atan() = Atan;
    erf() = Erf;
    ln_gamma() = LnGamma;
    floor() = Floor;
    tanh_slope() = TanhSlope;
    digamma() = Digamma;
    pow(exponent) = Pow;
    at_most(other) = AtMost;
    equals(other) = Equal;
    select(then, otherwise) = Select;
}

impl Term<'_> {
    pub fn constant(self, value: f32) -> Self {
        self.recorder.constant(value)
    }

    /// The same value, with the given derivative for each of some terms in place of those of its arithmetic.
    /// That arithmetic may cancel, or multiply 0 by infinity, where the derivative itself is harmless.
    pub fn with_slopes(self, slopes: &[(Self, Self)]) -> Self {
        let detached = self.recorder.add_step(Action::Detach, &[self]);
        slopes.iter().fold(detached, |value, &(x, slope)| self.recorder.add_step(Action::Slope, &[value, x, slope]))
    }

    /// The same value, whose gradient goes to `other` unchanged.
    pub fn with_gradient_of(self, other: Self) -> Self {
        self.with_slopes(&[(other, self.constant(1.0))])
    }

    /// -1, 0 or 1.
    pub fn sign(self) -> Self {
        let zero = self.constant(0.0);
        zero.at_most(self) - self.at_most(zero)
    }

    /// Negated where `other` is negative.
    pub fn negated_as(self, other: Self) -> Self {
        self.constant(0.0).at_most(other).select(self, -self)
    }

    pub fn logistic_slope(self) -> Self {
        0.25 * (0.5 * self).tanh_slope()
    }
}

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.recorder.record(Scalar::Neg, &[self])
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Term<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.recorder.record(Scalar::$operator, &[self, other])
            }
        }

        impl $operator<f32> for Term<'_> {
            type Output = Self;

            fn $method(self, other: f32) -> Self {
                self.$method(self.constant(other))
            }
        }

        impl<'a> $operator<Term<'a>> for f32 {
            type Output = Term<'a>;

            fn $method(self, other: Term<'a>) -> Term<'a> {
                other.constant(self).$method(other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
