// Draws each figure from its Vega-Lite specification, and offers what its tooltips say as a table.
const specifications = JSON.parse(document.getElementById("charts")?.textContent ?? "{}");
const BLANKS = ["null", "NaN", "undefined"];

function* tooltipsOf({ tooltip, items = [] }) {
  if (tooltip) yield Object.entries(tooltip).filter(([, text]) => !BLANKS.includes(text));
  for (const item of items) yield* tooltipsOf(item);
}

function tabulate(view, table) {
  // The layers of a chart draw the same rows, and some tell only the start of one.
  const tips = new Map([...tooltipsOf(view.scenegraph().root)].map((tip) => [JSON.stringify(tip), tip]));
  for (const tip of tips.values()) tip.forEach((_, length) => tips.delete(JSON.stringify(tip.slice(0, length))));
  const rows = [...tips.values()].map((tip) => new Map(tip));
  const names = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  table.replaceChildren();
  const [head, body] = [table.createTHead().insertRow(), table.createTBody()];
  for (const name of names) head.appendChild(document.createElement("th")).textContent = name;
  for (const row of rows) {
    const line = body.insertRow();
    for (const name of names) line.insertCell().textContent = row.get(name) ?? "";
  }
}

for (const figure of document.querySelectorAll("figure[data-chart]")) {
  const [details, table] = [figure.querySelector("details"), figure.querySelector("table")];
  const { view } = await vegaEmbed(figure.firstElementChild, specifications[figure.dataset.chart], { mode: "vega-lite", actions: false, renderer: "svg" });
  const refresh = async () => details.open && tabulate(await view.runAsync(), table);
  details.addEventListener("toggle", refresh);
  figure.addEventListener("change", refresh);
}
document.body.dataset.drawn = "yes";
