// Threshold sliders. Counts come from a table made with the audit; only their ratios are taken here.
const percent = (share) => (Number.isNaN(share) ? "n/a" : `${(100 * share).toFixed(1)}%`);

function connect(section) {
  const { thresholds } = JSON.parse(section.querySelector("script").textContent);
  const shared = section.querySelector("[data-shared]");
  const groups = [...section.querySelectorAll("[data-sweep]")].map((card) => {
    const count = (cell) => Number(card.querySelector(`[data-cell=${cell}]`).textContent.replaceAll(",", ""));
    const sizes = { negatives: count("tn") + count("fp"), positives: count("fn") + count("tp") };
    return { card, slider: card.querySelector("input"), ...sizes, ...JSON.parse(card.dataset.sweep) };
  });

  function label(slider, text) {
    slider.previousElementSibling.textContent = slider.ariaValueText = text;
  }

  function update() {
    const rates = groups.map(({ card, slider, negatives, positives, ...sweep }) => {
      const [fp, tp] = [sweep.fp[slider.value], sweep.tp[slider.value]];
      const counts = { tn: negatives - fp, fp, fn: positives - tp, tp };
      const own = { fpr: fp / negatives, fnr: counts.fn / positives, ppv: tp / (tp + fp) };
      for (const cell of card.querySelectorAll("[data-cell]")) cell.textContent = counts[cell.dataset.cell].toLocaleString("en");
      for (const cell of card.querySelectorAll("[data-rate]")) cell.textContent = percent(own[cell.dataset.rate]);
      label(slider, thresholds[slider.value]);
      return own;
    });
    const gap = (name) => {
      const defined = rates.map((own) => own[name]).filter((rate) => !Number.isNaN(rate));
      return defined.length ? `${(100 * (Math.max(...defined) - Math.min(...defined))).toFixed(1)} points` : "n/a";
    };
    section.querySelector(".gaps").textContent = `Widest gaps: FPR ${gap("fpr")}, FNR ${gap("fnr")}, PPV ${gap("ppv")}.`;
    label(shared, groups.every(({ slider }) => slider.value === shared.value) ? thresholds[shared.value] : "set by group");
  }

  shared.value = groups[0].start;
  for (const { slider, start } of groups) slider.value = start;
  section.addEventListener("input", ({ target }) => {
    if (target === shared) for (const { slider } of groups) slider.value = shared.value;
    update();
  });
  update();
}

for (const section of document.querySelectorAll(".sliders:has(script)")) connect(section);
