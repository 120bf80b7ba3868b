// The run's examples, the reader's changes to them, and the file for `label --examples`.

const WITHDRAWN = "unknown"; // the label that takes an example back
const given = new Map(data.examples.glitches.map((glitch, at) => [glitch, data.examples.labels[at]]));
const edits = new Map(); // from glitch to name; "" withdraws its example
const editListeners = [];
let unsaved = false;

const exampleOf = (glitch) => edits.get(glitch) ?? given.get(glitch) ?? "";

function editOf(glitch) {
  if (!edits.has(glitch)) return undefined;
  if (!given.has(glitch)) return "new";
  return edits.get(glitch) ? "changed" : "withdrawn";
}

// `typedIn` is the field that holds the name already, perhaps with a space at its end.
function setExample(glitch, name, typedIn) {
  if (name === (given.get(glitch) ?? "")) edits.delete(glitch);
  else edits.set(glitch, name);
  for (const field of document.querySelectorAll(`input[data-glitch="${glitch}"]`)) if (field !== typedIn) field.value = name;
  unsaved = edits.size > 0;
  $("#download").disabled = !edits.size;
  const kinds = [...edits.keys()].map(editOf);
  const counts = ["new", "changed", "withdrawn"].map((kind) => `${counted(kinds.filter((each) => each === kind).length)} ${kind}`);
  $("#taught").textContent = edits.size ? counts.join(", ") : "";
  for (const listener of editListeners) listener();
}

// The names that are in use, and the standard classes that the run has seen.
function namesFor(glitch) {
  const named = data.names.filter((name) => !/^F\d+$/.test(name));
  const typed = [...given.keys(), ...edits.keys()].filter((other) => other !== glitch).map(exampleOf);
  const names = new Set([...typed, ...named, ...(data.classes?.names ?? []), "noise"]);
  return [...names].filter((name) => name && name !== WITHDRAWN).sort(compareText);
}

function nameField(glitch) {
  // With autocomplete on, Back would put old text into the field.
  const field = element("input", { value: exampleOf(glitch), maxLength: 64, placeholder: "Name it", autocomplete: "off" });
  field.ariaLabel = `Your name for glitch ${numberOf(glitch)}`;
  field.dataset.glitch = glitch;
  field.oninput = () => setExample(glitch, field.value.replace(/\s+/g, " ").trim(), field);
  suggestIn(field, () => namesFor(glitch), field.oninput);
  return field;
}

// As in the run's own tables, an apostrophe keeps a spreadsheet from running a name as a formula.
function csvCell(name) {
  const text = /^[=+\-@]/.test(name) ? `'${name}` : name;
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

$("#download").onclick = () => {
  const rows = [...edits].sort(([a], [b]) => a - b);
  const lines = rows.map(([glitch, name]) => `${glitches.time[glitch].toFixed(6)},${csvCell(name || WITHDRAWN)}\n`);
  const mark = /[^\x00-\x7f]/.test(lines.join("")) ? "\ufeff" : ""; // without it, Excel misreads UTF-8
  const file = new Blob([mark, "gps_time,label\n", ...lines], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "examples.csv" }).click();
  unsaved = false;
};

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
