// Matrices of state correlation through training. DATA.matrices[name][time] holds hundredths.

const count = DATA.frames.length;
const controls = add(document.body, "div", { class: "row" });
const time = slider(controls, "Training step", range(DATA.steps.length), DATA.steps.length - 1, draw, (i) => short(DATA.steps[i]));
const pair = add(document.body, "div", { class: "pair" });
let [row, column, isPinned] = [0, Math.min(1, count - 1), false];

const panels = Object.keys(DATA.matrices).map((name) => {
  const figure = add(pair, "figure");
  const caption = add(figure, "figcaption");
  const label = `${name}: state correlations. The arrow keys choose a pair of states.`;
  const map = add(figure, "div", { class: "map", tabindex: 0, role: "application", "aria-label": label });
  const point = ({ clientX, clientY }) => {
    const box = map.getBoundingClientRect();
    choose((count * (clientY - box.top)) / box.height, (count * (clientX - box.left)) / box.width);
  };
  map.onpointermove = (event) => isPinned || point(event);
  map.onclick = (event) => ((isPinned = !isPinned), point(event));
  map.onkeydown = (event) => {
    const step = ARROWS[event.key];
    if (!step) return;
    event.preventDefault();
    choose(row + step[0], column + step[1]);
  };
  return { name, caption, canvas: add(map, "canvas"), marker: add(map, "div") };
});

const colours = DATA.scale.map((colour) => `rgb(${colour})`);
add(document.body, "div", { class: "scale", style: `margin-top: 8px; background: linear-gradient(90deg, ${colours})` });
const ends = add(document.body, "div", { class: "ends" });
for (const text of ["−1", "state correlation (grey: undefined)", "1"]) add(ends, "span", {}, text);
const report = add(document.body, "p", { role: "status" });
const frames = add(document.body, "div", { class: "pair frames" });
const screens = ["Row", "Column"].map((side) => {
  const figure = add(frames, "figure");
  return { side, canvas: add(figure, "canvas", { role: "img", "aria-label": `The ${side}'s game frame` }), caption: add(figure, "figcaption") };
});

/** Give each entry of a matrix one pixel. */
function paint(canvas, matrix, colour) {
  [canvas.height, canvas.width] = [matrix.length, matrix[0].length];
  const pixels = Uint8ClampedArray.from(matrix.flat().flatMap((entry) => [...colour(entry), 255]));
  canvas.getContext("2d").putImageData(new ImageData(pixels, canvas.width), 0, 0);
}

function choose(...place) {
  [row, column] = place.map((i) => Math.max(0, Math.min(count - 1, Math.floor(i))));
  draw();
}

function draw() {
  const readings = panels.map(({ name, caption, canvas, marker }) => {
    const matrix = DATA.matrices[name][time()];
    const pairs = matrix.flatMap((values, i) => values.slice(0, i)).filter((value) => value !== null);
    const show = (value) => (Number.isFinite(value) ? (value / 100).toFixed(2) : "undefined");
    paint(canvas, matrix, (value) => shade(value === null ? NaN : value / 100));
    caption.textContent = `${name}: mean ${show(mean(pairs))}`;
    marker.style.cssText = `top: ${(100 * (row + 0.5)) / count}%; left: ${(100 * (column + 0.5)) / count}%`;
    return `${name} ${show(matrix[row][column])}`;
  });
  screens.forEach(({ side, canvas, caption }, i) => {
    const state = [row, column][i];
    paint(canvas, DATA.frames[state], (index) => DATA.palette[index]);
    caption.textContent = `${side}: state ${state}`;
  });
  report.textContent = `States ${row} and ${column}: ${readings.join(", ")}. ${isPinned ? "Pinned: click to let go" : "Point at a cell, and click to pin it"}, or use the arrow keys.`;
}

draw();
