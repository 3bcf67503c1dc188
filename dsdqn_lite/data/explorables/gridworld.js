// Chapter 1's linear Q-learning, on one-hot features plus a shared vector.

const [GAMMA, EPSILON, CAP, EPISODES, DIVERGED] = [0.95, 0.1, 100, 200, 1e10];

function stateCorrelation(phi) {
  const u = phi[0].map(() => 0);
  for (const row of phi) {
    const centred = row.map((x) => x - mean(row));
    centred.forEach((x, i) => (u[i] += x / Math.hypot(...centred)));
  }
  return (dot(u, u) - phi.length) / (phi.length * (phi.length - 1));
}

/** Return Φ with this state correlation (or one-hot's, if that is higher) and this mean ‖φ‖². */
function features(correlation, squareLength) {
  const mix = (size) => range(16).map((s) => DATA.shared.map((v, i) => (i === s) + size * v));
  let [low, high] = [0, 100];
  for (const _ of range(60)) {
    const middle = (low + high) / 2;
    [low, high] = stateCorrelation(mix(middle)) < correlation ? [middle, high] : [low, middle];
  }
  const phi = mix(low);
  const scale = Math.sqrt(squareLength / mean(phi.map((row) => dot(row, row))));
  return phi.map((row) => row.map((x) => x * scale));
}

/** How far each state's Q moves, per unit of TD error, when `state` is updated. */
const spillOver = (phi, alpha, state) => phi.map((row) => alpha * dot(row, phi[state]));

function move(state, action) {
  const row = (state >> 2) + [-1, 0, 1, 0][action];
  const column = (state % 4) + [0, 1, 0, -1][action];
  return row < 0 || row > 3 || column < 0 || column > 3 ? state : 4 * row + column;
}

const qValues = (w, row) => w.map((weights) => dot(weights, row));
const zeros = () => range(4).map(() => Array(16).fill(0));

/** Learn from one episode, changing w. Return its length, or NaN if the weights blow up. */
function episode(w, phi, alpha, epsilon) {
  for (let state = 0, steps = 1; ; steps++) {
    const q = qValues(w, phi[state]);
    const action = Math.random() < epsilon ? Math.floor(4 * Math.random()) : greedy(q);
    const next = move(state, action);
    const delta = -1 + (next === 15 ? 0 : GAMMA * Math.max(...qValues(w, phi[next]))) - q[action];
    phi[state].forEach((x, i) => (w[action][i] += alpha * delta * x));
    if (!(Math.abs(delta) < DIVERGED)) return NaN;
    if (next === 15 || steps === CAP) return steps;
    state = next;
  }
}

const controls = add(document.body, "div", { class: "row" });
const correlation = slider(controls, "State correlation", [-0.07, 0.1, 0.3, 0.5, 0.7, 0.8, 0.89, 0.95, 0.99], 0.89, reset);
const squareLength = slider(controls, "Length, mean ‖φ‖²", [0.25, 0.5, 1, 2, 3, 5, 9, 15, 25], 9, reset);
const alpha = slider(controls, "Step size α", [0.01, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2, 3], 0.3, reset);
const panels = add(document.body, "div", { class: "row" });
const board = add(panels, "figure", { class: "board" });
const grid = add(board, "div", { class: "grid" });
const caption = add(board, "figcaption");
const cells = range(16).map((state) => {
  const cell = add(grid, "button");
  cell.onclick = () => (pause(), (chosen = chosen === state && lengths.length ? null : state), draw());
  return cell;
});
const side = add(panels, "div", { style: "flex: 2 1 260px" });
const plot = add(side, "svg", { role: "img", "aria-label": "The length of each episode so far" });
const play = add(side, "button", {}, "Learn");
add(side, "button", { style: "margin-left: 8px" }, "Reset").onclick = () => {
  for (const each of [correlation, squareLength, alpha]) each.restore();
  chosen = 5;
  reset();
};
const report = add(side, "p", { role: "status" });
let phi, w, lengths, timer, chosen = 5; // with no state chosen, the grid shows what was learned

const over = () => lengths.length === EPISODES || Number.isNaN(lengths.at(-1));

function reset() {
  pause();
  [phi, w, lengths, chosen] = [features(correlation(), squareLength()), zeros(), [], chosen ?? 5];
  draw();
}

function pause() {
  timer = clearInterval(timer);
  play.textContent = "Learn";
}

play.onclick = () => {
  if (timer) return pause(), draw();
  if (over()) reset();
  [chosen, play.textContent, report.textContent] = [null, "Pause", "Learning…"];
  timer = setInterval(() => {
    lengths.push(episode(w, phi, alpha(), EPSILON));
    if (over()) pause();
    draw();
  }, 25);
};

function draw() {
  const spill = chosen === null ? null : spillOver(phi, alpha(), chosen);
  cells.forEach((cell, state) => {
    const q = qValues(w, phi[state]);
    const value = spill ? spill[state] : Math.max(...q);
    const number = Math.abs(value) < 1000 ? value.toFixed(spill ? 2 : 1).replace(/^-([0.]+)$/, "$1") : "huge";
    const text = spill ? number : state === 15 ? "goal" : `${"↑→↓←"[greedy(q)]}\n${number}`;
    const strength = spill ? value / 3 : state === 15 ? 0 : value / 10;
    cell.textContent = text;
    cell.style.cssText = `background: rgb(${shade(strength)}); color: ${Math.abs(strength) > 0.66 ? "#fff" : "#000"}`;
    cell.setAttribute("aria-label", `State ${state}: ${text}`);
    cell.setAttribute("aria-pressed", state === chosen);
  });
  caption.textContent = spill
    ? `Change in Q per unit of error, after one update in state ${chosen}. Pick any state${lengths.length ? ", or this one again for the arrows" : ""}.`
    : "The greedy action and its Q. Pick a state to see an update.";
  const y = lengths.map((steps) => steps || CAP);
  const line = { x: y.map((_, i) => i + 1), y, colour: "#0072B2", width: 1.5 };
  chart(plot, [line], [0, EPISODES], [0, CAP], "episode", "steps to the goal");
  if (!timer) report.textContent = spill ? describeUpdate(spill) : describeRun();
}

function describeUpdate(spill) {
  const own = spill[chosen];
  const verdict = own > 2 ? "leaves a larger error than it found" : own > 1.005 ? "overshoots its target" : `removes ${Math.round(100 * own)}% of its error`;
  const others = (sum(spill) - own) / 15 / own;
  return `In this state α‖φ‖² is ${own.toFixed(2)}, so the update ${verdict}. The other states move ${Math.round(100 * others)}% as far, on average.`;
}

function describeRun() {
  if (Number.isNaN(lengths.at(-1))) return `Diverged in episode ${lengths.length}: the TD error passed ten billion.`;
  if (!lengths.length) return "Nothing has been learned yet.";
  const [latest, all] = [lengths.slice(-20), lengths].map((some) => mean(some).toFixed(1));
  return `After ${lengths.length} episodes, the latest take ${latest} steps on average, and all of them ${all}. The shortest path takes 6.`;
}

addEventListener("resize", draw);
reset();
