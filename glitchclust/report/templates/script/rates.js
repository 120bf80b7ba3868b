// The rate chart of one family, on the axes of the stacked one.

function familyRates() {
  const { edges, hours } = data.rates;
  const counts = hours.map(() => 0);
  let bin = 0;
  for (const glitch of choice.shown) {
    while (glitches.time[glitch] >= edges[bin + 1]) bin++;
    counts[bin] += data.sizes[choice.cluster] / choice.shown.length;
  }
  return counts.map((count, at) => (hours[at] ? count / hours[at] : 0));
}

function familyChart(stacked) {
  const chart = stacked.cloneNode(true);
  const marks = chart.querySelector(".marks");
  const axis = chart.querySelector("g.y");
  const rates = familyRates();
  const top = 1.06 * Math.max(...rates) || 1;
  const { edges } = data.rates;
  const across = (time) => (data.steps * (time - edges[0])) / (edges.at(-1) - edges[0]);
  const bars = rates.map((rate, bin) => `V${data.steps * (1 - rate / top)}H${across(edges[bin + 1])}`).join("");
  const gaps = marks.firstChild;
  marks.replaceChildren(gaps, drawn("path", { fill: data.colours[choice.cluster], d: `M0 ${data.steps}${bars}V${data.steps}` }));

  const decade = 10 ** Math.floor(Math.log10(top / 7));
  const model = axis.firstChild;
  const step = decade * [1, 2, 5, 10].find((digit) => digit * decade >= top / 7);
  axis.replaceChildren();
  for (let value = 0; value <= top; value += step) {
    const tick = axis.appendChild(model.cloneNode(true));
    tick.setAttribute("y", `${100 * (1 - value / top)}%`);
    tick.lastChild.textContent = figures(value);
  }
  return chart;
}

if (data.rates) {
  const stacked = $("#rates .chart");
  const caption = $("#rates figcaption span");
  const title = caption.textContent;
  choice.listeners.push(() => {
    const all = choice.cluster === ALL;
    const [withoutEpisodes] = title.split(";");
    $("#rates .chart").replaceWith(all ? stacked : familyChart(stacked));
    caption.textContent = all ? title : `${data.names[choice.cluster]}: ${withoutEpisodes}`;
  });
}
