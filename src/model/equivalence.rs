//! Whether two spellings mean one amount, as `1000m` and `1` do, or `1h` and `1h0m0s`.

use serde_json::Value;

pub fn is_same_amount(left: &Value, right: &Value) -> bool {
    let (Some(left), Some(right)) = (spelling(left), spelling(right)) else {
        return false;
    };
    let agree = |read: fn(&str) -> Option<f64>| {
        read(&left).zip(read(&right)).is_some_and(|(left, right)| (left - right).abs() <= left.abs() * 1e-14)
    };
    agree(quantity) || agree(seconds)
}

fn spelling(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The number that `text` starts with, and the rest.
fn split_number(text: &str) -> Option<(f64, &str)> {
    let length = text.find(|c: char| !c.is_ascii_digit() && !"+-.".contains(c)).unwrap_or(text.len());
    Some((text[..length].parse().ok()?, &text[length..]))
}

fn quantity(text: &str) -> Option<f64> {
    let (number, suffix) = split_number(text)?;
    let power =
        |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).and_then(|at| i32::try_from(at).ok());
    let decimal = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|at| 1000_f64.powi(at - 3));
    let binary = power(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|at| 1024_f64.powi(at + 1));
    let exponent = || Some(10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?));
    Some(number * decimal.or(binary).or_else(exponent)?)
}

/// A duration as Go writes it.
fn seconds(mut text: &str) -> Option<f64> {
    const UNITS: [(&str, f64); 7] =
        [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let mut total = 0.0;
    loop {
        let (number, rest) = split_number(text)?;
        let (unit, factor) = UNITS.into_iter().find(|(unit, _)| rest.starts_with(unit))?;
        total += number * factor;
        text = &rest[unit.len()..];
        if text.is_empty() {
            return Some(total);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn knows_quantities_and_durations() {
        let same = [
            json!(["1000m", "1"]),
            json!([0.5, "500m"]),
            json!(["1024Mi", "1Gi"]),
            json!(["1e3", "1k"]),
            json!(["90m", "1h30m0s"]),
        ];
        let different =
            [json!(["1G", "1Gi"]), json!(["1h", "1"]), json!(["", ""]), json!(["web", "web"]), json!([true, 1])];
        assert!(same.iter().all(|pair| is_same_amount(&pair[0], &pair[1])));
        assert!(!different.iter().any(|pair| is_same_amount(&pair[0], &pair[1])));
    }
}
