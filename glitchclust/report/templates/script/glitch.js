// One glitch: its Q-scan, and what is known of it.

const scans = unpacked(data.scans.columns);
const scanOf = new Map(Array.from(scans.glitch, (glitch, scan) => [glitch, scan]));
const SMOOTHER = 4; // levels are enlarged before they are coloured, so that no colour falls off the scale

function scanImage(scan) {
  const [height, width] = data.scans.shape;
  const grey = new ImageData(width, height);
  for (let at = 0; at < width * height; at++) {
    const pair = scans.levels[(scan * width * height + at) >> 1];
    const pixel = (height - 1 - Math.floor(at / width)) * width + (at % width);
    grey.data.set([17 * (at % 2 ? pair & 15 : pair >> 4), 0, 0, 255], 4 * pixel);
  }
  const canvas = element("canvas", { width: SMOOTHER * width, height: SMOOTHER * height });
  const small = element("canvas", { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  small.getContext("2d").putImageData(grey, 0, 0);
  context.imageSmoothingQuality = "high";
  context.drawImage(small, 0, 0, canvas.width, canvas.height);
  const image = context.getImageData(0, 0, canvas.width, canvas.height);
  const pixels = image.data;
  for (let at = 0; at < pixels.length; at += 4) {
    const level = pixels[at];
    for (let part = 0; part < 3; part++) pixels[at + part] = data.scans.colours[3 * level + part];
  }
  context.putImageData(image, 0, 0);
  return canvas.toDataURL();
}

function picture(glitch) {
  const scan = scanOf.get(glitch);
  if (scan === undefined) {
    const remedy = `glitchclust show RUN_DIR --time ${gpsOf(glitch)}`;
    return element("p", { className: "quiet unpictured" }, "Its picture is not in this file. To draw it: ", element("code", {}, remedy));
  }
  const { q, svg } = data.scans.views[scans.view[scan]];
  const figure = element("figure", { innerHTML: svg });
  figure.querySelector("image").setAttribute("href", scanImage(scan));
  const source = scans.recorded[scan] ? "Whitened data" : "The stored fit, not the data";
  figure.append(element("figcaption", { className: "quiet" }, `${source} · Q ${q} · energy 0–${figures(scans.peak[scan], 2)}`));
  return figure;
}

function described(glitch) {
  const [snr, frequency, duration] = ["snr", "peak_frequency", "duration"].map((name) => figures(measureOf(name, glitch)));
  const when = data.timed ? ["GPS ", whole(gpsOf(glitch)), "\n", whole(utcOf(glitch)), " UTC\n"] : [`Glitch ${numberOf(glitch)}\n`];
  const lines = [
    `Probability ${probabilityOf(glitch).toFixed(3)}`,
    `SNR ${snr} · ${frequency} Hz · ${duration} s`,
    ...(classes ? [classOf(glitch) ? `Looks like ${classOf(glitch)} (${classes.percent[glitch]}%)` : "Looks like nothing known"] : []),
  ];
  return [
    element("h3", {}, swatch(glitch), element("span", { className: "name" }, nameOf(glitch))),
    element("div", { className: "facts" }, ...when, lines.join("\n")),
    picture(glitch),
    nameField(glitch),
  ];
}
