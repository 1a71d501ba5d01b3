// An audit's threshold sliders. Counts come from a table made with the audit; only their ratios are taken here.
const percent = (share) => (Number.isNaN(share) ? "n/a" : `${(100 * share).toFixed(1)}%`);
const AS_AUDITED = "as audited";

function connect(form) {
  const { thresholds } = JSON.parse(form.querySelector("script").textContent);
  const shared = form.querySelector("[data-shared]");
  const groups = [...form.querySelectorAll("[data-sweep]")].map((card) => ({
    card,
    name: card.dataset.group,
    slider: card.querySelector("input"),
    ...JSON.parse(card.dataset.sweep),
  }));

  function label(slider, text) {
    slider.previousElementSibling.textContent = slider.ariaValueText = text;
  }

  // Until its slider moves, a card shows the audited decisions, which no threshold need have made.
  function draw(group) {
    const { card, slider, audited, moved } = group;
    const [fp, tp] = moved ? [group.fp[slider.value], group.tp[slider.value]] : [audited.fp, audited.tp];
    const counts = { tn: audited.tn + audited.fp - fp, fp, fn: audited.fn + audited.tp - tp, tp };
    group.rates = { fpr: fp / (fp + counts.tn), fnr: counts.fn / (counts.fn + tp), ppv: tp / (tp + fp) };
    group.label = moved || group.exact ? String(thresholds[slider.value]) : AS_AUDITED;
    for (const cell of card.querySelectorAll("[data-cell]")) cell.textContent = counts[cell.dataset.cell].toLocaleString("en");
    for (const cell of card.querySelectorAll("[data-rate]")) cell.textContent = percent(group.rates[cell.dataset.rate]);
    label(slider, group.label);
  }

  function widest(among, rate) {
    const ranked = among.filter(({ rates }) => !Number.isNaN(rates[rate])).sort((a, b) => a.rates[rate] - b.rates[rate]);
    if (ranked.length < 2) return `${rate.toUpperCase()} n/a`;
    const [low, high] = [ranked[0], ranked.at(-1)];
    const points = (100 * (high.rates[rate] - low.rates[rate])).toFixed(1);
    return `${rate.toUpperCase()} ${points} points ("${high.name}" over "${low.name}")`;
  }

  function update() {
    groups.forEach(draw);
    const large = groups.filter(({ small }) => !small);
    const small = groups.filter(({ small }) => small).map(({ name }) => `"${name}"`);
    const gaps = ["fpr", "fnr", "ppv"].map((rate) => widest(large.length > 1 ? large : groups, rate)).join(", ");
    const caveat = large.length > 1 ? `Small groups are left out: ${small.join(", ")}.` : "Small groups make these rough.";
    form.querySelector(".gaps").textContent = `Widest gaps: ${gaps}. ${small.length ? caveat : ""}`;
    label(shared, groups.every(({ label }) => label === groups[0].label) ? groups[0].label : "set by group");
  }

  function reset() {
    shared.value = groups[0].start;
    for (const group of groups) [group.slider.value, group.moved] = [group.start, false];
    update();
  }

  form.addEventListener("input", ({ target }) => {
    for (const group of groups) {
      if (target === shared || target === group.slider) [group.slider.value, group.moved] = [target.value, true];
    }
    update();
  });
  form.querySelector("[data-reset]").addEventListener("click", reset);
  addEventListener("pageshow", reset);
  reset();
}

for (const form of document.querySelectorAll(".sliders:has(script)")) connect(form);
