// One threshold, dragged against costs or a budget. Counts come from a table made with the measures.
const form = document.getElementById("threshold");
const { thresholds, tp, fp, rows, cases } = JSON.parse(form.querySelector("script").textContent);
const { miss, alarm, cheapest, budget, place } = form.elements;
const plot = form.querySelector("svg");
const last = thresholds.length - 1;

const percent = (share) => (Number.isNaN(share) ? "n/a" : `${(100 * share).toFixed(1)}%`);
const amount = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const price = (field) => Math.max(field.valueAsNumber || 0, 0);
const costs = () => tp.map((caught, at) => ((cases - caught) * price(miss) + fp[at] * price(alarm)) / rows);

function draw() {
  const [at, all] = [place.valueAsNumber, costs()];
  const [selected, most, across] = [tp[at] + fp[at], Math.max(...all), (at) => at / (last || 1)];
  const facts = {
    selected: `${selected.toLocaleString("en")} (${percent(selected / rows)})`,
    caught: `${tp[at].toLocaleString("en")} (${percent(tp[at] / cases)})`,
    precision: percent(tp[at] / selected),
    cost: amount(all[at]),
  };
  for (const cell of form.querySelectorAll("[data-fact]")) cell.textContent = facts[cell.dataset.fact];
  place.previousElementSibling.textContent = place.ariaValueText = Number(thresholds[at].toPrecision(4));
  form.querySelector("data").textContent = thresholds[at];
  form.querySelector("[data-scale]").textContent =
    `The cost of errors per row, from 0 up to ${amount(most)}, for thresholds from ${amount(thresholds[0])} on the left to ${amount(thresholds[last])}, spread out where the rows are.`;
  plot.querySelector("polyline").setAttribute("points", all.map((cost, at) => [across(at), 1 - cost / (most || 1)]).join(" "));
  for (const end of ["x1", "x2"]) plot.querySelector("line").setAttribute(end, across(at));
}

function moveTo(at) {
  place.value = at;
  draw();
}

function drag(event) {
  const { left, width } = plot.getBoundingClientRect();
  if (event.buttons) moveTo(Math.round((last * (event.clientX - left)) / width));
}

form.addEventListener("input", ({ target }) => {
  if (target !== budget || budget.value === "") return draw();
  const affordable = tp.findIndex((caught, at) => 100 * (caught + fp[at]) <= budget.valueAsNumber * rows);
  moveTo(affordable < 0 ? last : affordable);
});
cheapest.addEventListener("click", () => moveTo(costs().indexOf(Math.min(...costs()))));
plot.addEventListener("pointerdown", drag);
plot.addEventListener("pointermove", drag);
form.addEventListener("reset", () => setTimeout(draw));
addEventListener("pageshow", draw);
draw();
