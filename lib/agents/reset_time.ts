/** Reads when a usage limit lifts from the words in which a CLI or a provider says it. */

const MINUTE = 60_000;
const UNIT_MS = { d: 1440 * MINUTE, h: 60 * MINUTE, m: MINUTE, s: 1000 } as const;
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const WEEKDAYS = "mon tue wed thu fri sat sun".split(" ");
/** Times are printed without their seconds, so one that has just passed does not mean tomorrow. */
const JUST_PASSED_MS = 15 * MINUTE;

const LEAD = String.raw`(?:resets?|try again|regain access)`;
const EPOCH = /(?:limit reached\||"resets_at": ?)(\d{10})\b/i;
const AMOUNT = String.raw`([\d.]+) ?(d|h|m(?!s|o|il)|s)[a-z]*`;
const DELAY = new RegExp(`${LEAD} in ~?((?:${AMOUNT}(?:,? (?:and )?)?)+)`, "i");
const ISO = new RegExp(
  String.raw`${LEAD} (?:at|on) (\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?) ?(?:Z|UTC)`,
  "i",
);
const CLOCK = new RegExp(
  `${LEAD} (?:at |on )?` +
    `(?:(?<weekday>${WEEKDAYS.join("|")})[a-z]*,? (?:at )?)?` +
    String.raw`(?:(?<month>${MONTHS.join("|")})[a-z]* (?<day>\d\d?)(?:st|nd|rd|th)?,? ` +
    String.raw`(?:(?<year>\d{4}),? )?(?:at )?)?` +
    String.raw`(?<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?<minute>\d\d))?(?:\s?(?<half>[ap]m))?` +
    String.raw`(?: \((?<zone>[\w/+-]+)\))?`,
  "i",
);

/** Milliseconds since 1970. A clock time with no zone of its own is one in `timeZone`. */
export function resetTimeIn(message: string, now: number, timeZone?: string): number | undefined {
  const epoch = EPOCH.exec(message);
  if (epoch) return Number(epoch[1]) * 1000;
  const iso = ISO.exec(message);
  if (iso) return Date.parse(`${iso[1]}T${iso[2]}Z`) || undefined;
  const delay = DELAY.exec(message);
  if (delay) {
    return delay[1]!.toLowerCase().matchAll(new RegExp(AMOUNT, "g")).reduce(
      (at, [, amount, unit]) => at + Math.round(Number(amount) * UNIT_MS[unit as "d"]),
      now,
    ) || undefined;
  }
  const clock = CLOCK.exec(message)?.groups;
  try {
    return clock && nextOccurrence(clock, now, clock.zone ?? timeZone);
  } catch (error) {
    // An unknown zone, or a time that no clock shows.
    if (!(error instanceof RangeError)) throw error;
  }
}

function nextOccurrence(
  { weekday, month, day, year, hour, minute = "0", half }: Partial<Record<string, string>>,
  now: number,
  zone = Temporal.Now.timeZoneId(),
): number {
  const timeZone = zone.replace(/^:/, "");
  const plainTime = new Temporal.PlainTime(
    half ? Number(hour) % 12 + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hour),
    Number(minute),
  );
  const earliest = Temporal.Instant.fromEpochMilliseconds(now - JUST_PASSED_MS);
  let date = earliest.toZonedDateTimeISO(timeZone).toPlainDate();
  let period: Temporal.DurationLike = { days: 1 };
  if (month) {
    const number = MONTHS.indexOf(month.toLowerCase()) + 1;
    date = new Temporal.PlainDate(year ? Number(year) : date.year, number, Number(day));
    period = { years: year ? 0 : 1 };
  } else if (weekday) {
    date = date.add({ days: (WEEKDAYS.indexOf(weekday.toLowerCase()) + 8 - date.dayOfWeek) % 7 });
    period = { weeks: 1 };
  }
  const on = (date: Temporal.PlainDate): number =>
    date.toZonedDateTime({ timeZone, plainTime }).epochMilliseconds;
  if (on(date) < earliest.epochMilliseconds) return on(date.add(period));
  return on(date) > now ? on(date) : now + MINUTE;
}
