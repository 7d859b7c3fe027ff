//! What fping prints. It does not name its own host, so the file's name or a prefix must.

use foldhash::HashSet;
use tributary_model::wording::{counted, quoted};
use tributary_model::{Message, message};

use super::Pings;

/// What one line says of a target.
struct Report<'a> {
    sender: Option<&'a str>,
    target: &'a str,
    /// Round trips in milliseconds; nothing for a ping without an answer.
    pings: Vec<Option<f64>>,
    /// Whether it sums up pings that may have had lines of their own.
    is_summary: bool,
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    let ends = if text.contains('\n') { '\n' } else { '\r' };
    text.split(ends).map(str::trim_end)
}

/// Whether reports outnumber the other lines at the top, apart from those that fping adds.
pub(super) fn is_in(text: &str) -> bool {
    let top = &text[..text.floor_char_boundary(1 << 16)];
    let top = lines(top).filter(|line| !is_aside(line) && heading(line).is_none());
    let (reports, others): (Vec<_>, Vec<_>) = top.take(100).partition(|it| report(it).is_some());
    reports.len() > others.len()
}

pub(super) fn read(
    name: &str,
    text: &str,
    mut list: Pings,
    notes: &mut Vec<Message>,
) -> Result<String, String> {
    let (mut current, mut reports, mut unknown) = (None, Vec::new(), Vec::new());
    for (line, number) in lines(text).zip(1..) {
        match (heading(line), report(line)) {
            (Some(file), _) => current = Some(host_of(file)),
            (_, Some(report)) => {
                reports.push(Report { sender: report.sender.or(current), ..report })
            }
            _ => unknown.extend((!is_aside(line)).then_some(number)),
        }
    }
    let own = host_of(name);
    let summaries = reports.iter().filter(|it| it.is_summary);
    let summed_up: HashSet<_> = summaries.map(|it| (it.sender, it.target)).collect();
    if reports.iter().all(|it| it.pings.iter().all(Option::is_none)) {
        return Err("this output of fping has no latency; run it with -e, -c N or -C N".into());
    }
    for Report { sender, target, pings, is_summary } in &reports {
        if *is_summary || !summed_up.contains(&(*sender, *target)) {
            list.add(sender.unwrap_or(own), target, pings)?;
        }
    }
    notes.push(match reports.iter().any(|it| it.sender.is_none()) {
        true => {
            message!("read fping's output, and named its sender {} after the file", quoted(own))
        }
        false => "read fping's output".into(),
    });
    let skipped = counted(unknown.len(), "line");
    let first = unknown.first();
    notes.extend(
        first.map(|line| message!("skipped {skipped} without a latency, from line {line}")),
    );
    Ok(list.finish())
}

/// The host that a file is named after. Dots may be part of its name or address.
fn host_of(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let endings = [".gz", ".txt", ".log", ".out", ".fping"];
    endings.iter().fold(name, |name, ending| {
        match name.split_at_checked(name.len().saturating_sub(ending.len())) {
            Some((host, end)) if end.eq_ignore_ascii_case(ending) => host,
            _ => name,
        }
    })
}

/// The file that `head` or `tail` names above its lines.
fn heading(line: &str) -> Option<&str> {
    line.strip_prefix("==> ")?.strip_suffix(" <==")
}

/// Blank lines, comments, ICMP errors, the times of `-Q`, and the statistics of `-s`.
fn is_aside(line: &str) -> bool {
    let line = line.trim_start();
    const TOTALS: [&str; 9] =
        ["targets", "alive", "unreachable", "unknown", "timeouts", "ICMP", "other", "ms", "sec"];
    let mut words = line.split_whitespace();
    let is_total = words.next().is_some_and(|it| it.parse::<f64>().is_ok())
        && words.next().is_some_and(|it| TOTALS.contains(&it));
    line.is_empty()
        || is_total
        || line.starts_with('#')
        || line.starts_with("ICMP ")
        || line.starts_with('[') && line.ends_with(']') && !line.contains(' ')
}

fn report(line: &str) -> Option<Report<'_>> {
    // YAML whose colons are aligned looks the same, but for its indentation.
    if line.starts_with([' ', '\t', '-']) {
        return None;
    }
    let (names, pings, is_summary) = if let Some((names, rest)) = line.split_once(" : ") {
        let (pings, is_summary) = figures(rest.trim_start())?;
        (names, pings, is_summary)
    } else if let Some((names, rest)) = line.split_once(" is alive") {
        let ms = rest.strip_prefix(" (").and_then(|it| latency(it.split_once(" ms)")?.0));
        (names, ms.map(Some).into_iter().collect(), false)
    } else if let Some((names, ms)) = line.strip_suffix(" ms)").and_then(|it| it.rsplit_once(" ("))
    {
        (names, vec![Some(latency(ms)?)], false)
    } else {
        (line.strip_suffix(" is unreachable")?, vec![None], false)
    };
    // `-D` puts a time before the target, and `-A -n` its address behind it.
    let names = names.split_whitespace().filter(|it| !it.starts_with(['[', '(']));
    let (sender, target) = match names.take(3).collect::<Vec<_>>()[..] {
        [sender, target] => (Some(host_of(sender.trim_end_matches([':', ',']))), target),
        // `grep` joins a file's name to each line. An IPv6 address has more colons.
        [both] => match both.split_once(':').filter(|it| it.0.contains('.') || !it.1.contains(':'))
        {
            Some((file, target)) => (Some(host_of(file)), target),
            None => (None, both),
        },
        _ => return None,
    };
    // A table's cell may say the same.
    let is_host = !target.contains([',', ';', '"', '|']);
    is_host.then_some(Report { sender, target, pings, is_summary })
}

/// The pings behind a target's colon, and whether they are a summary.
fn figures(text: &str) -> Option<(Vec<Option<f64>>, bool)> {
    if text.starts_with("xmt/rcv/%loss") || text.starts_with("xmt/rcv/%return") {
        let mean = match text.split_once("min/avg/max = ") {
            Some((_, three)) => Some(latency(three.split('/').nth(1)?)?),
            None => None,
        };
        Some((vec![mean], true))
    } else if text.starts_with('[') {
        let (_, outcome) = text.split_once("], ")?;
        let ms = match outcome.starts_with("timed out") {
            true => None,
            false => Some(latency(outcome.split_once(" bytes, ")?.1.split_once(" ms")?.0)?),
        };
        Some((vec![ms], false))
    } else {
        let sample = |word| if word == "-" { Some(None) } else { latency(word).map(Some) };
        Some((text.split_whitespace().map(sample).collect::<Option<_>>()?, true))
    }
}

fn latency(word: &str) -> Option<f64> {
    word.parse().ok().filter(|ms: &f64| (0.0..f64::INFINITY).contains(ms))
}
