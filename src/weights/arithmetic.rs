//! Arithmetic on a parameter's values and gradient, outside any graph.

use super::Parameter;
use crate::backend::{Addr, Buffer, Command, Operands, Port, Recorder, Scaling, Term, UpdateSpan};
use crate::error::{Result, ensure};
use crate::fallible::{Span, TryGrow};
use crate::locks::lock;

impl Parameter {
    /// Multiplies the values.
    pub fn scale(&self, factor: f32) -> Result<()> {
        let _values = self.0.store.write()?;
        self.begin_change()?;
        self.scale_locked(factor)
    }

    /// Multiplies the gradient.
    pub fn scale_gradient(&self, factor: f32) -> Result<()> {
        let _locks = (self.0.store.read(), self.0.store.lock_gradients());
        let runs = self.gradient_runs(|at, len| Scaling { at, len, factor })?;
        // SAFETY: the runs lie in the gradient, and the locks keep everyone else out.
        unsafe { self.0.store.device.0.scale(&runs) }
    }

    /// Brings the values into the range from `low` to `high`. A NaN stays.
    pub fn clip(&self, low: f32, high: f32) -> Result<()> {
        ensure!(low <= high, "{} cannot be clipped to the range from {low} to {high}", self.name());
        let _values = self.0.store.write()?;
        self.begin_change()?;
        self.map(self.0.values(), [self.0.values()], self.shape().size(), |[x]| {
            let (low, high) = (x.constant(low), x.constant(high));
            x.at_most(low).select(low, high.at_most(x).select(high, x))
        })
    }

    /// Takes the values of a parameter of the same shape, from any model.
    pub fn copy_from(&self, other: &Self) -> Result<()> {
        let (to, from) = (self.shape(), other.shape());
        ensure!(to == from, "{}, of shape {from}, cannot be copied to {}, of shape {to}", other.name(), self.name());
        self.write_values(0, &other.values()?)
    }

    /// Adds to the gradient from position `start` on. The rows of a table that it covers count as looked up.
    pub fn add_to_gradient(&self, start: usize, addends: &[f32]) -> Result<()> {
        let range = self.check_range(start, addends.len())?;
        if range.is_empty() {
            return Ok(());
        }
        let (device, at) = (self.0.store.device, self.0.gradients().plus(start));
        let staged = Buffer::new(device, addends.len())?;
        // SAFETY: the buffer is new, and as long as the addends.
        unsafe { device.0.upload(addends, staged.addr())? };
        let _locks = (self.0.store.read(), self.0.store.lock_gradients());
        self.map(at, [at, staged.addr()], range.len(), |[gradient, addend]| gradient + addend)?;
        self.touch(range);
        Ok(())
    }

    /// The sum of the squares of the values.
    pub fn squared_norm(&self) -> Result<f64> {
        let _values = self.0.store.read();
        self.locked_squared_norm()
    }

    /// The sum of the squares of the gradient.
    pub fn squared_gradient_norm(&self) -> Result<f64> {
        let _locks = (self.0.store.read(), self.0.store.lock_gradients());
        self.locked_squared_gradient_norm()
    }

    /// Whether anything was added or written to the gradient since it was last cleared.
    pub fn has_gradient(&self) -> bool {
        lock(&self.0.touched).any()
    }

    /// Whether it got a gradient as a whole, as a table does when a graph uses it as a matrix.
    pub fn has_dense_gradient(&self) -> bool {
        lock(&self.0.touched).is_whole
    }

    /// The rows of a table that got a gradient one by one, in the order of their first use.
    pub fn touched_rows(&self) -> Result<Vec<u32>> {
        let mut rows = Vec::new();
        rows.try_extend(lock(&self.0.touched).rows().map(|row| row as u32))?;
        Ok(rows)
    }

    /// Needs `begin_change`.
    pub(crate) fn scale_locked(&self, factor: f32) -> Result<()> {
        // SAFETY: the run is all the values, and the caller keeps everyone else out.
        unsafe { self.0.store.device.0.scale(&[Scaling { at: self.0.values(), len: self.shape().size(), factor }]) }
    }

    /// Needs either lock.
    pub(crate) fn locked_squared_norm(&self) -> Result<f64> {
        self.settle()?;
        let span = UpdateSpan::for_norm(self.0.values(), self.shape().size());
        // SAFETY: the span is all the values, and the caller keeps writers out.
        unsafe { self.0.store.device.0.squared_gradient_norm(&[span]) }
    }

    /// Needs the locks for gradients.
    pub(crate) fn locked_squared_gradient_norm(&self) -> Result<f64> {
        // SAFETY: the spans lie in the gradient, and the caller keeps writers out.
        unsafe { self.0.store.device.0.squared_gradient_norm(&self.gradient_runs(UpdateSpan::for_norm)?) }
    }

    /// The parts of the gradient that may be non-zero, each made from its address and length.
    pub(super) fn gradient_runs<T>(&self, make: impl Fn(Addr, usize) -> T) -> Result<Vec<T>> {
        let (touched, at, mut runs) = (lock(&self.0.touched), self.0.gradients(), Vec::new());
        match self.row_shape().map(|row| row.size()) {
            Some(len) if !touched.is_whole => {
                runs.try_extend(touched.rows().map(|row| make(at.plus(row * len), len)))?
            }
            _ => runs.try_push(make(at, self.shape().size()))?,
        }
        Ok(runs)
    }

    /// Sets `len` values at `to` to a function of those at `from`, which may include `to`. As for `run`, the caller
    /// has locked all of them.
    pub(crate) fn map<const N: usize>(
        &self,
        to: Addr,
        from: [Addr; N],
        len: usize,
        function: impl for<'a> FnOnce([Term<'a>; N]) -> Term<'a>,
    ) -> Result<()> {
        let recorder = Recorder::default();
        recorder.store(N, function(std::array::from_fn(|port| recorder.load(port))));
        let tables: Vec<_> = from.into_iter().chain([to]).collect();
        let ports: Vec<_> =
            (0..=N as u32).map(|start| Port { table: Span { start, len: 1 }, ..Port::default() }).collect();
        let command = Command::Map { program: 0, ports: Span::tail_of(&ports, 0)?, columns: 1, len };
        let programs = &[recorder.finish()];
        self.0.store.run(&[command], Operands { tables: &tables, ports: &ports, programs, ..Operands::default() })
    }
}
