// Draws each figure from its Vega-Lite specification.
const specifications = JSON.parse(document.getElementById("charts")?.textContent ?? "{}");

for (const figure of document.querySelectorAll("[data-chart]")) {
  await vegaEmbed(figure, specifications[figure.dataset.chart], { mode: "vega-lite", actions: false, renderer: "svg" });
}
document.body.dataset.drawn = "yes";
