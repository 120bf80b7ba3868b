// The glitches most worth labelling, each with a field for its name.

const ASKED = 6;
const fields = () => [...$("#asked").querySelectorAll("input")];

function question(glitch) {
  const facts = `p = ${probabilityOf(glitch).toFixed(2)} · SNR ${figures(measureOf("snr", glitch), 2)}`;
  const name = element("b", { className: "name" }, nameOf(glitch));
  return element("div", {}, picture(glitch), element("span", {}, swatch(glitch), name, ` · ${facts}`), nameField(glitch));
}

const openQuestions = pager($("#teach .pager"), ASKED, (page) => $("#asked").replaceChildren(...page.map(question)));

$("#asked").onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  const next = data.asked.indexOf(Number(event.target.dataset.glitch)) + 1;
  if (next === data.asked.length) return $("#download").focus();
  event.target.blur();
  if (next % ASKED === 0) openQuestions(data.asked, next);
  fields()[next % ASKED].focus();
};
openQuestions(data.asked);
