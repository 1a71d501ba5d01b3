// The tree as an outline of branches. Only open nodes are drawn, so its size does not matter.
const PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00", "#000000", "#767676"];
const [ROW, INDENT, MARGIN, OPEN_AT_FIRST] = [42, 40, 26, 7];

function element(parent, name, attributes = {}, text = "") {
  const made = document.createElementNS(parent instanceof SVGElement ? "http://www.w3.org/2000/svg" : "http://www.w3.org/1999/xhtml", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.textContent = text;
  return parent.appendChild(made);
}

// A field's text as a level, a number less its column's origin, or seconds since 1970; null if it is empty.
function read(column, text) {
  if (text === "") return null;
  if (column.kind === "category") {
    return column.levels.includes(text) ? text : (column.levels.find((level) => level.toLowerCase() === text.trim().toLowerCase()) ?? text);
  }
  if (column.kind === "date") return Date.parse(text.replace(" ", "T").replace(/(T[^+]*)(\+00:00)?$/, "$1Z")) / 1000;
  return /^-?\d+$/.test(text) ? Number(BigInt(text) - BigInt(column.origin)) : Number(text) - Number(column.origin);
}

const named = (date, options) => date.toLocaleDateString("en", { timeZone: "UTC", ...options });
const DATE_PARTS = {
  hour: (date) => date.getUTCHours(),
  day: (date) => date.getUTCDate(),
  weekday: (date) => named(date, { weekday: "long" }),
  month: (date) => named(date, { month: "long" }),
};

// Whether a case meets a condition, as the JSON export describes one.
function passes(condition, columns, cellOf) {
  const { derived } = condition;
  const source = cellOf(derived?.of[0] ?? condition.column);
  if (source === null) return condition.missing;
  const cell = derived ? DATE_PARTS[derived.operation](new Date(source * 1000)) : source;
  const bound = (text) => (derived ? Number(text) : read(columns.find(({ name }) => name === condition.column), text));
  return (
    (!("above" in condition) || cell > bound(condition.above)) &&
    (!("at_most" in condition) || cell <= bound(condition.at_most)) &&
    (condition.in?.includes(cell) ?? true) &&
    !condition.not_in?.includes(cell)
  );
}

function connect(section) {
  const { nodes, columns, classes, slopes, target, positive, heldOut } = JSON.parse(section.querySelector("script").textContent);
  const [svg, form, output] = ["svg", "form", "output"].map((name) => section.querySelector(name));
  const levels = nodes.map((node) => node.level);
  const [low, high] = classes.length ? [0, 1] : [Math.min(...levels), Math.max(...levels)];
  const open = new Set(nodes.flatMap((node, id) => (node.child <= 2 * OPEN_AT_FIRST ? [id] : [])));
  let [zoom, path] = [1, new Set()];

  function colour(node) {
    if (classes.length > 2) return PALETTE[node.value[0] % PALETTE.length];
    return `color-mix(in oklab, ${PALETTE[1]} ${(100 * (node.level - low)) / (high - low || 1)}%, ${PALETTE[0]})`;
  }

  function draw(focused) {
    svg.replaceChildren();
    const [branches, pending] = [element(svg, "g"), [{ id: 0, depth: 0 }]];
    for (let row = 0; pending.length; row++) {
      const { id, depth, from } = pending.pop();
      const [node, x, y, lit] = [nodes[id], MARGIN + depth * INDENT, MARGIN + row * ROW, path.has(id) ? "lit" : ""];
      if (from) {
        const style = `stroke:${colour(node)};stroke-width:${1 + (17 * node.rows) / nodes[0].rows}`;
        element(branches, "path", { class: `branch ${lit}`, style, d: `M${from}V${y - 16}q0 16 16 16H${x}` });
      }
      const item = element(svg, "g", { class: `node ${lit}`, role: "treeitem", "aria-level": depth + 1, "data-id": id, transform: `translate(${x},${y})` });
      element(item, "circle", { r: node.child ? 11 : 7, style: `fill:${colour(node)}` });
      element(item, "text", { class: "label", x: 18, y: -2 }, node.label);
      element(item, "text", { class: "caption", x: 18, y: 14 }, node.caption + (node.cutShort ? "; deeper splits not shown" : ""));
      if (node.child) {
        item.setAttribute("tabindex", 0);
        item.setAttribute("aria-expanded", open.has(id));
        element(item, "text", { class: "sign", y: 4.5, "aria-hidden": true }, open.has(id) ? "−" : "+");
        if (open.has(id)) for (const side of [1, 0]) pending.push({ id: node.child + side, depth: depth + 1, from: `${x} ${y}` });
      }
    }
    const box = svg.getBBox();
    const [width, height] = [box.x + box.width + MARGIN, box.y + box.height + MARGIN / 2];
    for (const [key, value] of Object.entries({ viewBox: `0 0 ${width} ${height}`, width: width * zoom, height: height * zoom })) svg.setAttribute(key, value);
    svg.querySelector(`[data-id="${focused}"]`)?.focus({ preventScroll: true });
  }

  function toggle(event) {
    const id = Number(event.target.closest("[aria-expanded]")?.dataset.id);
    if (Number.isNaN(id) || (event.key && !["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    if (!open.delete(id)) open.add(id);
    draw(id);
  }

  function follow() {
    const cells = new Map(columns.map((column, place) => [column.name, read(column, form.elements[`column${place}`].value)]));
    const cell = (name) => cells.get(name);
    let node = nodes[0];
    path = new Set([0]);
    for (let id = 0; node.child; node = nodes[id]) {
      open.add(id);
      id = node.child + passes(node.right, columns, cell);
      path.add(id);
    }
    const value = slopes.reduce((sum, [name, centre], slope) => sum + node.value[slope + 1] * ((cell(name) ?? centre) - centre), node.value[0]);
    output.dataset.prediction = classes.length ? classes[value] : value;
    output.textContent = heldOut ? `Held-out rows in this leaf, ${target}: ${node.caption}` :
      `${node.cutShort ? "Roughly, as far as this page shows the tree" : "Prediction"}: ${target} = ` +
      (classes.length ? `${classes[value]}, with probability ${(100 * node.value[1]).toFixed(1)}%` : Number(value.toPrecision(5)));
    draw();
    const [canvas, last] = [svg.parentElement, [...svg.querySelectorAll(".node.lit")].at(-1)];
    canvas.scrollTop += last.getBoundingClientRect().top - canvas.getBoundingClientRect().top - canvas.clientHeight / 2;
  }

  for (const [place, column] of Object.entries(columns)) {
    const label = element(form, "label", {}, column.name);
    const kind = { number: { type: "number", step: "any" }, date: { type: "datetime-local", step: 1 }, category: { list: `levels${place}` } };
    element(label, "input", { name: `column${place}`, "data-column": column.name, autocomplete: "off", ...kind[column.kind] });
    const list = element(form, "datalist", { id: `levels${place}` });
    for (const level of column.levels.slice(0, 300)) element(list, "option", { value: level });
  }
  const keys = classes.length > 2 ? classes.slice(0, PALETTE.length) : classes.length ? [classes[1 - positive], classes[positive]] : ["low", "high"];
  keys.forEach((key, place) => {
    const entry = element(section.querySelector(".legend"), "span");
    element(entry, "i", { style: `background:${PALETTE[place]}` });
    entry.append(key);
  });

  svg.addEventListener("click", toggle);
  svg.addEventListener("keydown", toggle);
  form.addEventListener("input", follow);
  form.addEventListener("submit", (event) => event.preventDefault());
  section.querySelector(".toolbar").addEventListener("click", ({ target: { dataset } }) => {
    if ("fold" in dataset) open.clear();
    zoom = Math.min(Math.max(zoom * (dataset.zoom ?? 1), 0.2), 3);
    draw();
  });
  draw();
}

for (const section of document.querySelectorAll("#tree")) connect(section);
