"use strict";

const GPS_EPOCH = Date.UTC(1980, 0, 6);
const LISTED = 100;
const REACH = 12; // pixels within which the pointer finds a glitch

const data = JSON.parse(document.getElementById("data").textContent);
const tip = document.getElementById("tip");

function unpack(text, Kind) {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return new Kind(bytes.buffer);
}

const kinds = { time: Float64Array, leap: Uint8Array, cluster: Uint32Array };
const glitches = Object.fromEntries(
  Object.entries(data.columns).map(([name, text]) => [name, unpack(text, kinds[name] ?? Float32Array)]),
);
const rows = Array.from(glitches.time.keys());
const nameOf = (row) => data.names[glitches.cluster[row]];
const colourOf = (row) => data.colours[glitches.cluster[row]];

function utcOf(row) {
  const moment = new Date(GPS_EPOCH + Math.round(1000 * (glitches.time[row] - glitches.leap[row])));
  return moment.toISOString().slice(0, -1).replace("T", " ");
}

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function swatch(row) {
  const dot = element("i");
  dot.style.background = colourOf(row);
  return dot;
}

// The maps

function showTip(row, event) {
  tip.hidden = row === undefined;
  if (tip.hidden) return;
  const time = glitches.time[row];
  const when = data.timed ? `GPS ${time.toFixed(3)}\n${utcOf(row)} UTC` : `Glitch ${time}`;
  const what = `SNR ${glitches.snr[row].toFixed(1)} · ${glitches.peak_frequency[row].toFixed(1)} Hz`;
  tip.replaceChildren(swatch(row), `${nameOf(row)}\n${when}\n${what}`);
  const fits = event.clientX + tip.offsetWidth + 30 < innerWidth;
  tip.style.left = `${event.pageX + (fits ? 12 : -12 - tip.offsetWidth)}px`;
  tip.style.top = `${event.pageY + 12}px`;
}

// Returns a function that draws the glitches of one colour, or all.
function makeMap(canvas, { size: [width, height], radius, layers, position }) {
  const places = unpack(position, Uint16Array), context = canvas.getContext("2d");
  const x = (row) => places[2 * row] / data.fine, y = (row) => places[2 * row + 1] / data.fine;
  const byColour = new Map(layers.map((colour) => [colour, []]));
  for (const row of rows) byColour.get(colourOf(row))?.push(row);
  let shown = [];

  function nearest(event) {
    const scale = width / canvas.clientWidth, across = event.offsetX * scale, down = event.offsetY * scale;
    let best, least = REACH ** 2;
    for (const row of shown) {
      const distance = (x(row) - across) ** 2 + (y(row) - down) ** 2;
      if (distance <= least) [best, least] = [row, distance];
    }
    return best;
  }

  const kept = () => tip.classList.contains("kept");
  canvas.onpointermove = (event) => kept() || showTip(nearest(event), event);
  canvas.onpointerleave = () => kept() || showTip();
  canvas.onclick = (event) => {
    showTip(nearest(event), event);
    tip.classList.toggle("kept", !tip.hidden && !kept());
  };
  Object.assign(canvas, { width: 2 * width, height: 2 * height });
  context.scale(2, 2);
  context.globalAlpha = 0.8;

  return (only) => {
    shown = layers.filter((colour) => !only || colour === only).flatMap((colour) => byColour.get(colour));
    context.clearRect(0, 0, width, height);
    for (const row of shown) {
      context.fillStyle = colourOf(row);
      if (radius > 1.5) {
        context.beginPath();
        context.arc(x(row), y(row), radius, 0, 2 * Math.PI);
        context.fill();
      } else {
        // Dots this small are many, and squares are far quicker.
        context.fillRect(x(row) - radius, y(row) - radius, 2 * radius, 2 * radius);
      }
    }
  };
}

function setUpMaps() {
  const maps = Object.entries(data.maps).map(([id, map]) => makeMap(document.querySelector(`#${id} canvas`), map));
  const buttons = document.querySelectorAll("#legend button");
  for (const button of buttons) {
    button.onclick = () => {
      const only = button.getAttribute("aria-pressed") === "true" ? undefined : button.dataset.colour;
      for (const each of buttons) each.setAttribute("aria-pressed", each.dataset.colour === only);
      for (const draw of maps) draw(only);
    };
  }
  for (const draw of maps) draw();
}

// The tables

const compareText = new Intl.Collator("en", { numeric: true }).compare;

// Blanks come last, in either direction.
function sorted(items, key, direction) {
  const keys = items.map(key);
  const compare =
    typeof keys[0] === "string"
      ? (a, b) => direction * compareText(keys[a], keys[b])
      : (a, b) => isNaN(keys[a]) - isNaN(keys[b]) || direction * (keys[a] - keys[b]);
  return Array.from(keys.keys()).sort(compare).map((at) => items[at]);
}

function onSort(table, sort) {
  const headings = table.querySelectorAll("th");
  headings.forEach((heading, column) => {
    heading.onclick = () => {
      const ascending = heading.getAttribute("aria-sort") !== "ascending";
      for (const each of headings) each.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      sort(column, ascending ? 1 : -1);
    };
  });
}

function setUpClusters(table) {
  const body = table.tBodies[0];
  const keyOf = (cell) => ("key" in cell.dataset ? Number(cell.dataset.key) : cell.querySelector(".name").textContent);
  onSort(table, (column, direction) => {
    body.append(...sorted([...body.rows], (row) => keyOf(row.cells[column]), direction));
  });
}

function setUpGlitches(table) {
  const numeric = (title, name, digits) => {
    const key = (row) => glitches[name][row];
    return { title, key, cell: (row) => [key(row).toFixed(digits)] };
  };
  const gps = numeric("GPS", "time", 3);
  const columns = [
    { title: "Cluster", key: nameOf, cell: (row) => [swatch(row), nameOf(row)] },
    ...(data.timed ? [gps, { ...gps, title: "UTC", cell: (row) => [utcOf(row)] }] : [numeric("Glitch", "time", 0)]),
    numeric("Probability", "probability", 3),
    numeric("SNR", "snr", 1),
    numeric("Peak (Hz)", "peak_frequency", 1),
    numeric("Duration (s)", "duration", 4),
  ];

  function list(order) {
    table.tBodies[0].replaceChildren();
    for (const row of order.slice(0, LISTED)) {
      const line = table.tBodies[0].insertRow();
      for (const { cell } of columns) line.insertCell().append(...cell(row));
    }
  }

  for (const { title } of columns) table.tHead.rows[0].appendChild(element("th")).append(element("button", title));
  onSort(table, (column, direction) => list(sorted(rows, columns[column].key, direction)));
  list(rows);
}

setUpMaps();
if (data.names.length) {
  setUpClusters(document.getElementById("clusters"));
  setUpGlitches(document.getElementById("glitches"));
}
