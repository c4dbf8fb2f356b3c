const APART = { answered: "In no cluster", refused: "Refused", empty: "Empty", failed: "Failed calls" };

function exploreView(root, { answers, levels, suggested, hues }) {
  const slider = root.querySelector("input[type=range]");
  const search = root.querySelector("input[type=search]");
  const list = root.querySelector(".clusters");
  const dialog = root.querySelector("dialog");
  const plain = (position) => answers[position].parts.join("");

  function inFull(position) {
    const { facts, parts } = answers[position];
    const marked = parts.map((part, at) => (at % 2 ? element("mark", part) : part));
    return [element("p.muted.small", facts), modelText(marked)];
  }

  function answer(position, typical) {
    const summary = [
      element("b", `Answer ${position}`),
      position === typical && badge("typical"),
      answers[position].parts.length > 1 && badge("odd"),
      element("span.preview.muted", plain(position).slice(0, 200)),
    ];
    return disclosure("answer", summary, () => element("div.stack", inFull(position)));
  }

  function cluster({ number, words, example, typical, members, found }) {
    const size = found.length < members.length ? `${found.length} of ${members.length}` : members.length;
    const share = element("span.share");
    share.style.setProperty("--share", `${(100 * members.length) / answers.length}%`);
    const summary = [
      element("span.number", number ? String(number) : "–"),
      element(
        "span.about",
        element("span.headline", words || `Cluster ${number}`),
        element("span.preview.muted", example || plain(typical ?? members[0]).slice(0, 200)),
      ),
      element("span.size", `${size} ${members.length === 1 ? "answer" : "answers"}`, share),
    ];
    const typicalFirst = found.toSorted((a, b) => (b === typical) - (a === typical));
    return disclosure(`cluster.${number ? `hue-${(number - 1) % hues}` : ""}`, summary, () =>
      fillList(element("div.rows.members"), typicalFirst, (position) => answer(position, typical)),
    );
  }

  function groups() {
    const clusters = (levels[slider?.value] ?? []).map((one, at) => ({ ...one, number: at + 1 }));
    const clustered = new Set(clusters.flatMap((one) => one.members));
    const rest = [...answers.keys()].filter((position) => !clustered.has(position));
    const apart = Object.entries(APART).map(([status, words]) => ({
      words,
      members: rest.filter((position) => answers[position].status === status),
    }));
    return [...clusters, ...apart];
  }

  function update() {
    const matches = matcher(search.value);
    const holds = (position) => !search.value || matches((answers[position].text ??= plain(position).toLowerCase()));
    const shown = groups().map((group) => ({ ...group, found: group.members.filter(holds) }));
    fillList(list, shown.filter((group) => group.found.length), cluster);
  }

  function showLevel() {
    const note = slider.valueAsNumber === suggested ? ", suggested" : "";
    const description = counted(levels[slider.value].length, "cluster") + note;
    root.querySelector("output").textContent = slider.ariaValueText = description;
    root.querySelectorAll("[data-level]").forEach((cut) => (cut.hidden = cut.dataset.level !== slider.value));
  }

  search.addEventListener("input", update);
  slider?.addEventListener("input", () => {
    showLevel();
    update();
  });
  root.querySelector(".tree")?.addEventListener("click", ({ target }) => {
    const position = target.closest("[data-cluster]")?.dataset.cluster;
    if (!position) return;
    search.value = "";
    update();
    while (!list.children[position]?.matches("details")) list.querySelector(":scope > .show-more").click();
    reveal(list.children[position]);
  });
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  if (slider) showLevel();
  update();

  return function show(position) {
    dialog.querySelector(".stack").replaceChildren(element("b", `Answer ${position}`), ...inFull(position));
    dialog.showModal();
    dialog.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  };
}
