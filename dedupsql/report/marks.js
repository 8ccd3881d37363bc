// The reviewer's marks: kept in the browser, and turned into the file that the next run reads.
// A mark is {together: boolean, out: [ids]}, where `out` holds the rows that do not belong in a wrong group.

class Marks {
  constructor(fingerprint) {
    this.storageKey = `dedupsql-review-${fingerprint}`;
    this.byCard = {};
    this.isKept = true;
    this.load();
  }

  load() {
    this.withStorage(() => (this.byCard = JSON.parse(localStorage.getItem(this.storageKey)) ?? {}));
  }

  // A browser may refuse storage. The marks then last as long as the page.
  withStorage(action) {
    try {
      action();
    } catch {
      this.isKept = false;
    }
  }

  of(card) {
    return this.byCard[card.groups.join("+")];
  }

  set(card, mark) {
    this.byCard[card.groups.join("+")] = mark;
    this.withStorage(() => localStorage.setItem(this.storageKey, JSON.stringify(this.byCard)));
  }
}

// The sets {verdict, ids} that a mark stands for. Rows that do not belong may still belong with each other.
function setsOf(card, mark) {
  if (mark.together) return [{ verdict: "same", ids: card.ids }];
  if (card.ids.length === 2 || mark.out.length === card.ids.length) return [{ verdict: "different", ids: card.ids }];
  if (!mark.out.length) return [];
  const rest = card.ids.filter((id) => !mark.out.includes(id));
  const apart = mark.out.flatMap((id) => rest.map((other) => ({ verdict: "different", ids: [other, id] })));
  return rest.length > 1 ? [{ verdict: "same", ids: rest }, ...apart] : apart;
}

// A new verdict that parts two rows replaces an earlier one that joined them.
function withEarlier(sets, earlier) {
  const apart = sets.filter((set) => set.verdict === "different");
  const stands = ({ verdict, ids }) =>
    verdict === "different" || !apart.some((set) => set.ids.filter((id) => ids.includes(id)).length > 1);
  return [...earlier.filter(stands), ...sets];
}

// Two ids that the sets put both together and apart, if there are any.
function contradiction(sets) {
  const parent = new Map();
  const root = (id) => {
    while (parent.has(id)) id = parent.get(id);
    return id;
  };
  for (const { ids } of sets.filter((set) => set.verdict === "same")) {
    for (const id of ids) if (root(id) !== root(ids[0])) parent.set(root(id), root(ids[0]));
  }
  for (const { ids } of sets.filter((set) => set.verdict === "different")) {
    const seen = new Map();
    for (const id of ids) {
      if (seen.has(root(id))) return [seen.get(root(id)), id];
      seen.set(root(id), id);
    }
  }
}

// A spreadsheet computes =1+1, and converts 007, 1E5, MAR1, TRUE and long numbers, unless an apostrophe comes first.
function asText(id) {
  const isConverted = /^(true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\W\d]+)$/i.test(id);
  const isPlain = /^(0|[1-9]\d{0,10}|\p{L}(.*\S)?)$/u.test(id) && !isConverted;
  return `"${isPlain ? "" : "'"}${id.replaceAll('"', '""')}"`;
}

function asCsv(sets) {
  const lines = sets.flatMap(({ verdict, ids }, number) => ids.map((id) => `${verdict},${number + 1},${asText(id)}`));
  return ["\ufeffverdict,set_id,id", ...lines, ""].join("\r\n"); // by the first character, Excel knows UTF-8
}
