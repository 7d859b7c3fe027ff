const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 3,
  roundingPriority: "lessPrecision",
  signDisplay: "negative",
});

/** Three significant digits, but every digit before the point and at most three after it. */
export const figure = (value: number) => (Math.abs(value) >= 100 ? whole : short).format(value);

export const ms = (value: number) => `${figure(value)} ms`;

export const percent = (share: number) => `${figure(share * 100)}%`;

const SECONDS_IN = { days: 86_400, h: 3600, min: 60 };

/** In the largest unit of which it has at least two. */
export function duration(seconds: number) {
  if (seconds < 1) return ms(seconds * 1000);
  const [unit, size] = Object.entries(SECONDS_IN).find((it) => seconds >= 2 * it[1]) ?? ["s", 1];
  return `${figure(seconds / size)} ${unit}`;
}

export const counted = (count: number, one: string, many = `${one}s`) =>
  `${figure(count)} ${count === 1 ? one : many}`;

/** The server's messages are written for a terminal, in lower case and without a full stop. A file's name stays as it is. */
export const sentence = (text: string) =>
  text.replace(/^\p{Ll}(?!\S*\.\w)/u, (first) => first.toUpperCase()) +
  (/[.?!…]$/.test(text) ? "" : ".");

/** How much of a limit is taken. A limit that is absent is unlimited. */
export const share = (used: number, limit: number | null) =>
  `${figure(used)} of ${figure(limit ?? Infinity)}`;

export function bytes(count: number) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = units.findLastIndex((_, at) => at === 0 || count >= 1000 ** at);
  return `${figure(count / 1000 ** power)} ${units[power] ?? ""}`;
}

/** A dash stands for what is not known. */
export const known = (value: number | null, show = figure) => (value === null ? "–" : show(value));

/** The first few names, and how many more there are. */
export const listed = (names: string[], most = 3) =>
  names.slice(0, most).join(", ") +
  (names.length > most ? ` and ${figure(names.length - most)} more` : "");

const result = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 3,
  roundingPriority: "morePrecision",
  signDisplay: "negative",
});

/** A query's own figure: three decimals, but at least four significant digits. */
export const rounded = (value: number) => result.format(value);
