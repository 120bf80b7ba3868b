// The note that floats beside a dot or a thumbnail. Once kept, it stays for copying and naming.

const tip = $("#tip"), ring = $("#ring");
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
  const { clientWidth, clientHeight } = document.documentElement, gap = 14;
  const left = x + gap + tip.offsetWidth < clientWidth ? x + gap : Math.max(x - gap - tip.offsetWidth, 4);
  ring.style = `left: ${scrollX + x}px; top: ${scrollY + y}px`;
  tip.style.left = `${scrollX + left}px`;
  tip.style.top = `${scrollY + Math.max(Math.min(y + gap, clientHeight - tip.offsetHeight - 4), 4)}px`;
}

function keepNote(glitch, x, y, opener) {
  showNote(glitch, x, y);
  Object.assign(note, { kept: glitch !== undefined, opener });
  tip.classList.toggle("kept", note.kept);
  tip.tabIndex = -1;
  tip.focus({ preventScroll: true });
}

function releaseNote() {
  const opener = tip.contains(document.activeElement) ? note.opener : undefined;
  keepNote();
  opener?.focus({ preventScroll: true });
}

addEventListener("keydown", (event) => event.key === "Escape" && releaseNote());
choice.listeners.push(() => isShown(note.glitch) || releaseNote());

for (const thumbnail of document.querySelectorAll("[data-row]")) {
  thumbnail.onclick = () => {
    const { right, top } = thumbnail.getBoundingClientRect();
    keepNote(glitches.row.indexOf(Number(thumbnail.dataset.row)), right, top, thumbnail);
  };
}
