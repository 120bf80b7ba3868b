// The names that the reader gives to glitches, and the file for `label --examples`.

const examples = new Map();
let unsaved = false;

function nameField(glitch) {
  const field = element("input", { value: examples.get(glitch) ?? "", maxLength: 64, placeholder: "Name it" });
  field.setAttribute("list", "names");
  field.ariaLabel = `Your name for glitch ${numberOf(glitch)}`;
  field.dataset.glitch = glitch;
  field.oninput = () => {
    const name = field.value.replace(/\s+/g, " ").trim();
    name ? examples.set(glitch, name) : examples.delete(glitch);
    for (const twin of document.querySelectorAll(`input[data-glitch="${glitch}"]`)) if (twin !== field) twin.value = name;
    unsaved = examples.size > 0;
    $("#download").disabled = !examples.size;
    $("#taught").textContent = `${counted(examples.size)} named`;
  };
  field.onchange = () => {
    const name = examples.get(glitch);
    if (name && ![...$("#names").options].some(({ value }) => value === name)) $("#names").append(new Option(name, name));
  };
  return field;
}

// As in the run's own tables, an apostrophe keeps a spreadsheet from running a name as a formula.
function csvCell(name) {
  const text = /^[=+\-@]/.test(name) ? `'${name}` : name;
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

$("#download").onclick = () => {
  const lines = [...examples].sort(([a], [b]) => a - b).map(([glitch, name]) => `${glitches.time[glitch].toFixed(6)},${csvCell(name)}\n`);
  const mark = /[^\x00-\x7f]/.test(lines.join("")) ? "\ufeff" : ""; // without it, Excel misreads UTF-8
  const file = new Blob([mark, "gps_time,label\n", ...lines], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "examples.csv" }).click();
  unsaved = false;
};

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
