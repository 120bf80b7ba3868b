// Pages of a list. Returns a function that opens a list at the page that holds one of its places.

function pager(controls, size, draw) {
  let items = [];
  let page = 0;

  function turnTo(wanted) {
    const last = Math.max(Math.ceil(items.length / size) - 1, 0);
    page = Math.min(Math.max(wanted, 0), last);
    const shown = items.slice(page * size, (page + 1) * size);
    const range = `${counted(page * size + Math.sign(shown.length))}–${counted(page * size + shown.length)}`;
    controls.querySelector("output").value = `${range} of ${counted(items.length)}`;
    // Not `disabled`, which would drop the keyboard's focus.
    for (const button of buttons) button.ariaDisabled = page === (button.dataset.turn > 0 ? last : 0);
    draw(shown);
  }

  const buttons = controls.querySelectorAll("button");
  for (const button of buttons) button.onclick = () => turnTo(page + Number(button.dataset.turn));
  return (list, place = 0) => {
    items = list;
    turnTo(Math.floor(place / size));
  };
}
