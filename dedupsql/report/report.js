// Ties the page together: lists, search, marks and the download. It follows marks.js and cards.js in one module.

const PAGE = 40;
const LARGEST = 5;
const ORDERS = {
  groups: "The lowest score comes first. A group's score is that of the weakest link between its rows.",
  near: "Rows that are alike but were not grouped. The highest score comes first.",
  differences: "Groups that break the constraint. The largest difference comes first.",
};

const byId = (id) => document.getElementById(id);
const marks = new Marks(byId("data").dataset.fingerprint);
const tabs = document.querySelectorAll("[data-list]");
const view = { list: Object.keys(data.lists).find((name) => data.lists[name].total), count: PAGE };

function found(cards) {
  const words = folded(byId("search").value).split(/\s+/);
  return cards.filter((card) => {
    card.text ??= folded([...card.groups, ...card.ids, ...card.cells.flat()].join("\n"));
    return words.every((word) => card.text.includes(word));
  });
}

// A card that redraws itself when it is marked, and keeps the keyboard's focus.
function liveCard(card) {
  const drawn = cardElement(card, marks.of(card), (mark) => {
    const focused = [...drawn.querySelectorAll("button, input")].indexOf(document.activeElement);
    marks.set(card, mark);
    const redrawn = liveCard(card);
    drawn.replaceWith(redrawn);
    redrawn.querySelectorAll("button, input")[focused]?.focus();
    showMarks();
  });
  return drawn;
}

function showList(changes) {
  Object.assign(view, changes);
  const { cards, total } = data.lists[view.list];
  const matching = found(cards);
  for (const tab of tabs) tab.ariaPressed = tab.dataset.list === view.list;
  byId("cards").replaceChildren(...matching.slice(0, view.count).map(liveCard));
  byId("more").hidden = matching.length <= view.count;
  const sentences = [total ? ORDERS[view.list] : "There are none."];
  if (cards.length < total) sentences.push(`This file holds the first ${commas(cards.length)} of ${commas(total)}.`);
  if (byId("search").value) sentences.push(`The search finds ${commas(matching.length)} of them.`);
  byId("shown").textContent = sentences.join(" ");
}

// The sets of each marked card. A group can be in two lists, and counts once.
function markedSets() {
  const cards = Object.values(data.lists).flatMap((list) => list.cards);
  const marked = new Map(cards.filter((card) => marks.of(card)).map((card) => [card.groups.join("+"), card]));
  return [...marked.values()].map((card) => setsOf(card, marks.of(card)));
}

const allSets = () => withEarlier(markedSets().flat(), data.earlier ?? []);

function showMarks() {
  if (!data.key) return;
  const marked = markedSets();
  const complete = marked.filter((sets) => sets.length).length;
  const clash = contradiction(allSets());
  byId("download").textContent = complete ? `Download ${complete} mark${complete > 1 ? "s" : ""}` : "Download marks";
  byId("download").disabled = !complete || Boolean(clash);
  byId("warning").textContent = [
    clash && `Your marks put the rows ${clash.join(" and ")} both together and apart. Change one of them.`,
    complete < marked.length && `Wrong groups that still need a row ticked: ${marked.length - complete}.`,
    !marks.isKept && "This browser does not keep your marks. Download them before you close the page.",
  ]
    .filter(Boolean)
    .join(" ");
}

function download() {
  const href = URL.createObjectURL(new Blob([asCsv(allSets())], { type: "text/csv" }));
  element("a", { href, download: "review.csv" }).click();
}

function openDifference(card) {
  byId("search").value = "";
  showList({ list: "differences", count: PAGE });
  byId("cards").children[data.lists.differences.cards.indexOf(card)].scrollIntoView({ block: "center" });
}

if (byId("largest")) {
  byId("largest").lastElementChild.append(
    differencesTable(data.lists.differences.cards.slice(0, LARGEST), openDifference),
  );
}
if (view.list) {
  for (const tab of tabs) tab.onclick = () => showList({ list: tab.dataset.list, count: PAGE });
  byId("search").oninput = () => showList({ count: PAGE });
  byId("more").onclick = () => showList({ count: view.count + PAGE });
  byId("download")?.addEventListener("click", download);
  window.onstorage = () => {
    marks.load(); // the same report is open in another tab
    showList();
    showMarks();
  };
  showList();
  showMarks();
}
