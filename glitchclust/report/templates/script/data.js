// The glitches that the page holds, in order of time. A `glitch` is an index into their columns.

const $ = (selector) => document.querySelector(selector);
const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

function unpacked(columns) {
  const unpack = ([name, [kind, text]]) => {
    const characters = atob(text);
    const bytes = new Uint8Array(characters.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
    return [name, new globalThis[kind](bytes.buffer)];
  };
  return Object.fromEntries(Object.entries(columns).map(unpack));
}

const GPS_EPOCH = Date.UTC(1980, 0, 6);
const data = JSON.parse($("#data").textContent);
const glitches = unpacked(data.glitches);
glitches.row = Uint32Array.from(Array(data.total).keys()).filter((row) => (glitches.kept[row >> 3] >> (row & 7)) & 1);
const everyGlitch = Array.from(glitches.time.keys());

const nameOf = (glitch) => data.names[glitches.cluster[glitch]];
const numberOf = (glitch) => glitches.row[glitch] + 1;
const gpsOf = (glitch) => glitches.time[glitch].toFixed(3);
const probabilityOf = (glitch) => glitches.permille[glitch] / 1000;
const measureOf = (name, glitch) => Math.exp(glitches[name][glitch] / data.logSteps);
const figures = (value, most = 3) => value.toLocaleString("en", { maximumSignificantDigits: most });
const counted = (count) => count.toLocaleString("en");
const swatch = (glitch) => element("i", { style: `background: ${data.colours[glitches.cluster[glitch]]}` });

// A time that a double click selects whole. Firefox would stop at its point.
const whole = (text) => element("span", { ondblclick: ({ target }) => getSelection().selectAllChildren(target) }, text);

// The standard class that a glitch looks like; "" for none. Older runs have no `data.classes`.
const classes = data.classes && unpacked(data.classes.columns);
const classOf = (glitch) => data.classes.names[classes.number[glitch]];

const leapAt = (gps) => (data.leaps.findLast(([from]) => from <= gps) ?? data.leaps[0])[1];

function utcOf(glitch) {
  const gps = glitches.time[glitch];
  return new Date(GPS_EPOCH + Math.round(1000 * (gps - leapAt(gps)))).toISOString().slice(0, -1).replace("T", " ");
}

function least(items, key) {
  let best;
  let lowest = Infinity;
  for (const item of items) {
    const value = key(item);
    if (value < lowest) {
      best = item;
      lowest = value;
    }
  }
  return best;
}
