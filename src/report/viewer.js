// The list of games and the viewer. What they show is in the address's fragment, such as
// #games&engine=new&game=12&ply=30, so links and the Back button work. Names reach the page only as text.
const FIGURES = { k: "\u265a", q: "\u265b", r: "\u265c", b: "\u265d", n: "\u265e", p: "\u265f\ufe0e" };
const PIECES = { k: "king", q: "queen", r: "rook", b: "bishop", n: "knight", p: "pawn" };
const SIDES = ["white", "black"], LISTED = 20;
// A game is marked as won with both colours only when its partner ends, so the latest are fetched again.
const REFETCHED = 64;

const carried = part("carried") && JSON.parse(part("carried").textContent);
let rows = [], isStarted = false, listed = LISTED, game = null, ply = 0, isFlipped = false;

const asked = () => new URLSearchParams(location.hash.slice(1));

function address(changes) {
  const keys = asked();
  keys.delete("games");
  for (const [key, value] of Object.entries(changes)) value === "" ? keys.delete(key) : keys.set(key, value);
  return ["#games", `${keys}`].filter(Boolean).join("&");
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The forms of rows and plies are those of src/viewer.
function rowsOf({ words, rows }) {
  return rows.map(([number, white, black, result, ending, plies, opening, worker, isSweep]) =>
    ({ number, players: [words[white], words[black]], result, ending: words[ending], plies, opening, worker: words[worker], isSweep }));
}

async function updateGames() {
  if (!part("browser")) return;
  if (!isStarted) part("browser").closest("details").ontoggle = updateGames;
  if (!part("browser").closest("details").open && !asked().has("games") && isServed) return;
  const known = rows.length, from = Math.max(0, known - REFETCHED);
  if (carried) rows = rowsOf(carried.list);
  else rows = rows.slice(0, from).concat(rowsOf(await (await fetched(`games${location.search}&after=${from}`)).json()));
  if (!isStarted) return start();
  if (rows.length !== known) keepingPlace(drawList);
  if (!game && asked().has("game")) await follow();
}

function isAdmitted(row, keys) {
  const { engine, opponent, result, ending, sweep, opening, worker } = keys;
  const winner = row.players[["1-0", "0-1"].indexOf(row.result)];
  const [first, second] = row.players[1] === engine ? row.players.toReversed() : row.players;
  const results = { decisive: winner !== undefined, won: winner === engine, lost: winner !== undefined && winner !== engine };
  return (!engine || first === engine) && (!opponent || second === opponent || (!engine && first === opponent))
    && (!result || row.result === result || results[result]) && (!ending || row.ending === ending) && (!sweep || row.isSweep)
    && (!opening || `${row.opening}` === opening) && (!worker || row.worker === worker);
}

// A server's games are shown the newest first, and those that a page carries the most telling first.
function admitted() {
  const keys = Object.fromEntries(asked()), found = rows.filter(row => isAdmitted(row, keys));
  return carried ? found : found.reverse();
}

function drawFilters() {
  const keys = asked(), engine = keys.get("engine"), names = new Set(), endings = new Set();
  for (const row of rows) names.add(row.players[0]).add(row.players[1]), endings.add(row.ending);
  const plain = words => [...words].sort().map(word => [word, word]);
  const ofEngine = engine ? [["won", `won by ${engine}`], ["lost", `lost by ${engine}`]] : [];
  const choices = {
    engine: [["", "Any engine"], ...plain(names)],
    opponent: [["", "Any opponent"], ...plain(names)],
    result: [["", "Any result"], ["decisive", "decisive"], ...ofEngine, ["1-0", "1-0"], ["0-1", "0-1"], ["1/2-1/2", "drawn"]],
    ending: [["", "Any ending"], ...plain(endings)],
  };
  for (const select of part("filters").querySelectorAll("select")) {
    const options = choices[select.name], wanted = keys.get(select.name) ?? "";
    if (!options.some(([value]) => value === wanted)) options.push([wanted, wanted]);
    // Replacing the options would close a list that the reader has open.
    if (select.dataset.options !== `${options}`) select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
    Object.assign(select.dataset, { options });
    if (select.value !== wanted) select.value = wanted;
  }
  part("filters").querySelector("input").checked = keys.has("sweep");
}

function drawList() {
  drawFilters();
  const found = admitted(), keys = asked();
  const within = keys.has("opening") ? ", in one opening" : keys.has("worker") ? `, on ${keys.get("worker")}` : "";
  part("count").textContent = `${found.length} of ${rows.length} games${within}.`;
  part("clear").hidden = [...keys.keys()].every(key => ["games", "game", "ply"].includes(key));
  part("more").hidden = found.length <= listed;
  const items = found.slice(0, listed).map(({ number, players, result, ending, plies, isSweep }) => {
    const how = `${ending}, ${Math.ceil(plies / 2)} moves${isSweep ? ", won with both colours" : ""}`;
    const link = element("a", { href: address({ game: number, ply: "" }), className: number === game?.number ? "now" : "" },
      element("small", {}, `${number}`), element("span", {}, players.join(" \u2013 ")),
      element("b", {}, result.replaceAll("1/2", "\u00bd")), element("small", {}, how));
    const item = element("li", {}, link);
    item.dataset.key = number;
    return item;
  });
  patch(part("list"), element("ul", { id: "list", className: "games" }, ...items));
}

// Shows what the address asks for.
async function follow() {
  const number = Number(asked().get("game")), row = rows.find(row => row.number === number);
  if (asked().has("games")) part("browser").closest("details").open = true;
  if (!row) game = null;
  else if (number !== game?.number) {
    const found = carried?.games[number] ?? await (await fetched(`game${location.search}&number=${number}`)).json();
    if (number !== Number(asked().get("game"))) return;
    load(row, found);
  }
  part("viewer").hidden = !game;
  drawList();
  if (game) show(Number(asked().get("ply")) || 0);
}

function load(row, { pgn, fen, plies, is_cut_short }) {
  let before = fen.split(" ").slice(1);
  const moves = plies.map(([san, changes, fields, score, depth, spent, clock]) => {
    const [turn, , , , number] = before;
    before = fields.split(" ");
    return { san, changes: changes.match(/.../g) ?? [], fields, score, depth, spent, clock, number, side: turn === "w" ? "white" : "black" };
  });
  game = { ...row, pgn, fen, moves };
  part("game-title").textContent = `Game ${row.number}: ${row.players.join(" \u2013 ")}, ${row.result} (${row.ending})`;
  part("moves").replaceChildren(...moves.map(({ san, number, side }, place) => {
    const text = side === "white" ? `${number}. ${san}` : place === 0 ? `${number}... ${san}` : san;
    const onclick = event => (event.preventDefault(), step(place + 1));
    return element("a", { href: address({ ply: place + 1 }), onclick }, text);
  }), element("span", {}, is_cut_short ? "(the next move is not legal)" : row.result));

  const squeeze = centipawns => 0.5 + Math.tanh(centipawns / 400) / 2;
  const marks = [300, 100, 0, -100, -300].map(cp => [squeeze(cp), cp > 0 ? `+${cp / 100}` : `${cp / 100}`]);
  plot(part("scores"), "score for White", 140, marks, move => move.score && squeeze(move.score[1]));
  const key = moves.some(move => move.clock !== null) ? "clock" : "spent";
  const most = moves.reduce((most, move) => Math.max(most, move[key]), 1);
  const title = key === "clock" ? "clock" : "time for the move";
  plot(part("clocks"), title, 90, [[1, seconds(most)], [0, "0"]], move => (move[key] === null ? null : move[key] / most));
}

const seconds = ms => `${Number((ms / 1000).toPrecision(3))} s`;
const PLOT = { width: 420, left: 54, right: 412, top: 18, below: 18 };
const xOf = plies => PLOT.left + ((PLOT.right - PLOT.left) * plies) / Math.max(game.moves.length, 1);

// Draws a line for each side. `share` gives a move's height from 0 to 1, and `marks` label some heights.
function plot(svg, title, height, marks, share) {
  const add = (tag, attributes, text = "") => {
    const made = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
  };
  const yOf = share => height - PLOT.below - share * (height - PLOT.below - PLOT.top);
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${PLOT.width} ${height}`);
  svg.style.display = game.moves.some(move => share(move) !== null) ? "" : "none";
  add("text", { x: PLOT.left, y: 12 }, title);
  for (const [share, label] of marks) {
    add("path", { class: "rule", d: `M${PLOT.left},${yOf(share)}H${PLOT.right}` });
    add("text", { x: PLOT.left - 4, y: yOf(share) + 4, "text-anchor": "end" }, label);
  }
  const every = game.moves.length < 40 ? 5 : 10 * Math.ceil(game.moves.length / 160);
  game.moves.forEach(({ number, side }, place) => {
    if (side === "white" && number % every === 0) add("text", { x: xOf(place + 1), y: height - 3, "text-anchor": "middle" }, number);
  });
  for (const side of SIDES) {
    const points = game.moves.flatMap((move, place) => (move.side === side && share(move) !== null ? [[xOf(place + 1), yOf(share(move))]] : []));
    add("polyline", { class: side, points: points.join(" ") });
  }
  add("path", { class: "cursor", d: `M0,${PLOT.top}V${height - PLOT.below}` });
}

// The pieces after so many plies, from a8 to h1 as in a FEN, with a dot for an empty square.
function squaresAfter(plies) {
  const squares = [...game.fen.split(" ")[0].replaceAll("/", "").replace(/\d/g, count => ".".repeat(count))];
  for (const [file, rank, piece] of game.moves.slice(0, plies).flatMap(move => move.changes)) {
    squares[8 * (8 - rank) + "abcdefgh".indexOf(file)] = piece;
  }
  return squares;
}

function fenNow() {
  const board = squaresAfter(ply).join("").match(/.{8}/g).join("/").replace(/\.+/g, dots => dots.length);
  return ply === 0 ? game.fen : `${board} ${game.moves[ply - 1].fields}`;
}

function show(plies) {
  ply = Math.max(0, Math.min(plies, game.moves.length));
  const played = game.moves.slice(0, ply), moved = (played.at(-1)?.changes ?? []).map(change => change.slice(0, 2));
  const cells = squaresAfter(ply).map((piece, place) => {
    const [file, rank] = ["abcdefgh"[place % 8], 8 - (place >> 3)], kind = piece.toLowerCase(), isWhite = kind !== piece;
    const holds = piece === "." ? "empty" : `${isWhite ? "white" : "black"} ${PIECES[kind]}`;
    const cell = element("span", { role: "img", ariaLabel: `${file}${rank}, ${holds}` }, FIGURES[kind] ?? "");
    cell.classList.toggle("dark", (place + (place >> 3)) % 2 === 1);
    cell.classList.toggle("white", isWhite);
    cell.classList.toggle("moved", moved.includes(file + rank));
    if (rank === (isFlipped ? 8 : 1)) cell.dataset.file = file;
    if (file === (isFlipped ? "h" : "a")) cell.dataset.rank = rank;
    return cell;
  });
  part("board").replaceChildren(...(isFlipped ? cells.reverse() : cells));
  SIDES.forEach((side, seat) => {
    const { score, depth, spent = null, clock = null } = played.findLast(move => move.side === side) ?? {};
    const facts = [[score?.[0], depth].filter(Boolean).join("/"), spent !== null && seconds(spent), clock !== null && `${seconds(clock)} left`];
    part(side).textContent = game.players[seat];
    part(`${side}-search`).textContent = facts.filter(Boolean).join(", ");
  });
  const moves = part("moves");
  [...moves.children].forEach((move, place) => move.classList.toggle("now", place + 1 === ply));
  moves.scrollTop = (moves.children[ply - 1]?.offsetTop ?? 0) - moves.clientHeight / 2;
  for (const cursor of document.querySelectorAll(".cursor")) cursor.setAttribute("transform", `translate(${xOf(ply)})`);
}

// A step within a game is no new entry in the browser's history.
function step(plies) {
  const before = ply;
  show(plies);
  if (ply !== before) history.replaceState(null, "", address({ ply }));
}

function goToNeighbour(offset) {
  const found = admitted(), next = found[found.findIndex(row => row.number === game.number) + offset];
  if (next) location.hash = address({ game: next.number, ply: "" });
}

async function start() {
  isStarted = true;
  const actions = {
    first: () => step(0),
    back: () => step(ply - 1),
    next: () => step(ply + 1),
    last: () => step(Infinity),
    flip: () => ((isFlipped = !isFlipped), show(ply)),
    close: () => (location.hash = address({ game: "", ply: "" })),
    more: () => ((listed *= 2), drawList()),
    "copy-pgn": ({ target }) => copy(game.pgn, target),
    "copy-fen": ({ target }) => copy(fenNow(), target),
  };
  for (const [id, action] of Object.entries(actions)) part(id).onclick = action;
  const keys = { ArrowLeft: actions.back, ArrowRight: actions.next, Home: actions.first, End: actions.last, f: actions.flip,
    Escape: actions.close, j: () => goToNeighbour(1), k: () => goToNeighbour(-1) };
  addEventListener("keydown", event => {
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.("select, textarea");
    if (isTaken || !keys[event.key] || !part("board").checkVisibility()) return;
    event.preventDefault();
    keys[event.key]();
  });
  for (const svg of [part("scores"), part("clocks")]) {
    svg.onpointerdown = svg.onpointermove = ({ buttons, clientX }) => {
      const box = svg.getBoundingClientRect(), x = ((clientX - box.left) / box.width) * PLOT.width;
      if (buttons) step(Math.round(((x - PLOT.left) / (PLOT.right - PLOT.left)) * game.moves.length));
    };
  }
  part("filters").onchange = ({ target }) => {
    const value = target.type === "checkbox" ? (target.checked ? 1 : "") : target.value;
    const losesMeaning = target.name === "engine" && !value && ["won", "lost"].includes(asked().get("result"));
    history.pushState(null, "", address({ [target.name]: value, ...(losesMeaning && { result: "" }) }));
    drawList();
  };
  await followAndScroll();
}

async function followAndScroll() {
  if (!isStarted) return updateGames();
  await follow();
  if (asked().has("games")) part("browser").scrollIntoView();
}

addEventListener("hashchange", followAndScroll);
