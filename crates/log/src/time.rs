//! The one form of time in an entry: UTC to the millisecond, so that text order is time order.

const SHAPE: &[u8] = b"0000-00-00T00:00:00.000Z";

/// The length of the time that `text` starts with, if the calendar has such a time.
pub fn time_length(text: &str) -> Option<usize> {
    let time = text.as_bytes().get(..SHAPE.len())?;
    let fits = |(byte, shape): (&u8, &u8)| match shape {
        b'0' => byte.is_ascii_digit(),
        _ => byte == shape,
    };
    if !time.iter().zip(SHAPE).all(fits) {
        return None;
    }
    let pair = |at: usize| u32::from(time[at] - b'0') * 10 + u32::from(time[at + 1] - b'0');
    let year = pair(0) * 100 + pair(2);
    let days = match pair(5) {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    let exists = (1..=days).contains(&pair(8)) && pair(11) < 24 && pair(14) < 60 && pair(17) < 60;
    exists.then_some(SHAPE.len())
}
