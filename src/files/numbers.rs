//! Numbers as text. DyNet writes C's `%+.8e`, so that form has fast paths, which give the same results as the slow ones.

use super::{Sink, quoted};
use crate::error::Result;

/// The length of a finite number in the `%+.8e` form, with the space after it.
pub(crate) const NUMBER_WIDTH: usize = 16;
const ZEROS: u64 = u64::from_le_bytes(*b"00000000");

/// Ten to the powers from -54 to 54, each within three roundings.
static POWERS: [f64; 109] = {
    let mut powers = [1.0; 109];
    let mut exponent = 1;
    while exponent <= 54 {
        let half = exponent / 2;
        powers[54 + exponent] = 10u128.pow(half as u32) as f64 * 10u128.pow((exponent - half) as u32) as f64;
        powers[54 - exponent] = 1.0 / powers[54 + exponent];
        exponent += 1;
    }
    powers
};

fn power_of_ten(exponent: i32) -> f64 {
    POWERS[(exponent + 54) as usize]
}

/// Reads a word as a decimal number, `nan` or `inf`. The error is a cause to report with its line.
pub(crate) fn parse_number(word: &[u8]) -> Result<f32, String> {
    match fast_float2::parse_partial::<f32, _>(word) {
        Ok((value, len)) if len == word.len() => {
            if value.is_infinite() && word.iter().any(u8::is_ascii_digit) {
                return Err(format!("{} is too large for a 32-bit float", quoted(word)));
            }
            Ok(value)
        }
        // Windows writes such as `-nan(ind)`.
        Ok((value, len)) if value.is_nan() && word[len] == b'(' && word.ends_with(b")") => Ok(value),
        Ok((_, len)) if word[len] == b',' => Err(format!(
            "{} is not a number: write decimals with a point, and put spaces between numbers",
            quoted(word)
        )),
        _ => Err(format!("{} is not a number", quoted(word))),
    }
}

/// Reads a word as a whole number that is not negative.
pub(crate) fn parse_count(word: &[u8]) -> Option<usize> {
    str::from_utf8(word).ok()?.parse().ok()
}

