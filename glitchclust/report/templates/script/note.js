// The note that floats beside a dot or a thumbnail. Once kept, it stays for copying and naming.

const tip = $("#tip");
const ring = $("#ring");
const note = { glitch: undefined, kept: false, opener: undefined };

// `x` and `y` are in the window.
function showNote(glitch, x, y) {
  if (glitch !== note.glitch && glitch !== undefined) {
    const close = element("button", { className: "close", ariaLabel: "Close", onclick: releaseNote }, "×");
    tip.replaceChildren(...described(glitch), close);
  }
  note.glitch = glitch;
  tip.hidden = ring.hidden = glitch === undefined;
  if (tip.hidden) return;
  const { clientWidth, clientHeight } = document.documentElement;
  const gap = 14;
  const left = x + gap + tip.offsetWidth < clientWidth ? x + gap : Math.max(x - gap - tip.offsetWidth, 4);
  ring.style = `left: ${scrollX + x}px; top: ${scrollY + y}px`;
  tip.style.left = `${scrollX + left}px`;
  tip.style.top = `${scrollY + Math.max(Math.min(y + gap, clientHeight - tip.offsetHeight - 4), 4)}px`;
}

// A kept note stands right after what opened it, so that Tab goes on from there.
function keepNote(glitch, x, y, opener) {
  if (glitch === undefined) return releaseNote();
  opener.after(tip);
  showNote(glitch, x, y);
  Object.assign(note, { kept: true, opener });
  tip.classList.add("kept");
  tip.focus({ preventScroll: true });
}

function releaseNote() {
  const opener = tip.contains(document.activeElement) ? note.opener : undefined;
  Object.assign(note, { kept: false, opener: undefined });
  tip.classList.remove("kept");
  showNote();
  document.body.append(tip);
  opener?.focus({ preventScroll: true });
}

function keepNoteBeside(opener, glitch) {
  const { right, top } = opener.getBoundingClientRect();
  keepNote(glitch, right, top, opener);
  ring.hidden = true; // there is no dot to mark
}

tip.tabIndex = -1;
tip.onkeydown = (event) => {
  if (event.target === tip && event.key.startsWith("Arrow")) note.opener.onkeydown?.(event);
};
addEventListener("keydown", (event) => event.key === "Escape" && releaseNote());
choice.listeners.push(() => isShown(note.glitch) || releaseNote());

for (const thumbnail of document.querySelectorAll("[data-row]")) {
  thumbnail.onclick = () => keepNoteBeside(thumbnail, glitches.row.indexOf(Number(thumbnail.dataset.row)));
}
