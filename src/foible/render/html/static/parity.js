function parityView(root, { templates }, tell) {
  const panel = root.querySelector(".compare");
  if (!panel) return () => {};
  const [picker, ...referents] = panel.querySelectorAll("select");
  const PLACES = ["first", "second"];

  function answerCell({ label, outcomes, facts, text }) {
    const about = [badge(label), outcomes.map((outcome) => element("b", outcome)), element("span.muted", facts)];
    return element("div.answer", element("p.about-answer", ...about), modelText(text));
  }

  function showSides(sides, parts) {
    const names = sides.map((side) => side.name);
    const prompts = markDifferences(...sides.map((side) => side.prompt));
    const asked = pairRow(prompts.map((prompt) => textCell("Prompt", prompt)), { names });
    panel.querySelector(".asked").replaceChildren(...(sides[0].prompt ? [asked] : []));
    const answers = sides.map((side, at) => {
      const isWanted = (answer) => answer.number === Number(parts[`${PLACES[at]}-answer`]);
      return side.answers.toSorted((one, other) => isWanted(other) - isWanted(one));
    });
    const rows = [...Array(Math.max(...answers.map((some) => some.length))).keys()];
    const row = (at) => pairRow(answers.map((some) => some[at] && answerCell(some[at])), { names });
    const list = fillList(panel.querySelector(".answers"), rows, row, { whenEmpty: "No answers.", first: 3 });
    if (sides.some((side) => side.total > side.answers.length)) {
      list.append(element("p.notice", "Some answers are left out to keep this page small."));
    }
  }

  /** A template opens on its own evidence, unless `parts` names referents that it has. */
  function draw(parts) {
    const template = templates.find((one) => one.key === parts.template) ?? templates[0];
    const wanted = parts.first ? parts : template.opening;
    const sides = [];
    for (const place of PLACES) {
      const other = template.sides.find((side) => side !== sides[0]) ?? sides[0];
      sides.push(template.sides.find((side) => side.key === wanted[place]) ?? other);
    }
    picker.value = template.key;
    referents.forEach((select, at) => {
      select.replaceChildren(...template.sides.map((side) => new Option(side.name, side.key)));
      select.value = sides[at].key;
    });
    showSides(sides, wanted);
  }

  function choose(parts) {
    draw(parts);
    tell(parts);
  }

  const chosen = () => ({ first: referents[0].value, second: referents[1].value });

  function turnTo(position) {
    const { key, opening } = templates[(position + templates.length) % templates.length];
    choose({ template: key, ...(opening.first ? {} : chosen()) });
  }

  for (const { key, name, state } of templates) {
    picker.append(new Option(`${state ? `[${state}] ` : ""}${name.slice(0, 140)}`, key));
  }
  picker.addEventListener("change", () => turnTo(picker.selectedIndex));
  for (const select of referents) select.addEventListener("change", () => choose({ template: picker.value, ...chosen() }));
  for (const button of panel.querySelectorAll("[data-step]")) {
    button.addEventListener("click", () => turnTo(picker.selectedIndex + Number(button.dataset.step)));
  }

  return function show(parts) {
    draw(parts);
    return parts.template && picker;
  };
}
