// The panel's rows. Names come from the scene, so they only ever become text nodes.

function row(parent, name, input) {
  const label = document.createElement("label");
  label.append(name, input);
  parent.append(label);
  return input;
}

function input(properties) {
  return Object.assign(document.createElement("input"), properties);
}

export function addSwitch(parent, name, checked, change) {
  row(parent, name, input({ type: "checkbox", checked, onchange: ({ target }) => change(target.checked) }));
}

export function addSlider(parent, name, [min, max], value, change) {
  const oninput = ({ target }) => change(target.valueAsNumber);
  row(parent, name, input({ type: "range", min, max, step: "any", value, oninput }));
}

export function addChoice(parent, name, choices, change) {
  const select = row(parent, name, document.createElement("select"));
  select.append(...choices.map((choice) => new Option(choice)));
  select.onchange = () => change(choices[select.selectedIndex]);
}
