//! A trainer's state in DyNet's `#Trainer#` text format. docs/training.md describes it.

use std::fmt;
use std::io::Read;
use std::path::Path;

use super::trained::{Trained, room};
use super::{Average, Averaging, Method, Progress, Trainer, TrainerOptions, TrainerState};
use crate::error::{Error, Result};
use crate::fallible::TryGrow;
use crate::files::{Lines, Sink, parse_number, quoted, replace_file, words, write_numbers};

/// What begins the line of a parameter, and of a table. A section lists all its parameters before its tables.
const LABELS: [&str; 2] = ["#Parameter#", "#LookupParameter#"];
const MOMENTS: [TrainerState; 3] = [TrainerState::Moment(0), TrainerState::Moment(1), TrainerState::Moment(2)];

/// A title with two counts, and then a line for each state of each parameter that they cover.
#[derive(Clone, Copy)]
struct Section(&'static str, &'static [TrainerState]);

const HEADER: Section = Section("#Trainer#", &[]);
const AVERAGES: Section = Section("#MA#", &[TrainerState::Average]);
const KEPT_WEIGHTS: Section = Section("#Weights#", &[TrainerState::KeptWeights]);

impl Method {
    fn section(self) -> Option<Section> {
        let title = match self {
            Self::Sgd | Self::CyclicalSgd => return None,
            Self::Momentum => "#MomentumSGDTrainer#",
            Self::Adagrad => "#AdagradTrainer#",
            Self::Adadelta => "#AdadeltaTrainer#",
            Self::RmsProp => "#RMSPropTrainer#",
            Self::Adam => "#AdamTrainer#",
            Self::Amsgrad => "#AmsgradTrainer#",
            Self::ExponentiatedGradient => "#EGTrainer#",
            Self::AdamW => "#AdamWTrainer#",
        };
        Some(Section(title, &MOMENTS[..self.moments()]))
    }

    /// The settings on the line that follows its section. Exponentiated gradient has a line of another kind.
    fn settings(self, options: &mut TrainerOptions) -> Vec<&mut f32> {
        let TrainerOptions { beta1, beta2, epsilon, weight_decay, .. } = options;
        match self {
            Self::Sgd | Self::CyclicalSgd | Self::ExponentiatedGradient => Vec::new(),
            Self::Momentum => vec![beta1],
            Self::Adagrad => vec![epsilon],
            Self::Adadelta | Self::RmsProp => vec![epsilon, beta2],
            Self::Adam | Self::Amsgrad => vec![beta1, beta2, epsilon],
            Self::AdamW => vec![beta1, beta2, epsilon, weight_decay],
        }
    }

    /// Whether an update takes the root of this state.
    fn holds_squares(self, state: TrainerState) -> bool {
        match state {
            TrainerState::Moment(0) => matches!(self, Self::Adagrad | Self::Adadelta | Self::RmsProp),
            TrainerState::Moment(_) => true,
            TrainerState::Average | TrainerState::KeptWeights => false,
        }
    }
}

