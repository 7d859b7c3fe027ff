//! Draws a diagram: a card for each node with its operators, and the routes between them.

use tributary_formats::Binding;
use tributary_model::wording::{count, counted};

use super::diagram::{Card, Chip, Diagram, Wire};
use super::grouping::Detail;
use super::layout::{Arrow, Layout, Spot};
use super::shortened;
use crate::chart::rounded;
use crate::markup::{escaped, put};
use crate::style::{IDLE, INK, MUTED};

const TITLE_HEIGHT: f64 = 22.0;
const ROW_HEIGHT: f64 = 18.0;
const PADDING: f64 = 6.0;
const LONGEST_TITLE: usize = 26;
/// From one query's line to the next on a link, and from one dot to the next on a chip.
const LANE: f64 = 3.0;
const DOT: f64 = 9.0;
/// How far an arrow within a column swings out.
const SWING: f64 = 30.0;

pub(super) const DASHED: &str = r#" stroke-dasharray="6 4""#;
pub(super) const UNUSED: &str = r##"stroke="#d3dae1" stroke-width="1""##;

/// About how wide a text is. Sans-serif fonts are narrower than this on average.
pub(super) fn width_of(text: &str, font_size: f64) -> f64 {
    let em = |sign: char| match sign {
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 0.92,
        'A'..='Z' => 0.74,
        '\0'..='\u{2e7f}' => 0.59,
        _ => 1.05,
    };
    font_size * text.chars().map(em).sum::<f64>()
}

