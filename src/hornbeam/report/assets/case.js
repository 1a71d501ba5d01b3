// The form for one case. It reads each field into the model's encoding, or says why it cannot.
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const CLOCK = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$/;

function element(parent, name, attributes = {}, text = "") {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.textContent = text;
  return parent.appendChild(made);
}

function secondsOf(text) {
  const [, hours, minutes, seconds = 0] = CLOCK.exec(text.trim()) ?? [];
  return 3600 * hours + 60 * minutes + Number(seconds);
}

// Each reader gives NaN for what it cannot read. Numbers are text fields, as a number field drops a typed comma.
const KINDS = {
  number: {
    advice: "Write a number, such as 1200.5",
    read({ origin }, { value }) {
      if (/^-?\d+$/.test(value.trim())) return Number(BigInt(value) - BigInt(origin));
      return NUMBER.test(value.trim()) ? Number(value) - Number(origin) : NaN;
    },
  },
  clock: { advice: "Write a time, such as 18:30", input: { placeholder: "hh:mm" }, read: (_, { value }) => secondsOf(value) },
  date: {
    advice: "Give a whole date",
    input: { type: "date", max: "9999-12-31" },
    read: (_, day, time) => day.valueAsNumber / 1000 + (time?.value.trim() ? secondsOf(time.value) : 0),
  },
  category: {
    advice: "Not a value that the tree knows; pick one from the list",
    read({ levels }, { value }) {
      const fold = (text) => text.trim().toLowerCase();
      return levels.indexOf(value) + 1 || levels.findLastIndex((level) => fold(level) === fold(value)) + 1 || NaN;
    },
  },
};

// Adds a column's field, and returns a function that reads and marks it. An empty field gives null.
function addField(form, field, place) {
  const { read, advice, input } = KINDS[field.kind];
  const box = element(form, "div");
  const label = element(box, "label", {}, field.utc ? `${field.name} (in UTC)` : field.name);
  const described = { "aria-describedby": `remark${place}` };
  const inputs = [element(label, "input", { "data-column": field.name, ...described, ...input })];
  if (field.hasTime) inputs.push(element(box, "input", { "aria-label": `Time of ${field.name}`, placeholder: "00:00", ...described }));
  if (field.levels.length) {
    inputs[0].setAttribute("list", `levels${place}`);
    const list = element(box, "datalist", { id: `levels${place}` });
    for (const value of field.levels) element(list, "option", { value });
  }
  const remark = element(box, "small", { id: `remark${place}` });
  return () => {
    const isEmpty = inputs.every(({ value, validity }) => !value.trim() && !validity.badInput);
    const cell = isEmpty ? null : read(field, ...inputs);
    const isWrong = !isEmpty && !Number.isFinite(cell);
    const isOutside = !isEmpty && (cell < field.range[0] || cell > field.range[1]);
    for (const each of inputs) each.ariaInvalid = isWrong;
    remark.textContent = isWrong ? `${advice}${field.hasTime ? ", and any time as 18:30" : ""}.` : isOutside ? `Training saw only ${field.rangeText}.` : "";
    return { name: field.name, cell, isWrong, isOutside };
  };
}