impl Trainer {
    /// Saves the state, replacing the file atomically. With the model saved too, training resumes exactly.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        replace_file(path.as_ref(), |output| self.write(output)).map_err(|error| error.during("save"))
    }

    /// The same in memory.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).map(|()| bytes)
    }

    /// Loads the state of a trainer with the same method. A failure changes nothing.
    ///
    /// Parameters are matched by order and size, and any that the file lacks start afresh.
    pub fn load(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.read(Lines::open(path.as_ref()), true)
    }

    /// The same from memory.
    pub fn load_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.read(Ok(Lines::new(bytes, "the trainer's state")), true)
    }

    /// The same from a stream that may go on. If no read gives more than a line, nothing past the state is taken.
    pub fn load_stream(&mut self, input: impl Read) -> Result<()> {
        self.read(Ok(Lines::new(input, "the trainer's state")), false)
    }

    /// The positions of the parameters, and of the tables, that `include` accepts.
    fn positions(&self, include: impl Fn(&Trained) -> bool) -> Result<[Vec<usize>; 2]> {
        let mut positions = [Vec::new(), Vec::new()];
        for (position, trained) in self.trained.iter().enumerate().filter(|(_, trained)| include(trained)) {
            positions[usize::from(trained.parameter.rows().is_some())].try_push(position)?;
        }
        Ok(positions)
    }

    fn write(&self, sink: &mut impl Sink) -> Result<()> {
        let (mut options, Progress { updates, restarted_at, cycle_position, .. }) = (self.options, self.progress);
        self.write_section(sink, HEADER)?;
        let mut line = Line::default()
            .numbers(&[options.learning_rate])?
            .flag(options.clipping)
            .numbers(&[options.clip_threshold])?;
        // DyNet counts in a float.
        line = if updates <= 1 << f32::MANTISSA_DIGITS { line.numbers(&[updates as f32])? } else { line.word(updates) };
        line = match self.averaging {
            None => line.numbers(&[0.0])?.word("None +0 +0 1 0"),
            Some(Averaging { average, period, samples, is_swapped, has_weights }) => {
                let line = match average {
                    Average::Cumulative => line.numbers(&[0.0])?.word("Cumulative"),
                    Average::Exponential(beta) => line.numbers(&[beta])?.word("Exponential"),
                };
                line.flag(is_swapped).flag(has_weights).word(period).word(samples)
            }
        };
        let is_exponentiated = self.method == Method::ExponentiatedGradient;
        if restarted_at != 0 || (options.cyclical && !is_exponentiated && cycle_position != updates) {
            line = line.word(restarted_at).word(cycle_position);
        }
        line.end(sink)?;

        sink.put(if self.averaging.is_some() { b"[MA:TRUE]\n" } else { b"[MA:FALSE]\n" })?;
        self.averaging.iter().try_for_each(|_| self.write_section(sink, AVERAGES))?;
        if let Some(section) = self.method.section() {
            self.write_section(sink, section)?;
            let line = if is_exponentiated {
                let cycle = [options.cycle_min, options.cycle_max, options.cycle_steps, options.cycle_gamma];
                let line = Line::default().numbers(&[0.0, 0.0, options.beta1])?;
                line.numbers(if options.cyclical { &cycle } else { &[0.0; 4] })?
                    .word(cycle_position)
                    .flag(options.cyclical)
            } else {
                self.method
                    .settings(&mut options)
                    .into_iter()
                    .try_fold(Line::default(), |line, value| line.numbers(&[*value]))?
            };
            line.end(sink)?;
        }
        if self.averaging.is_some_and(|averaging| averaging.is_swapped && averaging.has_weights) {
            self.write_section(sink, KEPT_WEIGHTS)?;
        }
        Ok(())
    }

    fn write_section(&self, sink: &mut impl Sink, Section(title, states): Section) -> Result<()> {
        let positions = self.positions(|trained| states.iter().all(|&state| trained.buffer(state).is_some()))?;
        Line::default().word(title).word(positions[0].len()).word(positions[1].len()).end(sink)?;
        for (label, state, position) in entries(&positions, states) {
            let values = self.state(position, state)?.unwrap_or_default();
            sink.put(format!("{label} {} ", values.len()).as_bytes())?;
            write_numbers(sink, &values)?;
            sink.put(b"\n")?;
        }
        Ok(())
    }

    fn read(&mut self, lines: Result<Lines<'_>>, is_all: bool) -> Result<()> {
        let outcome = lines.and_then(|lines| {
            self.adopt_new_parameters()?;
            let loaded = Reader { trainer: self, lines, tensors: Vec::new() }.read(is_all)?;
            self.install(loaded)
        });
        outcome.map_err(|error| error.during("load"))
    }

    fn install(&mut self, Loaded { options, progress, averaging, tensors }: Loaded) -> Result<()> {
        let mut places = Vec::new();
        for &(position, state, _) in &tensors {
            let Trained { parameter, moments, average, spare, .. } = &mut self.trained[position];
            places.try_push(match state {
                TrainerState::Moment(moment) => moments[moment].addr(),
                TrainerState::Average => room(average, parameter)?,
                TrainerState::KeptWeights => room(spare, parameter)?,
            })?;
        }
        self.restart()?;
        self.trained.iter_mut().for_each(|trained| (trained.has_average, trained.has_spare) = (false, false));
        for ((position, state, values), to) in tensors.into_iter().zip(places) {
            // SAFETY: the values and the buffer, which only this trainer uses, both have the parameter's size.
            unsafe { self.model.store().device.0.upload(&values, to)? };
            self.trained[position].has_average |= state == TrainerState::Average;
            self.trained[position].has_spare |= state == TrainerState::KeptWeights;
        }
        (self.options, self.progress, self.averaging) = (options, progress, averaging);
        Ok(())
    }
}

/// The lines of a section, in order.
fn entries(
    positions: &[Vec<usize>; 2],
    states: &[TrainerState],
) -> impl Iterator<Item = (&'static str, TrainerState, usize)> {
    LABELS.into_iter().zip(positions).flat_map(move |(label, positions)| {
        states.iter().flat_map(move |&state| positions.iter().map(move |&position| (label, state, position)))
    })
}