/// The drawing, from the origin, and its size.
pub(super) fn draw(diagram: &Diagram) -> (String, [f64; 2]) {
    let (cards, wires) = (&diagram.cards, &diagram.wires);
    // Of an unused link that goes both ways one line is enough, and none beside a used one.
    let is_shown = |&(&[from, to], wire): &(&[usize; 2], &Wire)| {
        wire.links > 0 || wires.get(&[to, from]).is_none_or(|back| back.links == 0 && from < to)
    };
    let shown: Vec<(&[usize; 2], &Wire)> = wires.iter().filter(is_shown).collect();
    let arrow = |&(&ends, wire): &(&[usize; 2], &Wire)| Arrow {
        ends,
        breadth: 2.0 + LANE * wire.lane_count() as f64,
        leads: wire.links > 0 || !wires.contains_key(&[ends[1], ends[0]]),
    };
    let arrows: Vec<Arrow> = shown.iter().map(arrow).collect();
    let sizes: Vec<[f64; 2]> = cards.iter().map(|card| size_of(diagram, card)).collect();
    let sinks: Vec<u32> =
        (0..cards.len() as u32).filter(|&it| cards[it as usize].is_sink).collect();
    let layout = Layout::of(&sizes, &sinks, &arrows);

    let (mut unused, mut used) = (String::new(), String::new());
    for ((&[from, to], wire), ports) in shown.iter().copied().zip(ports(&layout, &arrows)) {
        if wire.links == 0 {
            put!(unused, r#"<path d="{}"/>"#, curve(&ports, 0.0));
            continue;
        }
        let ends = escaped(&format!("{} → {}", cards[from].title, cards[to].title));
        let (links, rate) = (counted(wire.links, "link"), rounded(wire.rate));
        put!(used, "<g><title>{ends}: {rate} rows/s over {links}</title>");
        draw_lanes(&mut used, wire, &ports);
        put!(used, "</g>");
    }
    let mut out = String::new();
    put!(
        out,
        r#"<g fill="none" {UNUSED}>{unused}</g><g fill="none" stroke-width="1.9">{used}</g>"#
    );
    cards
        .iter()
        .zip(&layout.spots)
        .for_each(|(card, spot)| draw_card(&mut out, diagram, card, spot));
    (out, [layout.size[0] + SWING, layout.size[1]])
}

/// Where an arrow meets a spot: the point, and the side, which is 1 on the right and -1 on the left.
type Port = ([f64; 2], f64);

/// Each arrow's ports in pairs, a pair for each gap that it crosses. Those on one side of a spot are
/// spread over it, in the order of where they lead.
fn ports(layout: &Layout, arrows: &[Arrow]) -> Vec<Vec<Port>> {
    let (spots, mut all) = (&layout.spots, Vec::new());
    let mut sides = vec![[Vec::new(), Vec::new()]; spots.len()];
    for (arrow, path) in layout.paths.iter().enumerate() {
        let mut ports = Vec::new();
        for [own, other] in path.windows(2).flat_map(|it| [[it[0], it[1]], [it[1], it[0]]]) {
            let (spot, is_right) = (spots[own], spots[other].column <= spots[own].column);
            sides[own][usize::from(is_right)].push((spots[other].at[1], arrow, ports.len()));
            let x = spot.at[0] + if is_right { spot.size[0] } else { 0.0 };
            ports.push(([x, spot.at[1]], if is_right { 1.0 } else { -1.0 }));
        }
        all.push(ports);
    }
    for (spot, side) in spots
        .iter()
        .zip(&mut sides)
        .flat_map(|(it, sides)| sides.iter_mut().map(move |side| (it, side)))
    {
        side.sort_by(|a, b| a.0.total_cmp(&b.0));
        let breadth = |arrow: usize| arrows[arrow].breadth + LANE;
        let needed: f64 = side.iter().map(|port| breadth(port.1)).sum();
        let squeeze = ((spot.size[1] - PADDING).max(0.0) / needed).min(1.0);
        let mut offset = -needed / 2.0;
        for &(_, arrow, port) in &*side {
            all[arrow][port].0[1] += squeeze * (offset + breadth(arrow) / 2.0);
            offset += breadth(arrow);
        }
    }
    all
}

/// A path through ports, so far beside their middle.
fn curve(ports: &[Port], aside: f64) -> String {
    let stretch = |(at, pair): (usize, &[Port])| {
        let [([x1, y1], side1), ([x2, y2], side2)] = [pair[0], pair[1]];
        let reach = if x1 == x2 { SWING } else { (x2 - x1).abs() / 2.0 };
        // Lanes that only moved down would close up where the curve is steep.
        let lean = -aside * side1 * 2.0 * ((y2 - y1) / (y2 - y1).hypot(reach));
        let [bend1, bend2] = [x1 + side1 * reach + lean, x2 + side2 * reach + lean];
        let ([y1, y2], pen) = ([y1 + aside, y2 + aside], if at == 0 { 'M' } else { 'L' });
        format!("{pen}{x1:.0} {y1:.1}C{bend1:.1} {y1:.1} {bend2:.1} {y2:.1} {x2:.0} {y2:.1}")
    };
    ports.chunks(2).enumerate().map(stretch).collect()
}

fn draw_lanes(out: &mut String, wire: &Wire, ports: &[Port]) {
    let styles = wire.lanes.iter().zip(["", DASHED]);
    let lanes = styles.flat_map(|(colours, dashes)| colours.iter().map(move |it| (it, dashes)));
    let middle = (wire.lane_count() as f64 - 1.0) / 2.0;
    for (lane, (colour, dashes)) in lanes.enumerate() {
        let aside = LANE * (lane as f64 - middle);
        put!(out, r#"<path d="{}" stroke="{colour}"{dashes}/>"#, curve(ports, aside));
        if let Some(&([x, y], side)) = ports.last() {
            let (back, y) = (7.0 * side, y + aside);
            put!(out, r#"<path d="M{x:.0} {y:.1}l{back} -3.2v6.4z" fill="{colour}"/>"#);
        }
    }
}

fn slots_of(card: &Card) -> String {
    match card.slots {
        f64::INFINITY => String::new(),
        slots => format!("{}/{}", count(card.slots_used), count(slots as usize)),
    }
}

/// A group also says what arrives at it.
fn footer_of(diagram: &Diagram, card: &Card) -> Option<String> {
    let is_worth_it = diagram.detail == Detail::Groups && card.received > 0.0;
    is_worth_it.then(|| format!("gets {} rows/s", rounded(card.received)))
}

fn dots_of(diagram: &Diagram, chip: &Chip) -> Vec<&'static str> {
    chip.colours.iter().filter(|_| diagram.has_several_queries).collect()
}

fn size_of(diagram: &Diagram, card: &Card) -> [f64; 2] {
    let title = width_of(&shortened(&card.title, LONGEST_TITLE), 13.2);
    let chips = card.chips.iter().map(|(((_, kind), _), chip)| {
        let dots = DOT * dots_of(diagram, chip).len() as f64;
        width_of(&chip.label(*kind), 10.5) + 2.0 * PADDING + dots
    });
    let rows: Vec<f64> =
        chips.chain(footer_of(diagram, card).map(|it| width_of(&it, 10.5))).collect();
    let width =
        rows.iter().fold(title + PADDING + width_of(&slots_of(card), 10.0), |a, &b| b.max(a));
    let below = if rows.is_empty() { 0.0 } else { ROW_HEIGHT * rows.len() as f64 + 2.0 };
    [(width + 2.0 * PADDING).ceil(), TITLE_HEIGHT + below]
}

fn draw_card(out: &mut String, diagram: &Diagram, card: &Card, spot: &Spot) {
    let ([width, height], [x, middle]) = (spot.size, spot.at);
    let (border, thickness, ink) = match card.chips.is_empty() {
        true => ("#d3dae1", 1.0, MUTED),
        false if card.is_sink => (INK, 2.0, INK),
        false => ("#8796a5", 1.0, INK),
    };
    let (slots, rate) = (counted(card.slots_used, "slot"), rounded(card.received));
    put!(out, r#"<g transform="translate({x} {})">"#, middle - height / 2.0);
    put!(out, "<title>{}: {slots} taken, gets {rate} rows/s</title>", escaped(&card.title));
    put!(
        out,
        r##"<rect width="{width}" height="{height}" rx="6" fill="#fff" stroke="{border}" stroke-width="{thickness}"/>"##
    );
    put!(
        out,
        r#"<text x="{PADDING}" y="15.5" font-size="12" font-weight="bold" fill="{ink}">{}</text>"#,
        escaped(&shortened(&card.title, LONGEST_TITLE))
    );
    let (right, slots) = (width - PADDING, slots_of(card));
    put!(
        out,
        r#"<text x="{right}" y="15.5" font-size="10" fill="{MUTED}" text-anchor="end">{slots}</text>"#
    );
    let mut top = TITLE_HEIGHT;
    for (&((_, kind), binding), chip) in &card.chips {
        let dots = dots_of(diagram, chip);
        let pill_width = right - PADDING - DOT * dots.len() as f64;
        put!(out, r#"<g transform="translate({PADDING} {top})">"#);
        if !chip.texts.is_empty() {
            put!(out, "<title>{}</title>", escaped(&chip.texts.join("\n")));
        }
        out.push_str(&pill(binding, &chip.label(kind), pill_width));
        for (at, colour) in dots.iter().enumerate() {
            let x = pill_width + 6.0 + DOT * at as f64;
            put!(out, r#"<circle cx="{x}" cy="7.5" r="3.5" fill="{colour}"/>"#);
        }
        put!(out, "</g>");
        top += ROW_HEIGHT;
    }
    if let Some(footer) = footer_of(diagram, card) {
        let y = top + 12.0;
        put!(out, r#"<text x="{PADDING}" y="{y}" font-size="10.5" fill="{MUTED}">{footer}</text>"#);
    }
    put!(out, "</g>");
}

/// An operator's mark, 15 high. `text` needs no escaping.
pub(super) fn pill(binding: Binding, text: &str, width: f64) -> String {
    let (paint, ink) = match binding {
        Binding::Pinned => (r##"fill="#33475b""##.to_owned(), "#fff"),
        Binding::Unpinned => (r##"fill="#fdd795""##.to_owned(), INK),
        Binding::Forward => {
            (format!(r##"fill="#fff" stroke="{IDLE}" stroke-dasharray="2 2""##), MUTED)
        }
    };
    format!(
        r#"<rect width="{width:.0}" height="15" rx="4" {paint}/><text x="{PADDING}" y="11.3" font-size="10.5" fill="{ink}">{text}</text>"#
    )
}
