// Swedish has the order of ISO 8601, which reads the same everywhere.
const day = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short" });
const clock = new Intl.DateTimeFormat("sv-SE", { timeStyle: "medium" });

export const ZONE = day.resolvedOptions().timeZone;

/** Whether milliseconds since 1970 fall between 1973 and 2286. Others count from somewhere else. */
export const isDate = (ms: number) => ms >= 1e11 && ms < 1e13;

/** In the browser's zone. */
export function moment(ms: number, withFraction = ms % 1000 !== 0) {
  if (!isDate(ms)) return `${ms} ms`;
  const fraction = withFraction ? `.${String(Math.floor(ms % 1000)).padStart(3, "0")}` : "";
  return `${day.format(ms)} ${clock.format(ms)}${fraction}`;
}

/** Without the date, if that is today's. */
export const when = (ms: number, withFraction?: boolean) =>
  moment(ms, withFraction).replace(`${day.format()} `, "");

/** A worker's message has the milliseconds. */
export const withTimes = (text: string) =>
  text.replace(/(?<=\b(?:at|from|to|until) )\d{13}\b/g, (ms) => when(Number(ms)));