/// A short line being written, with a space after each word.
#[derive(Default)]
struct Line(Vec<u8>);

impl Line {
    fn numbers(mut self, values: &[f32]) -> Result<Self> {
        write_numbers(&mut self.0, values).map(|()| self)
    }

    fn word(mut self, word: impl fmt::Display) -> Self {
        self.0.extend(format!("{word} ").bytes());
        self
    }

    fn flag(self, flag: bool) -> Self {
        self.word(if flag { "+1" } else { "+0" })
    }

    fn end(self, sink: &mut impl Sink) -> Result<()> {
        sink.put(self.0.trim_ascii_end())?;
        sink.put(b"\n")
    }
}

/// All that a file holds, checked, before any of it replaces the trainer's.
struct Loaded {
    options: TrainerOptions,
    progress: Progress,
    averaging: Option<Averaging>,
    tensors: Vec<(usize, TrainerState, Vec<f32>)>,
}

struct Reader<'a> {
    trainer: &'a Trainer,
    lines: Lines<'a>,
    tensors: Vec<(usize, TrainerState, Vec<f32>)>,
}

impl Reader<'_> {
    fn read(mut self, is_all: bool) -> Result<Loaded> {
        let (method, mut options, mut progress) = (self.trainer.method, self.trainer.options, self.trainer.progress);
        self.section(HEADER)?;
        let mut averaging = self.shared_settings(&mut options, &mut progress)?;
        match (&self.line("[MA:TRUE] or [MA:FALSE]")?[..], &mut averaging) {
            (b"[MA:TRUE]", _) => self.section(AVERAGES)?,
            // DyNet saves neither the averages nor the weights while they are swapped. The model's values must serve.
            (b"[MA:FALSE]", Some(averaging)) => averaging.is_swapped = false,
            (b"[MA:FALSE]", None) => {}
            (other, _) => return Err(self.expected("[MA:TRUE] or [MA:FALSE]", other)),
        }
        if let Some(section) = method.section() {
            self.section(section)?;
            self.method_settings(&mut options, &mut progress)?;
        }
        if averaging.is_some_and(|averaging| averaging.is_swapped && averaging.has_weights) {
            self.section(KEPT_WEIGHTS)?;
        }
        method.check(&options).map_err(|cause| self.lines.error(format_args!("in the settings so far, {cause}")))?;
        let mut word = Vec::new();
        if is_all && self.lines.read_word(&mut word)? {
            return Err(
                self.expected(format_args!("the end of the state of a trainer with the method {method:?}"), &word)
            );
        }
        Ok(Loaded { options, progress, averaging, tensors: self.tensors })
    }

    fn shared_settings(&mut self, options: &mut TrainerOptions, progress: &mut Progress) -> Result<Option<Averaging>> {
        let line = self.line("the trainer's settings")?;
        let fields: Vec<_> = words(&line).take(13).collect();
        let [rate, clipping, threshold, updates, beta, mode, is_swapped, has_weights, period, samples, ref more @ ..] =
            fields[..]
        else {
            return Err(self.expected("10 settings", &line));
        };
        (options.learning_rate, options.clipping) = (self.number(rate)?, self.flag(clipping)?);
        (options.clip_threshold, progress.updates) = (self.number(threshold)?, self.count(updates)?);
        (progress.restarted_at, progress.cycle_position) = match *more {
            [] => (0, if options.cyclical { progress.updates } else { 0 }),
            [restarted_at, cycle_position] => (self.count(restarted_at)?, self.count(cycle_position)?),
            _ => return Err(self.expected("10 or 12 settings", &line)),
        };
        if progress.restarted_at > progress.updates {
            return Err(self.lines.error("the restart comes after the last update"));
        }
        let (beta, period, samples) = (self.number(beta)?, self.count(period)?, self.count(samples)?);
        let (is_swapped, has_weights) = (self.flag(is_swapped)?, self.flag(has_weights)?);
        let average = match mode {
            b"None" => return Ok(None),
            b"Cumulative" => Average::Cumulative,
            b"Exponential" => Average::Exponential(beta),
            _ => return Err(self.expected("None, Cumulative or Exponential", mode)),
        };
        let fresh = Averaging::new(average, period).map_err(|cause| self.lines.error(cause))?;
        Ok(Some(Averaging { samples, is_swapped, has_weights, ..fresh }))
    }

    fn method_settings(&mut self, options: &mut TrainerOptions, progress: &mut Progress) -> Result<()> {
        const WHAT: &str = "the method's settings";
        if self.trainer.method != Method::ExponentiatedGradient {
            let settings = self.trainer.method.settings(options);
            let mut values = vec![0.0; settings.len()];
            self.lines.read_numbers(&mut values, WHAT)?;
            settings.into_iter().zip(values).for_each(|(setting, value)| *setting = value);
            return Ok(());
        }
        // The first two are DyNet's scratch values.
        let line = self.line(WHAT)?;
        let [_, _, momentum, low, high, steps, gamma, position, cyclical] =
            words(&line).take(10).collect::<Vec<_>>()[..]
        else {
            return Err(self.expected("9 settings", &line));
        };
        (options.beta1, options.cyclical) = (self.number(momentum)?, self.flag(cyclical)?);
        progress.cycle_position = self.count(position)?;
        if options.cyclical {
            (options.cycle_min, options.cycle_max) = (self.number(low)?, self.number(high)?);
            (options.cycle_steps, options.cycle_gamma) = (self.number(steps)?, self.number(gamma)?);
        }
        Ok(())
    }

    fn section(&mut self, Section(title, states): Section) -> Result<()> {
        let (line, mut positions) = (self.line(title)?, self.trainer.positions(|_| true)?);
        let counts = match words(&line).take(4).collect::<Vec<_>>()[..] {
            [found, parameters, tables] if found == title.as_bytes() => [self.count(parameters)?, self.count(tables)?],
            _ => return Err(self.expected(format_args!("{title} and two counts"), &line)),
        };
        for ((positions, count), kind) in positions.iter_mut().zip(counts).zip(["parameters", "lookup tables"]) {
            if count > positions.len() {
                return Err(self
                    .lines
                    .error(format_args!("it covers {count} {kind}, and the model has {}", positions.len())));
            }
            positions.truncate(count);
        }
        entries(&positions, states).try_for_each(|(label, state, position)| self.tensor(label, state, position))
    }

    fn tensor(&mut self, label: &str, state: TrainerState, position: usize) -> Result<()> {
        let (parameter, mut word, mut values) = (&self.trainer.trained[position].parameter, Vec::new(), Vec::new());
        let (name, shape) = (parameter.name(), parameter.shape());
        self.lines.read_word(&mut word)?;
        if word != label.as_bytes() {
            return Err(self.expected(format_args!("{label} for {name}"), &word));
        }
        self.lines.read_word(&mut word)?;
        if self.count::<usize>(&word)? != shape.size() {
            return Err(self.expected(format_args!("the size {} for {name}, of shape {shape}", shape.size()), &word));
        }
        values.try_resize(shape.size(), 0.0)?;
        self.lines.read_numbers(&mut values, name)?;
        if matches!(state, TrainerState::Moment(_)) && values.iter().any(|value| value.is_nan()) {
            return Err(self.lines.error(format_args!("{name}: a moment is NaN")));
        }
        if self.trainer.method.holds_squares(state) && values.iter().any(|&value| value < 0.0) {
            return Err(self.lines.error(format_args!("{name}: a sum of squares is negative")));
        }
        self.tensors.try_push((position, state, values))
    }

    fn line(&mut self, what: &str) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        if self.lines.read_line(&mut line)? { Ok(line) } else { Err(self.expected(what, &[])) }
    }

    fn expected(&self, what: impl fmt::Display, found: &[u8]) -> Error {
        let found = if found.is_empty() { "the end of the text".to_owned() } else { quoted(found) };
        self.lines.error(format_args!("expected {what}, found {found}"))
    }

    fn number(&self, word: &[u8]) -> Result<f32> {
        parse_number(word).map_err(|cause| self.lines.error(cause))
    }

    /// A whole number, which may be written as a float.
    fn count<T: TryFrom<u64>>(&self, word: &[u8]) -> Result<T> {
        let text = str::from_utf8(word).unwrap_or_default();
        let whole = |value: f64| (value as u64 as f64 == value).then_some(value as u64);
        let count = text.parse().ok().or_else(|| text.parse().ok().and_then(whole));
        count.and_then(|count| T::try_from(count).ok()).ok_or_else(|| self.expected("a count", word))
    }

    fn flag(&self, word: &[u8]) -> Result<bool> {
        match self.count::<u8>(word) {
            Ok(flag @ (0 | 1)) => Ok(flag == 1),
            _ => Err(self.expected("0 or 1", word)),
        }
    }
}
