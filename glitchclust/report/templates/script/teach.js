// The glitches most worth labelling, and the list of examples, each with a field for its name.

const ASKED = 6;
const EXAMPLES_LISTED = 10;

// As a form, it leaves an Enter that ends a composed letter to the browser.
function question(glitch) {
  const facts = `p = ${probabilityOf(glitch).toFixed(2)} · SNR ${figures(measureOf("snr", glitch), 2)}`;
  const looksLike = classes && classOf(glitch) ? `\nLike ${classOf(glitch)}` : "";
  const name = element("b", { className: "name" }, nameOf(glitch));
  const caption = element("span", {}, swatch(glitch), name, ` · ${facts}${looksLike}`);
  const onsubmit = (event) => {
    event.preventDefault();
    askAfter(glitch);
  };
  return element("form", { onsubmit }, picture(glitch), caption, nameField(glitch));
}

const openQuestions = pager($("#asked + .pager"), ASKED, (page) => $("#asked").replaceChildren(...page.map(question)));

function askAfter(glitch) {
  const next = data.asked.indexOf(glitch) + 1;
  if (next === data.asked.length) return $("#download").focus();
  if (next % ASKED === 0) openQuestions(data.asked, next);
  $(`#asked [data-glitch="${data.asked[next]}"]`).focus();
}

const fromMachine = new Set(data.examples.glitches.filter((_, at) => !data.examples.typed[at]));

function exampleLine(glitch) {
  const toggle = element("button", { className: "toggle" });
  toggle.onclick = () => {
    toggle.focus(); // not every browser gives it to a button that is clicked
    setExample(glitch, exampleOf(glitch) ? "" : (given.get(glitch) ?? ""));
  };
  const opener = element("button", { className: "opener" }, data.timed ? gpsOf(glitch) : numberOf(glitch));
  opener.onclick = () => keepNoteBeside(opener, glitch);
  const cells = [[nameField(glitch)], [toggle], [opener], [swatch(glitch), nameOf(glitch)], []];
  return element("tr", { glitch }, ...cells.map((contents) => element("td", { className: "text" }, ...contents)));
}

function showStates() {
  for (const { glitch, cells } of $("#given tbody").rows) {
    cells[1].firstChild.textContent = editOf(glitch) === "withdrawn" ? "Restore" : "Remove";
    cells[4].textContent = editOf(glitch) ?? (!given.has(glitch) ? "" : fromMachine.has(glitch) ? "from a machine" : "applied");
  }
}

const openExamples = pager($("#given .pager"), EXAMPLES_LISTED, (page) => {
  if ($("#given").contains(tip)) releaseNote();
  $("#given tbody").replaceChildren(...page.map(exampleLine));
  showStates();
});

// The rarest names come first, as a mistyped one is rare. The lines stay where they are while the reader is in them.
function listExamples() {
  const every = [...new Set([...given.keys(), ...edits.keys()])];
  const counts = new Map();
  for (const name of every.map(exampleOf)) if (name) counts.set(name, 1 + (counts.get(name) ?? 0));
  const tally = [...counts.keys()].sort(compareText).map((name) => `${name}\u00a0(${counted(counts.get(name))})`);
  const unlisted = data.examples.total - given.size;
  $("#tally").textContent = (tally.join(", ") || "None") + (unlisted ? `; taught.csv has ${counted(unlisted)} more.` : ".");
  if ($("#given").contains(document.activeElement)) return showStates();
  const count = (glitch) => counts.get(exampleOf(glitch)) ?? 0;
  every.sort((a, b) => fromMachine.has(a) - fromMachine.has(b) || count(a) - count(b) || compareText(exampleOf(a), exampleOf(b)) || a - b);
  $("#given").hidden = !every.length;
  openExamples(every);
}

editListeners.push(listExamples);
openQuestions(data.asked);
listExamples();
