// What the reader types into "Find", in any form that the page itself writes.

const DAY = 86400;
const GPS = /(?:^|\bGPS\s*)(\d+(?:[.,]\d*)?)\)?$|\b(\d{9,10}(?:[.,]\d+)?)\b/i;
const UTC = /^(?:(\d{4}-\d\d-\d\d)[T\s]+)?([01]?\d|2[0-3]):([0-5]\d)(?::((?:[0-5]\d|60)(?:\.\d+)?))?\s*(?:Z|UTC|([+-])(\d\d):?(\d\d))?$/i;

const parseNumber = (text) => Number(/^(?:glitch\s*)?(\d+)$/i.exec(text)?.[1]);

// NaN unless the text holds GPS seconds, or is a UTC time with its date. Within a run of a day, the time alone will do.
function parseTime(text) {
  const utc = UTC.exec(text);
  if (utc) return fromUtc(...utc.slice(1));
  const gps = GPS.exec(text);
  return gps ? Number((gps[1] ?? gps[2]).replace(",", ".")) : NaN;
}

function fromUtc(date, hours, minutes, seconds = 0, sign = "+", zoneHours = 0, zoneMinutes = 0) {
  const first = glitches.time[0];
  const last = glitches.time.at(-1);
  const day = date ?? utcOf(0).slice(0, 10);
  const midnight = new Date(`${day}T00:00Z`);
  // A browser takes 31 February for 3 March.
  if (!midnight.toJSON()?.startsWith(day) || (!date && last - first >= DAY)) return NaN;
  const zone = `${sign}1` * (3600 * zoneHours + 60 * zoneMinutes);
  const minute = (midnight - GPS_EPOCH) / 1000 + 3600 * hours + 60 * minutes - zone;
  const dated = date ? minute : minute + DAY * Math.round(((first + last) / 2 - minute) / DAY);
  return dated + leapAt(dated + data.leaps.at(-1)[1]) + Number(seconds);
}
