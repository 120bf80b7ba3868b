// The family that the maps, the rates and the table show; ALL for every one.

const ALL = -1;
const choice = { cluster: ALL, shown: everyGlitch, listeners: [] };
const isShown = (glitch) => choice.cluster === ALL || glitches.cluster[glitch] === choice.cluster;

function choose(cluster) {
  choice.cluster = $("#family").value = cluster;
  choice.shown = everyGlitch.filter(isShown);
  for (const button of document.querySelectorAll("#legend button")) {
    button.setAttribute("aria-pressed", Number(button.dataset.choose) === cluster);
  }
  for (const listener of choice.listeners) listener();
}

for (const control of document.querySelectorAll("[data-choose]")) {
  control.onclick = () => choose(control.ariaPressed === "true" ? ALL : Number(control.dataset.choose));
}
data.names.forEach((name, cluster) => {
  const looksLike = data.classes?.ofFamilies[cluster];
  const title = looksLike && looksLike !== name ? `${name}, like ${looksLike}` : name;
  if (data.sizes[cluster]) $("#family").add(new Option(`${title} (${counted(data.sizes[cluster])})`, cluster));
});
$("#family").onchange = (event) => choose(Number(event.target.value));

if (everyGlitch.length < data.total) {
  $("#thinned").textContent =
    `To fit this file, the largest clusters are thinned: ${counted(everyGlitch.length)} of the glitches can be ` +
    "listed and pointed at, and one family's rates are estimated from those. assignments.csv has every one.";
}
