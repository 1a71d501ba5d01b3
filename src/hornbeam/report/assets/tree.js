// The tree as an outline of branches, which wraps like any text. Only open nodes are drawn, so its size does not matter.
const [OPEN_AT_FIRST, OPEN_ON_PAPER, THICKEST] = [7, 100, 12];

// Encoded as the model does: Monday and January are 1.
const DATE_PARTS = {
  hour: (date) => date.getUTCHours(),
  day: (date) => date.getUTCDate(),
  weekday: (date) => date.getUTCDay() || 7,
  month: (date) => date.getUTCMonth() + 1,
};

const quoted = (names) => names.map((name) => `"${name}"`).join(", ");

function goesRight({ part, missing, above, codes, listed }, source) {
  if (source === null) return missing;
  const cell = part ? DATE_PARTS[part](new Date(source * 1000)) : source;
  return codes ? codes.includes(cell) === listed : cell > above;
}

function connect(section) {
  const { nodes, fields, slopes, legend, lead } = JSON.parse(section.querySelector("script").textContent);
  const [canvas, form, output] = [".canvas", "form", "output"].map((name) => section.querySelector(name));
  const readers = fields.map((field, place) => addField(form, field, place));
  const largest = (splits) => new Set(nodes.flatMap((node, id) => (node.child <= 2 * splits ? [id] : [])));
  let [open, path] = [largest(OPEN_AT_FIRST), new Set()];

  const colourOf = ({ colour }) => (typeof colour === "string" ? colour : `color-mix(in oklab, ${legend[1][1]} ${colour}%, ${legend[0][1]})`);
  const widthOf = ({ rows }) => `${Math.round(1 + (THICKEST * rows) / nodes[0].rows)}px`;

  function drawNode(list, id, opened) {
    const node = nodes[id];
    const isOpen = node.child && opened.has(id);
    const item = element(list, "li", { style: `--colour:${colourOf(node)};--width:${widthOf(node)}` });
    const row = element(item, "div", { class: path.has(id) ? "node lit" : "node" });
    if (node.child) element(row, "button", { "aria-expanded": isOpen, "aria-label": node.label, "data-id": id }, isOpen ? "−" : "+");
    else element(row, "i");
    const text = element(row, "span", {}, node.label);
    element(text, "small", {}, node.caption + (node.cutShort ? "; deeper splits not shown" : node.child && !isOpen ? "; folded" : ""));
    if (!isOpen) return;
    const second = nodes[node.child + 1];
    const children = element(item, "ul", { style: `--next-colour:${colourOf(second)};--next-width:${widthOf(second)}` });
    for (const side of [0, 1]) drawNode(children, node.child + side, opened);
  }

  function draw(opened = open) {
    canvas.replaceChildren();
    drawNode(element(canvas, "ul"), 0, opened);
  }

  function answer(cells) {
    let node = nodes[0];
    const asked = new Set(slopes.map(([name]) => name));
    path.add(0);
    for (let id = 0; node.child; node = nodes[id]) {
      open.add(id);
      asked.add(node.right.column);
      id = node.child + goesRight(node.right, cells.get(node.right.column));
      path.add(id);
    }
    const value = slopes.reduce((sum, [name, centre], slope) => sum + node.value[slope + 1] * ((cells.get(name) ?? centre) - centre), node.value[0]);
    output.dataset.prediction = value;
    const figure = slopes.length ? value.toLocaleString("en", { maximumSignificantDigits: 5 }) : node.caption;
    const empty = quoted([...asked].filter((name) => cells.get(name) === null));
    return `${node.cutShort ? "Rough, as this page lacks the deeper splits. " : ""}${lead} ${figure}.${empty && ` It takes ${empty} as missing.`}`;
  }

  let entered = JSON.stringify(readers.map((read) => read()));
  function follow() {
    const entries = readers.map((read) => read());
    if (entered === (entered = JSON.stringify(entries))) return;
    const named = (flag) => quoted(entries.filter((entry) => entry[flag]).map(({ name }) => name));
    path = new Set();
    delete output.dataset.prediction;
    output.textContent = named("isWrong")
      ? `No answer until ${named("isWrong")} is corrected or emptied.`
      : answer(new Map(entries.map(({ name, cell }) => [name, cell]))) + (named("isOutside") && ` Take care: ${named("isOutside")} lies outside the training range.`);
    draw();
    const last = [...canvas.querySelectorAll(".lit")].at(-1);
    if (last) canvas.scrollTop += last.getBoundingClientRect().top - canvas.getBoundingClientRect().top - canvas.clientHeight / 2;
  }

  for (const [name, colour] of legend) {
    const entry = element(section.querySelector(".legend"), "span");
    element(entry, "i", { style: `background:${colour}` });
    entry.append(name);
  }
  canvas.addEventListener("click", ({ target: { dataset } }) => {
    if (!dataset.id) return;
    if (!open.delete(Number(dataset.id))) open.add(Number(dataset.id));
    draw();
    canvas.querySelector(`[data-id="${dataset.id}"]`).focus({ preventScroll: true });
  });
  section.querySelector(".toolbar").addEventListener("click", ({ target: { dataset } }) => {
    if (dataset.open) draw((open = largest(dataset.open === "all" ? Infinity : 0)));
  });
  // A date that is half typed has no value yet, so it fires no input event.
  for (const event of ["input", "keyup", "focusout"]) form.addEventListener(event, follow);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("beforeprint", () => draw(new Set([...open, ...largest(OPEN_ON_PAPER)])));
  addEventListener("afterprint", () => draw());
  draw();
}

connect(document.getElementById("tree"));
