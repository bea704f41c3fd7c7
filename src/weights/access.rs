//! Reading and writing a parameter from the host.

use std::ops::Range;

use super::Parameter;
use crate::backend::{Addr, Block, Command, Operands, Target};
use crate::error::{Error, Result, ensure};
use crate::fallible::{Span, TryGrow};
use crate::locks::lock;

impl Parameter {
    /// A copy of the values, column-major.
    pub fn values(&self) -> Result<Vec<f32>> {
        self.collect(|values| self.read_values(0, values))
    }

    /// A copy of the gradient gathered since the last update.
    pub fn gradient(&self) -> Result<Vec<f32>> {
        self.collect(|gradient| self.read_gradient(0, gradient))
    }

    fn collect(&self, read: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        values.try_resize(self.shape().size(), 0.0)?;
        read(&mut values)?;
        Ok(values)
    }

    /// Copies the values from position `start` on into `to`.
    pub fn read_values(&self, start: usize, to: &mut [f32]) -> Result<()> {
        let _values = self.0.store.read();
        self.download(start, to)
    }

    /// Reads values. Needs either lock.
    pub(crate) fn download(&self, start: usize, to: &mut [f32]) -> Result<()> {
        self.settle_range(self.check_range(start, to.len())?)?;
        // SAFETY: the range was checked, and the caller keeps writers out.
        unsafe { self.0.store.device.0.download(self.0.values().plus(start), to) }
    }

    /// Copies the gradient from position `start` on into `to`.
    pub fn read_gradient(&self, start: usize, to: &mut [f32]) -> Result<()> {
        self.check_range(start, to.len())?;
        let _locks = (self.0.store.read(), self.0.store.lock_gradients());
        // SAFETY: the range was checked, and the locks keep writers out.
        unsafe { self.0.store.device.0.download(self.0.gradients().plus(start), to) }
    }

    /// Replaces the values from position `start` on.
    pub fn write_values(&self, start: usize, from: &[f32]) -> Result<()> {
        self.check_range(start, from.len())?;
        let _values = self.0.store.write()?;
        self.save_for_lease()?;
        self.upload(start, from)
    }

    /// Writes values, which the caller has locked or not yet shared.
    pub(crate) fn upload(&self, start: usize, from: &[f32]) -> Result<()> {
        self.settle_range(self.check_range(start, from.len())?)?;
        // SAFETY: the range was checked, and the caller keeps everyone else out.
        unsafe { self.0.store.device.0.upload(from, self.0.values().plus(start)) }
    }

    /// Replaces the gradient from position `start` on.
    pub fn write_gradient(&self, start: usize, from: &[f32]) -> Result<()> {
        let range = self.check_range(start, from.len())?;
        let _locks = (self.0.store.read(), self.0.store.lock_gradients());
        self.touch(range);
        // SAFETY: the range was checked, and the locks keep everyone else out.
        unsafe { self.0.store.device.0.upload(from, self.0.gradients().plus(start)) }
    }

    /// Records that the gradient may be non-zero at some positions. Needs the locks for gradients.
    pub(super) fn touch(&self, range: Range<usize>) {
        let mut touched = lock(&self.0.touched);
        match self.row_shape().map(|row| row.size()) {
            _ if range.is_empty() => {}
            Some(row) => (range.start / row..range.end.div_ceil(row)).for_each(|row| touched.mark(row)),
            None => touched.is_whole = true,
        }
    }

    /// Sets the gradient to zero.
    pub fn clear_gradient(&self) -> Result<()> {
        let _locks = (self.0.store.read(), self.0.store.lock_gradients());
        self.clear_locked_gradient()
    }

    /// Like `clear_locked_gradient`, but leaves out the rows of a table that were not looked up.
    pub(crate) fn clear_touched_gradient(&self) -> Result<()> {
        self.run(&self.gradient_runs(|at, len| Command::Fill { at, len, value: 0.0 })?, &[])?;
        lock(&self.0.touched).clear();
        Ok(())
    }

    /// Needs the locks for gradients.
    pub(crate) fn clear_locked_gradient(&self) -> Result<()> {
        let fill = Command::Fill { at: self.0.gradients(), len: self.shape().size(), value: 0.0 };
        self.run(&[fill], &[])?;
        lock(&self.0.touched).clear();
        Ok(())
    }

    /// Host pointers to the values and the gradient, which never move. Accesses through them take no lock.
    pub(crate) fn host_pointers(&self) -> Result<[*mut f32; 2]> {
        let pointer = |at| self.0.store.device.0.host_pointer(at);
        let pointers = pointer(self.0.values()).zip(pointer(self.0.gradients()));
        pointers.map(Into::into).ok_or_else(|| Error::invalid("the parameter is not in the host's memory"))
    }

    /// The first of `host_pointers`, with the promise that it shows the true values from now on.
    pub(crate) fn exposed_values(&self) -> Result<*mut f32> {
        let ([values, _], _values) = (self.host_pointers()?, self.0.store.read());
        self.expose().map(|()| values)
    }

    /// Readies all the values to be changed in place. Needs the write lock. A failure changes nothing that shows.
    pub(crate) fn begin_change(&self) -> Result<()> {
        self.settle()?;
        self.save_for_lease()
    }

    /// Lets the graphs that read the values keep a copy. Needs the write lock.
    pub(crate) fn save_for_lease(&self) -> Result<()> {
        let Some(saved) = self.room_for_lease()? else { return Ok(()) };
        let [from, to] = [0, 1].map(|start| Span { start, len: 1 });
        let copy = Command::Copy { from, to: Target::replace(to), block: Block::contiguous(self.shape().size()) };
        self.run(&[copy], &[self.0.values(), saved.addr()])?;
        self.end_lease(saved);
        Ok(())
    }

    /// Runs commands that touch only this parameter's memory, which the caller has locked or not yet shared.
    pub(crate) fn run(&self, commands: &[Command], tables: &[Addr]) -> Result<()> {
        self.0.store.run(commands, Operands { tables, ..Operands::default() })
    }

    pub(super) fn check_range(&self, start: usize, len: usize) -> Result<Range<usize>> {
        let (name, shape) = (self.name(), self.shape());
        let fits = start.checked_add(len).is_some_and(|end| end <= shape.size());
        ensure!(fits, "{len} values from position {start} do not fit in {name}, of shape {shape}");
        Ok(start..start + len)
    }
}
