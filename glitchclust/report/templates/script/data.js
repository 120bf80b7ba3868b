// The glitches that the page holds, in order of time. A `glitch` is an index into their columns.

const $ = (selector) => document.querySelector(selector);
const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

function unpacked(columns) {
  const unpack = ([name, [kind, text]]) => {
    const characters = atob(text), bytes = new Uint8Array(characters.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
    return [name, new globalThis[kind](bytes.buffer)];
  };
  return Object.fromEntries(Object.entries(columns).map(unpack));
}

const GPS_EPOCH = Date.UTC(1980, 0, 6), DAY = 86400;
const data = JSON.parse($("#data").textContent);
const glitches = unpacked(data.glitches);
glitches.row = Uint32Array.from(Array(data.total).keys()).filter((row) => (glitches.kept[row >> 3] >> (row & 7)) & 1);
const everyGlitch = Array.from(glitches.time.keys());

const nameOf = (glitch) => data.names[glitches.cluster[glitch]];
const numberOf = (glitch) => glitches.row[glitch] + 1;
const probabilityOf = (glitch) => glitches.permille[glitch] / 1000;
const measureOf = (name, glitch) => Math.exp(glitches[name][glitch] / data.logSteps);
const figures = (value, most = 3) => value.toLocaleString("en", { maximumSignificantDigits: most });
const counted = (count) => count.toLocaleString("en");
const swatch = (glitch) => element("i", { style: `background: ${data.colours[glitches.cluster[glitch]]}` });

const leapAt = (gps) => (data.leaps.findLast(([from]) => from <= gps) ?? data.leaps[0])[1];

function utcOf(glitch) {
  const gps = glitches.time[glitch];
  return new Date(GPS_EPOCH + Math.round(1000 * (gps - leapAt(gps)))).toISOString().slice(0, -1).replace("T", " ");
}

// NaN unless the text is a number, or a UTC time with its date. Within a run of a day, the time alone will do.
function parseTime(text) {
  if (/^\d+([.,]\d*)?$/.test(text)) return Number(text.replace(",", "."));
  const match = /^(?:(\d{4}-\d\d-\d\d)[T\s]+)?(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*(?:Z|UTC|([+-])(\d\d):?(\d\d))?$/i.exec(text);
  if (!match || !data.timed) return NaN;
  const [, date, hours, minutes, seconds = 0, sign = "+", zoneHours = 0, zoneMinutes = 0] = match;
  const [first, last] = [glitches.time[0], glitches.time.at(-1)], zone = `${sign}1` * (3600 * zoneHours + 60 * zoneMinutes);
  const midnight = Date.parse(`${date ?? utcOf(0).slice(0, 10)}T00:00Z`);
  const utc = (midnight - GPS_EPOCH) / 1000 + 3600 * hours + 60 * minutes + Number(seconds) - zone;
  if (!date && last - first >= DAY) return NaN;
  const dated = date ? utc : utc + DAY * Math.round(((first + last) / 2 - utc) / DAY);
  return dated + leapAt(dated + data.leaps.at(-1)[1]);
}

function least(items, key) {
  let best, lowest = Infinity;
  for (const item of items) {
    const value = key(item);
    if (value < lowest) [best, lowest] = [item, value];
  }
  return best;
}
