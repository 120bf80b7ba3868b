// The names that are offered under a field. A browser's own list behaves differently in each, and some never show it.

const suggestions = $("#suggestions");
const MOST_SUGGESTED = 8;

// `names()` gives all that may be offered. The arrow keys put each into the field in turn, and call `onChoice`.
function suggestIn(field, names, onChoice) {
  let typed = "";
  let offered = [];
  let place = -1;

  function show() {
    const options = offered.map((name, at) => {
      const option = element("li", { id: `suggestion-${at}`, role: "option", ariaSelected: at === place }, name);
      option.onmousedown = (event) => event.preventDefault(); // the field keeps the focus
      option.onclick = () => {
        take(at);
        close();
      };
      return option;
    });
    suggestions.replaceChildren(...options);
    suggestions.hidden = !options.length;
    field.ariaExpanded = options.length > 0;
    field.setAttribute("aria-activedescendant", options[place]?.id ?? "");
    placeSuggestions();
  }

  function open() {
    typed = field.value;
    const position = (name) => name.toLowerCase().indexOf(typed.trim().toLowerCase());
    offered = names().filter((name) => position(name) >= 0 && name !== typed);
    offered = offered.sort((a, b) => position(a) - position(b)).slice(0, MOST_SUGGESTED);
    place = -1;
    show();
  }

  function close() {
    offered = [];
    show();
  }

  function take(at) {
    place = at;
    field.value = offered[at] ?? typed;
    onChoice();
    show();
  }

  field.role = "combobox";
  field.setAttribute("aria-controls", suggestions.id);
  field.addEventListener("input", open);
  field.addEventListener("click", open);
  field.addEventListener("blur", close);
  field.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step) {
      event.preventDefault();
      if (!offered.length) open();
      take(((place + 1 + step + offered.length + 1) % (offered.length + 1)) - 1);
    } else if (offered.length && ["Enter", "Escape"].includes(event.key)) {
      event.stopPropagation(); // this Escape releases no note
      close();
    }
  });
}

function placeSuggestions() {
  if (suggestions.hidden) return;
  const { left, top, bottom, width } = document.activeElement.getBoundingClientRect();
  Object.assign(suggestions.style, { left: `${scrollX + left}px`, minWidth: `${width}px` });
  const fits = bottom + suggestions.offsetHeight < document.documentElement.clientHeight;
  suggestions.style.top = `${scrollY + (fits ? bottom : top - suggestions.offsetHeight)}px`;
}

addEventListener("scroll", placeSuggestions, true);
