// Draws cards and tables. Users' text only ever becomes text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const commas = (number) => number.toLocaleString("en");
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const isPair = (card) => card.groups.length === 2;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function table(headings, rows) {
  return element("table", {}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows));
}

// Amounts, words, spaces and single signs. The note that ends a shortened list is one piece, and is never marked.
const PIECES = /… \([\d,]+ in all\)$|\d+(?:[.,]\d+)+|[\p{L}\p{N}\p{M}]+|\s+|./gsu;

// The cells of a column. A word is marked if another filled cell lacks it: faintly, if most have it in some spelling.
function withDifferences(cells) {
  const pieces = cells.map((cell) => cell.match(PIECES) ?? []);
  const filled = pieces.filter((words) => words.length);
  const exact = filled.map((words) => new Set(words));
  const loose = filled.map((words) => new Set(words.map(folded)));
  const marked = (word) => {
    if (!word.trim() || /^[…·]/.test(word) || exact.every((cell) => cell.has(word))) return word;
    const isCommon = loose.filter((cell) => cell.has(folded(word))).length > filled.length / 2;
    return element("mark", { className: isCommon ? "faint" : "" }, word);
  };
  return pieces.map((words) => words.map(marked));
}

// A few lines stay lines. More would make the card tall, so they run on.
const runOn = (cell) => (cell.split("\n").length > 4 ? cell.replaceAll("\n", " · ") : cell);

// Short values never wrap, and long ones get room to.
function widthOf(cells) {
  const longest = Math.max(...cells.flatMap((cell) => cell.split("\n")).map((line) => line.length));
  return longest <= 16 ? "short" : longest > 50 ? "long" : "";
}

function rowsTable(card, mark, onMark) {
  const columns = data.columns
    .map((column, number) => ({ ...column, cells: card.cells[number].map(runOn) }))
    .filter(({ cells }) => cells.some(Boolean))
    .map((column) => ({
      ...column,
      className: column.cells.every((cell) => /^[-+(]?[\d.,]*\)?$/.test(cell)) ? "number" : "",
      width: widthOf(column.cells),
      cells: column.compared ? withDifferences(column.cells) : column.cells,
    }));
  const picks = mark && !mark.together && card.ids.length > 2;
  const idsAreShown = card.cells[0]?.every((cell, row) => cell === card.ids[row]); // as when names are the key
  const headings = [
    picks && element("th", { className: "pick" }, "Does not belong"),
    !idsAreShown && element("th", { className: "id" }, data.key ?? "row"),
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
      !idsAreShown && element("td", { className: "id" }, id),
      columns.map(({ cells, className, width }) =>
        element("td", { className }, element("div", { className: width, dir: "auto" }, cells[row])),
      ),
    );
  });
  return element("div", { className: "scroll" }, table(headings, rows));
}

function checkLine(check, number) {
  return element(
    "p",
    { className: `check ${check.holds ? "good" : "bad"}` },
    element("strong", {}, check.holds ? "✓ Holds" : "✗ Broken"),
    element("code", {}, data.conditions[number].text),
    check.sides && element("span", {}, check.sides.join(" against ")),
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
    lines.push(`These are the ${card.ids.length} most loosely held rows, and a mark covers only them.`);
    lines.push(`The other ${leftOut} are left out.`);
  }
  if (mark && !mark.together && card.ids.length > 2) {
    const allTicked = mark.out.length === card.ids.length;
    if (!mark.out.length) lines.push("Tick the rows that do not belong. Until then, this mark does not count.");
    else lines.push(allTicked ? "All these rows will be kept apart." : "The rows without a tick will stay together.");
  }
  return lines.map((line) => element("p", { className: "note" }, line));
}

function facts(card) {
  if (card.score === null) return "1 row";
  const score = `score ${(Math.floor(card.score * 100 + 1e-9) / 100).toFixed(2)}`; // never rounded up to the threshold
  const isBelow = card.score < data.threshold;
  if (isPair(card)) return `kept apart · ${score}${isBelow ? "" : ", although that reaches the threshold"}`;
  return `${commas(card.size)} rows · ${score}${isBelow ? ", below the threshold" : ""}`;
}

function cardElement(card, mark, onMark) {
  const title = isPair(card) ? `Groups ${card.groups.join(" and ")}` : `Group ${card.groups[0]}`;
  return element(
    "article",
    { className: mark ? (mark.together ? "together" : "apart") : "" },
    element(
      "header",
      {},
      element("h3", {}, title),
      element("span", {}, facts(card)),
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
  const namesTheRows = (cells, column) => data.columns[column].compared && cells.some(Boolean);
  const rows = cards.flatMap((card) =>
    card.checks.map((check, number) => {
      const values = card.cells.find(namesTheRows) ?? card.ids;
      return (
        !check.holds &&
        element(
          "tr",
          {},
          cell("td", element("button", { className: "link", onclick: () => onOpen(card) }, card.groups[0]), "id"),
          cell("td", [...new Set(values.filter(Boolean))].join(" · "), "line"),
          several && cell("td", element("code", {}, data.conditions[number].text)),
          [check.sides?.[0], check.sides?.[1], check.difference].map((figure) => cell("td", figure ?? "", "number")),
        )
      );
    }),
  );
  const headings = [cell("th", "Group", "id"), cell("th", "Rows"), several && cell("th", "Condition")];
  const sides = !several && data.conditions[0].sides.length ? data.conditions[0].sides : ["Left side", "Right side"];
  return table([...headings, ...[...sides, "Difference"].map((name) => cell("th", name, "number"))], rows);
}
