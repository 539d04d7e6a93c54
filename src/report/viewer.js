// Steps through the games in #games. Names reach the page only as text.
"use strict";
const part = id => document.getElementById(id);
const games = JSON.parse(part("games").textContent);
const figures = { k: "\u265a", q: "\u265b", r: "\u265c", b: "\u265d", n: "\u265e", p: "\u265f\ufe0e" };
const sideOf = ply => (ply.text.includes("...") ? "black" : "white");
let game, shown;

function span(text, className) {
  return Object.assign(document.createElement("span"), { textContent: text, className });
}

function load(index) {
  game = games[index];
  part("moves").replaceChildren(...game.plies.map((ply, place) => {
    const text = sideOf(ply) === "black" && place > 0 ? ply.text.split(" ")[1] : ply.text;
    return Object.assign(span(text, ""), { onclick: () => show(place + 1) });
  }), span(`${game.result} (${game.ending})`, ""));
  for (const side of ["white", "black"]) {
    const points = game.plies.flatMap((ply, place) =>
      sideOf(ply) === side && "cp" in ply ? [`${(place + 1) / game.plies.length},${-0.95 * Math.tanh(ply.cp / 400)}`] : []);
    part(`${side}-line`).setAttribute("points", points.join(" "));
  }
  show(0);
}

// Shows the position after so many plies.
function show(plies) {
  shown = Math.max(0, Math.min(plies, game.plies.length));
  const played = game.plies.slice(0, shown), board = [...game.board];
  for (const [square, piece] of played.flatMap(ply => ply.changes)) board[square] = piece;
  const moved = (played.at(-1)?.changes ?? []).map(([square]) => square);
  part("board").replaceChildren(...board.map((_, place) => {
    // The page fills the board from a8, and squares are numbered from a1.
    const square = place ^ 56, piece = board[square];
    const cell = span(figures[piece.toLowerCase()] ?? "", "");
    cell.classList.toggle("dark", (square + (square >> 3)) % 2 === 0);
    cell.classList.toggle("white", /[A-Z]/.test(piece));
    cell.classList.toggle("moved", moved.includes(square));
    return cell;
  }));
  ["white", "black"].forEach((side, seat) => {
    const score = played.findLast(ply => sideOf(ply) === side)?.eval ?? "no score";
    part(side).textContent = `${game.players[seat]} (${side}): ${score}`;
  });
  [...part("moves").children].forEach((move, place) => move.classList.toggle("now", place + 1 === shown));
  part("marks").setAttribute("d", `M0,0H1M${shown / Math.max(game.plies.length, 1)},-1V1`);
}

games.forEach(({ kind, round, players, result }, index) =>
  part("choice").add(new Option(`${kind}: round ${round}, ${players.join(" - ")}, ${result}`, index)));
part("choice").onchange = event => load(event.target.value);
part("first").onclick = () => show(0);
part("back").onclick = () => show(shown - 1);
part("next").onclick = () => show(shown + 1);
part("last").onclick = () => show(Infinity);
document.onkeydown = ({ key, target }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && target !== part("choice")) show(shown + step);
};
load(0);
