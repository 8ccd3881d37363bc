// Draws cards and tables. Users' text only ever becomes text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const commas = (number) => number.toLocaleString("en");
const isPair = (card) => card.groups.length === 2;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function table(headings, rows) {
  return element("table", {}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows));
}

// Each cell of a column, with the words marked that another filled cell lacks: faintly, if most cells have them.
function withDifferences(cells) {
  const pieces = cells.map((cell) => cell.match(/[\p{L}\p{N}\p{M}]+|\s+|./gsu) ?? []);
  const filled = pieces.filter((words) => words.length).map((words) => new Set(words));
  return pieces.map((words) =>
    words.map((word) => {
      const share = filled.filter((cell) => cell.has(word)).length / filled.length;
      return share === 1 || !word.trim() ? word : element("mark", { className: share > 0.5 ? "faint" : "" }, word);
    }),
  );
}

function rowsTable(card, mark, onMark) {
  const columns = data.columns
    .map((column, number) => ({ ...column, cells: card.cells[number] }))
    .filter(({ cells }) => cells.some(Boolean))
    .map((column) => ({
      ...column,
      className: column.cells.every((cell) => /^[-+(]?[\d.,]*\)?$/.test(cell)) ? "number" : "",
      cells: column.compared ? withDifferences(column.cells) : column.cells,
    }));
  const picks = mark && !mark.together && card.ids.length > 2;
  const headings = [
    picks && element("th", { className: "pick" }, "Does not belong"),
    element("th", { className: "id" }, data.key ?? "row"),
    ...columns.map(({ name, className }) => element("th", { className }, name)),
  ];
  const rows = card.ids.map((id, row) => {
    const checked = picks && mark.out.includes(id);
    const onchange = () => onMark({ ...mark, out: checked ? mark.out.filter((one) => one !== id) : [...mark.out, id] });
    const box = picks && element("input", { type: "checkbox", checked, onchange, ariaLabel: `${id} does not belong` });
    return element(
      "tr",
      { className: checked ? "out" : "" },
      picks && element("td", { className: "pick" }, element("label", {}, box)),
      element("td", { className: "id" }, id),
      columns.map(({ cells, className }) => element("td", { className }, element("div", { dir: "auto" }, cells[row]))),
    );
  });
  return element("div", { className: "scroll" }, table(headings, rows));
}

function checkLine(check, number) {
  return element(
    "p",
    { className: `check ${check.holds ? "good" : "bad"}` },
    element("strong", {}, check.holds ? "✓ Holds" : "✗ Broken"),
    element("code", {}, data.conditions[number]),
    "left" in check && element("span", {}, `${check.left} against ${check.right}`),
    check.difference && element("strong", {}, `difference ${check.difference}`),
  );
}

function verdictButtons(card, mark, onMark) {
  const buttons = [true, false].map((together, number) => {
    const isChosen = mark?.together === together;
    const onclick = () => onMark(isChosen ? undefined : { together, out: [] });
    const label = (isPair(card) ? ["Same", "Different"] : ["Right", "Wrong"])[number];
    return element("button", { className: together ? "together" : "apart", ariaPressed: isChosen, onclick }, label);
  });
  return element("div", { className: "verdicts" }, buttons);
}

function notes(card, mark) {
  const lines = [];
  if (card.size > card.ids.length) {
    const leftOut = commas(card.size - card.ids.length);
    lines.push(`These are the ${card.ids.length} most loosely held rows. The other ${leftOut} are left out, also of marks.`);
  }
  if (mark && !mark.together && card.ids.length > 2) {
    const allTicked = mark.out.length === card.ids.length;
    if (!mark.out.length) lines.push("Tick the rows that do not belong. Until then, this mark does not count.");
    else lines.push(allTicked ? "All these rows will be kept apart." : "The rows without a tick will stay together.");
  }
  return lines.map((line) => element("p", { className: "note" }, line));
}

function cardElement(card, mark, onMark) {
  const title = isPair(card) ? `Groups ${card.groups.join(" and ")}` : `Group ${card.groups[0]}`;
  const score = card.score === null ? "" : (Math.floor(card.score * 100 + 1e-9) / 100).toFixed(2);
  const facts = isPair(card) ? `kept apart · score ${score}` : score ? `${commas(card.size)} rows · score ${score}` : "1 row";
  return element(
    "article",
    { className: mark ? (mark.together ? "together" : "apart") : "" },
    element(
      "header",
      {},
      element("h3", {}, title),
      element("span", {}, facts),
      data.key && card.ids.length > 1 && verdictButtons(card, mark, onMark),
    ),
    rowsTable(card, mark, onMark),
    (card.checks ?? []).map(checkLine),
    notes(card, mark),
  );
}

// One line for each condition that a group breaks.
function differencesTable(cards, onOpen) {
  const several = data.conditions.length > 1;
  const cell = (tag, text, className = "") => element(tag, { className }, text);
  const rows = cards.flatMap((card) =>
    card.checks.map((check, number) => {
      const values = card.cells.find((cells) => cells.some(Boolean)) ?? card.ids;
      return (
        !check.holds &&
        element(
          "tr",
          {},
          cell("td", element("button", { className: "link", onclick: () => onOpen(card) }, card.groups[0]), "id"),
          cell("td", element("div", { className: "line" }, [...new Set(values.filter(Boolean))].join(" · "))),
          several && cell("td", element("code", {}, data.conditions[number])),
          [check.left, check.right, check.difference].map((figure) => cell("td", figure ?? "", "number")),
        )
      );
    }),
  );
  const headings = [cell("th", "Group", "id"), cell("th", "Rows"), several && cell("th", "Condition")];
  const sides = (!several && data.sides) || ["Left side", "Right side"];
  return table([...headings, ...[...sides, "Difference"].map((name) => cell("th", name, "number"))], rows);
}