/// Reads `%+.8e` and a space. Any other text, and any number that needs more care, gives `None`.
#[inline(always)]
pub(super) fn parse_fixed(text: &[u8; NUMBER_WIDTH]) -> Option<f32> {
    let [sign, lead, b'.', fraction @ .., b'e', exponent_sign, tens, units, b' '] = *text else { return None };
    let [lead, tens, units] = [lead, tens, units].map(|digit| digit.wrapping_sub(b'0'));
    let fraction = u64::from_le_bytes(fraction).wrapping_sub(ZEROS);
    let all_digits = (fraction | fraction.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 == 0;
    // Signs are random, so they are handled without branches: '+' is 43 and '-' is 45.
    let [sign, exponent_sign] = [sign, exponent_sign].map(|sign| sign.wrapping_sub(b'+'));
    let exponent = (i32::from(tens) * 10 + i32::from(units)) * (1 - i32::from(exponent_sign));
    if !all_digits || (sign | exponent_sign) & !2 != 0 || lead.max(units) > 9 || exponent.abs() > 37 {
        return None;
    }
    let pairs = (fraction * 10 + (fraction >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let digits = u32::from(lead) * 100_000_000 + fours as u32 * 10_000 + (fours >> 32) as u32;
    let wide = f64::from(digits) * power_of_ten(exponent - 8);
    // Rounding twice is wrong only next to the midpoint of two floats.
    let near_midpoint = (wide.to_bits() & 0x1fff_ffff).abs_diff(0x1000_0000) < 16;
    let is_subnormal = lead == 0 && digits != 0;
    (!near_midpoint && !is_subnormal).then(|| f32::from_bits((wide as f32).to_bits() | u32::from(sign) << 30))
}

/// Whether the word is the beginning of a number in the `%+.8e` form, but not all of one.
pub(super) fn is_cut_fixed(word: &[u8]) -> bool {
    const FORM: &[u8] = b"+0.00000000e+00";
    let fits = |(&byte, &form): (&u8, &u8)| match form {
        b'+' => matches!(byte, b'+' | b'-'),
        b'0' => byte.is_ascii_digit(),
        _ => byte == form,
    };
    word.len() < FORM.len() && word.iter().zip(FORM).all(fits)
}

/// Writes each value as C's `%+.8e` does, followed by a space. The caller ends the line.
pub(crate) fn write_numbers(sink: &mut (impl Sink + ?Sized), values: &[f32]) -> Result<()> {
    let mut text = [0; 256 * NUMBER_WIDTH];
    for run in values.chunks(256) {
        let mut len = 0;
        for &value in run {
            let slot = &mut text[len..len + NUMBER_WIDTH];
            len += match nine_digits(value) {
                Some((digits, exponent)) => spell(slot, value, digits, exponent),
                None => spell_slowly(slot, value),
            };
        }
        sink.put(&text[..len])?;
    }
    Ok(())
}

/// The nine significant digits of a normal number or zero and its decimal exponent, where an `f64` settles them.
#[inline(always)]
fn nine_digits(value: f32) -> Option<(u32, i32)> {
    if !value.is_normal() {
        return (value.to_bits() << 1 == 0).then_some((0, 0));
    }
    let magnitude = f64::from(value.abs());
    // 1233 / 4096 is log10(2), closely enough for every exponent of an f32.
    let low = (((value.to_bits() >> 23 & 0xff) as i32 - 127) * 1233) >> 12;
    let exponent = low + i32::from(magnitude >= power_of_ten(low + 1));
    let scaled = magnitude * power_of_ten(8 - exponent);
    let whole = scaled as u32;
    let past_half = scaled - f64::from(whole) - 0.5;
    if past_half.abs() < 1e-5 {
        // Up to ten to the 12th, the product is exact, so a tie is a true one and goes to the even side.
        return ((-4..=8).contains(&exponent) && past_half == 0.0).then_some((whole + (whole & 1), exponent));
    }
    let digits = whole + u32::from(past_half > 0.0);
    (100_000_000..1_000_000_000).contains(&digits).then_some((digits, exponent))
}

#[inline(always)]
fn spell(slot: &mut [u8], value: f32, digits: u32, exponent: i32) -> usize {
    let fraction = u64::from(digits % 100_000_000);
    // Splits into halves, pairs and digits, with the lanes of one word divided at once.
    let fours = (fraction / 10_000) | (fraction % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = hundreds | (fours - hundreds * 100) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    let fraction = tens | (pairs - tens * 10) << 8;
    let (sign, size) = (|is_negative: bool| b'+' + 2 * u8::from(is_negative), exponent.unsigned_abs() as u8);
    slot[..3].copy_from_slice(&[sign(value.is_sign_negative()), b'0' + (digits / 100_000_000) as u8, b'.']);
    slot[3..11].copy_from_slice(&(fraction + ZEROS).to_le_bytes());
    slot[11..].copy_from_slice(&[b'e', sign(exponent < 0), b'0' + size / 10, b'0' + size % 10, b' ']);
    NUMBER_WIDTH
}

#[cold]
fn spell_slowly(slot: &mut [u8], value: f32) -> usize {
    let sign = if value.is_sign_negative() { '-' } else { '+' };
    let text = match format!("{:.8e}", value.abs()).split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(size) => format!("{sign}{digits}e-{size:0>2} "),
            None => format!("{sign}{digits}e+{exponent:0>2} "),
        },
        None => format!("{sign}{} ", if value.is_nan() { "nan" } else { "inf" }),
    };
    slot[..text.len()].copy_from_slice(text.as_bytes());
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(value: f32) -> String {
        let mut text = Vec::new();
        write_numbers(&mut text, &[value]).unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn ties_go_to_even_and_special_values_have_names() {
        let cases = [
            (0.0, "+0.00000000e+00 "),
            (-0.0, "-0.00000000e+00 "),
            (1.0 / 16384.0, "+6.10351562e-05 "),
            (1.0 + 1.0 / 512.0, "+1.00195312e+00 "),
            (1.0 + 3.0 / 512.0, "+1.00585938e+00 "),
            (f32::MAX, "+3.40282347e+38 "),
            (f32::from_bits(1), "+1.40129846e-45 "),
            (f32::NEG_INFINITY, "-inf "),
            (f32::NAN.copysign(1.0), "+nan "),
        ];
        cases.iter().for_each(|&(value, text)| assert_eq!(written(value), text));
    }

    #[test]
    fn fast_writing_is_exact_and_reads_back() {
        let round_numbers = (-37..39).map(|exponent| (power_of_ten(exponent) as f32).to_bits());
        let spread = (0..=u32::MAX).step_by(40_009).chain(round_numbers.flat_map(|bits| bits - 2..bits + 3));
        for value in spread.map(f32::from_bits).filter(|value| value.is_finite()) {
            let (text, mut exact) = (written(value), [0; NUMBER_WIDTH]);
            spell_slowly(&mut exact, value);
            assert_eq!(text.as_bytes(), exact);
            let read = parse_fixed(&exact).unwrap_or_else(|| parse_number(&exact[..15]).unwrap());
            assert_eq!(read.to_bits(), value.to_bits(), "{text}");
        }
    }

    #[test]
    fn fast_reading_agrees_with_the_standard_library_on_any_text() {
        for original in [*b"+1.67772170e+07 ", *b"-9.87654321e-30 ", *b"+0.00000001e-37 "] {
            for (position, byte) in (0..NUMBER_WIDTH).flat_map(|position| (0..=255).map(move |byte| (position, byte))) {
                let mut text = original;
                text[position] = byte;
                if let Some(value) = parse_fixed(&text) {
                    assert_eq!(str::from_utf8(&text).unwrap().strip_suffix(' ').unwrap().parse(), Ok(value));
                }
            }
        }
    }

    #[test]
    fn other_spellings_are_read_and_other_words_refused() {
        for word in ["1.5", "+1.5", "15E-1", ".15e+001", "01.50"] {
            assert_eq!(parse_number(word.as_bytes()), Ok(1.5));
        }
        assert_eq!(parse_number(b"-Infinity"), Ok(f32::NEG_INFINITY));
        assert!(["+nan", "NaN", "-nan(ind)"].iter().all(|word| parse_number(word.as_bytes()).unwrap().is_nan()));
        assert!(["", "1,5", "1e", "1e39", "--1", "1.5x"].iter().all(|word| parse_number(word.as_bytes()).is_err()));
    }
}
