// The table of glitches, the viewer beside it, and the search by time.

const table = $("#glitches");
const LISTED = 15;
const measured = (title, name) => ({ title, key: (glitch) => glitches[name][glitch], text: (glitch) => figures(measureOf(name, glitch)) });
const gps = { title: "GPS", key: (glitch) => glitches.time[glitch], text: (glitch) => whole(gpsOf(glitch)) };
const columns = [
  { title: "Cluster", key: nameOf, text: nameOf },
  ...(data.timed ? [gps, { ...gps, title: "UTC", text: (glitch) => whole(utcOf(glitch)) }] : [{ title: "Glitch", key: numberOf, text: numberOf }]),
  ...(classes ? [{ title: "Looks like", key: classOf, text: (glitch) => classOf(glitch) || "–" }] : []),
  { title: "Probability", key: probabilityOf, text: (glitch) => probabilityOf(glitch).toFixed(3) },
  measured("SNR", "snr"),
  measured("Peak (Hz)", "peak_frequency"),
  measured("Duration (s)", "duration"),
];
let arranged = (items) => items;
let order = [];
let selected;

function select(glitch) {
  selected = glitch;
  $("#viewer").replaceChildren(...described(glitch));
  for (const line of table.tBodies[0].rows) {
    line.ariaCurrent = line.glitch === glitch;
    line.tabIndex = line.glitch === glitch ? 0 : -1;
  }
}

const openList = pager($("#browse .pager"), LISTED, (page) => {
  const lines = page.map((glitch) => element("tr", { glitch }, ...columns.map(({ text }) => element("td", {}, text(glitch)))));
  for (const line of lines) line.cells[0].prepend(swatch(line.glitch));
  table.tBodies[0].replaceChildren(...lines);
  select(page.includes(selected) ? selected : page[0]);
});

function goTo(place) {
  selected = order[place];
  openList(order, place);
}

function relist() {
  order = arranged(choice.shown);
  $("#found").textContent = "";
  goTo(0);
}

function find(text) {
  const wanted = data.timed ? parseTime(text) : parseNumber(text);
  const place = data.timed ? gps.key : numberOf;
  if (isNaN(wanted)) {
    return data.timed ? `Type GPS seconds, or a UTC time such as ${utcOf(0).slice(0, 19)}.` : "Type a glitch's number.";
  }
  const glitch = least(everyGlitch, (each) => Math.abs(place(each) - wanted));
  const gap = place(glitch) - wanted;
  if (!isShown(glitch)) choose(ALL);
  goTo(order.indexOf(glitch));
  const nearest = everyGlitch.length < data.total ? "The nearest glitch in this thinned list" : "The nearest glitch";
  if (Math.abs(gap) < 0.001) return "Found.";
  if (!data.timed) return `${nearest} is number ${numberOf(glitch)}.`;
  return `${nearest} is ${figures(Math.abs(gap))} s ${gap > 0 ? "later" : "earlier"}.`;
}

$("#find").onsubmit = (event) => {
  event.preventDefault();
  $("#found").textContent = find(event.target.time.value.trim());
};
table.tBodies[0].onclick = (event) => select(event.target.closest("tr").glitch);
table.tBodies[0].onkeydown = (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -LISTED, PageDown: LISTED, Home: -Infinity, End: Infinity }[event.key];
  if (!step) return;
  event.preventDefault();
  goTo(Math.min(Math.max(order.indexOf(selected) + step, 0), order.length - 1));
  table.querySelector("[aria-current=true]").focus();
};
table.tHead.rows[0].append(...columns.map(({ title }) => element("th", {}, element("button", {}, title))));
onSort(table, (column, direction) => {
  arranged = (items) => sorted(items, columns[column].key, direction);
  relist();
});
choice.listeners.push(relist);
relist();
