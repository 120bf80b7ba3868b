// The glitchgram and the feature map. The page comes with every dot drawn; this points at them, and draws one family.

const REACH = 12; // pixels within which the pointer finds a glitch

function drawn(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function timesAndFrequencies([start, end, low, high]) {
  const frequency = (glitch) => Math.max(measureOf("peak_frequency", glitch), data.lowestFrequency);
  return {
    x: Float32Array.from(glitches.time, (time) => (data.steps * (time - start)) / (end - start)),
    y: Float32Array.from(everyGlitch, (glitch) => (data.steps * Math.log(high / frequency(glitch))) / Math.log(high / low)),
  };
}

function setUpMap(chart, { radii, limits, places }) {
  const { x, y } = limits ? timesAndFrequencies(limits) : unpacked(places);
  const marks = chart.querySelector(".marks");
  const all = marks.querySelector(".dots");
  const alone = drawn("g", { class: "dots" });
  const withDots = () => choice.shown.filter((glitch) => y[glitch]);
  let shown = withDots();
  let stepped;

  // Where in the window a dot is. The axes tell that, whereas browsers differ on what getScreenCTM includes.
  function placing() {
    const [across, up] = Array.from(chart.querySelectorAll(":scope > line"), (axis) => axis.getBoundingClientRect());
    return {
      x: (glitch) => across.left + (across.width * x[glitch]) / data.steps,
      y: (glitch) => up.top + (up.height * y[glitch]) / data.steps,
    };
  }

  function nearest({ clientX, clientY }) {
    const place = placing();
    const squared = (glitch) => (place.x(glitch) - clientX) ** 2 + (place.y(glitch) - clientY) ** 2;
    const best = least(shown, squared);
    return squared(best) <= REACH ** 2 ? best : undefined;
  }

  function point(glitch, show) {
    const place = placing();
    show(glitch, place.x(glitch), place.y(glitch), chart);
  }

  chart.tabIndex = 0;
  chart.onpointermove = (event) => note.kept || point(nearest(event), showNote);
  chart.onpointerleave = chart.onblur = () => note.kept || showNote();
  chart.onclick = (event) => {
    const glitch = nearest(event);
    stepped = glitch ?? stepped;
    point(glitch, keepNote);
  };
  chart.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Enter" && shown.includes(stepped)) point(stepped, keepNote);
    if (!step) return;
    event.preventDefault();
    const order = sorted(shown, (glitch) => x[glitch], step);
    stepped = order[(order.indexOf(stepped) + 1) % order.length];
    releaseNote();
    point(stepped, showNote);
  };

  choice.listeners.push(() => {
    shown = withDots();
    const moves = radii.map(() => []);
    for (const glitch of choice.cluster === ALL ? [] : shown) {
      const size = data.snrSteps.filter((snr) => measureOf("snr", glitch) >= snr).length;
      moves[Math.min(size, radii.length - 1)].push(`M${x[glitch]} ${y[glitch]}h0`);
    }
    const stroke = data.colours[choice.cluster];
    alone.replaceChildren(...radii.map((radius, size) => drawn("path", { stroke, "stroke-width": 2 * radius, d: moves[size].join("") })));
    marks.replaceChildren(choice.cluster === ALL ? all : alone);
  });
}

for (const [name, map] of Object.entries(data.maps)) setUpMap($(`#${name} .chart`), map);
