/* Moves a model's decision threshold through the rows of the table beneath it, by a slider or a typed percentage. */
report.starters.push((page) => {
  for (const block of page.querySelectorAll(".threshold")) {
    const [slider, typed] = block.querySelectorAll("input");
    const percents = block.dataset.percents.split(" ");
    const rows = block.querySelector("tbody").rows;

    report.onChoice(["threshold"], (text) => {
      const wanted = parseFloat(text);
      const asked = Number.isFinite(wanted);
      const gaps = percents.map((percent) => Math.abs(percent - wanted));
      const row = asked ? gaps.indexOf(Math.min(...gaps)) : +slider.defaultValue;
      const { cells } = rows[row];
      block.querySelectorAll("output, dd").forEach((shown, i) => (shown.textContent = cells[i].textContent));
      slider.value = row;
      slider.ariaValueText = cells[0].textContent;
      if (document.activeElement !== typed) typed.value = asked ? wanted : percents[row];
      block.querySelector("[role=status]").textContent =
        asked && gaps[row] ? `The nearest threshold to ${wanted}% that this report has is ${cells[0].textContent}.` : "";
    });

    slider.oninput = slider.onchange = ({ type }) => report.choose({ threshold: percents[slider.value] }, type === "input");
    typed.oninput = () => report.choose({ threshold: typed.value });
  }
});
