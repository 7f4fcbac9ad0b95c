// The recording over time: an overview of it all, and a part of it that scrolls and zooms.

import { isPlaying, pause, play, positionIn } from "../audio/player.js";
import { hear, neighbour, select } from "../selection.js";
import { state, update } from "../state.js";
import { $, attempt, list, on, onItem, set } from "./dom.js";
import { drawStrip, drawWave } from "./drawing.js";
import { hasScales, READABLE, renderLanes } from "./lanes.js";
import { clock } from "./words.js";

// Zoom is in pixels a second.
const CLOSEST = 640;
const TICKS = [0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200]; // seconds
const TICK_GAP = 70; // pixels, at least
const TICK_WIDTH = 50; // pixels, at most
const MOVES = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

const scroller = $("scroller");
let drawn = {}; // the analysis, selection, zoom and width that are on the screen
let frame = null;

const widest = ({ copy }) => scroller.clientWidth / copy.duration;
const zoomOf = (analysis) => Math.max(analysis.zoom ?? READABLE, widest(analysis));

export function render({ shown }) {
  const analysis = shown?.analysis;
  set($("timeline"), { hidden: !analysis?.copy.duration });
  if (!analysis?.copy.duration) {
    list($("channels"), [], "channel");
    drawn = {};
    return;
  }
  const { copy, segments, selected } = analysis;
  const zoom = zoomOf(analysis);
  const middle = (scroller.scrollLeft + scroller.clientWidth / 2) / drawn.zoom;
  set($("track"), { "--second": `${zoom}px`, "--view": `${scroller.clientWidth}px` });
  // Not a variable, which every segment would inherit anew as the recording grows.
  set($("track").style, { width: `${Math.round(copy.duration * zoom)}px` });
  list($("channels"), copy.channels, "channel", (node, { channel }) => {
    const [wave, lanes] = node.children;
    const cues = selected?.channel === channel ? analysis.cues.get(selected)?.spans : null;
    const mark = (cue, { start, end }) => set(cue, { "--start": start, "--end": end });
    list(wave.lastElementChild, cues ?? [], "cue", mark);
    renderLanes(
      lanes,
      analysis,
      segments.filter((s) => s.channel === channel),
      zoom,
    );
  });
  set($("legend"), { hidden: !segments.some(hasScales) });
  set($("play"), { textContent: isPlaying(analysis) ? "Pause" : "Play on" });
  set($("zoom-in"), { disabled: zoom >= CLOSEST });
  for (const id of ["zoom-out", "zoom-all"]) set($(id), { disabled: zoom <= widest(analysis) });

  if (drawn.analysis !== analysis) scroller.scrollLeft = 0;
  else if (drawn.chosen !== analysis.zoom) centre(middle, zoom);
  const width = scroller.clientWidth;
  const isDue = drawn.selected !== selected || (drawn.width !== width && drawn.showsSelected);
  if (selected && isDue) reveal(selected.start, selected.end, zoom);
  drawn = { analysis, selected, zoom, width, chosen: analysis.zoom };
  drawWave($("overview-wave"), copy, copy.channels, 0, copy.duration);
  drawStrip($("overview-strip"), analysis, scroller.clientWidth * devicePixelRatio);
  drawView();
  drawPlayhead();
}

/** What changes with scrolling. */
function drawView() {
  const { analysis, zoom } = drawn;
  if (!analysis) return;
  const { copy, selected } = analysis;
  const start = scroller.scrollLeft / zoom;
  const end = start + scroller.clientWidth / zoom;
  if (drawn.width === scroller.clientWidth) {
    drawn.showsSelected = selected?.start < end && selected.end > start;
  }
  for (const node of $("channels").children) {
    drawWave(node.querySelector("canvas"), copy, [node.item], start, end);
  }
  set($("window"), { "--from": start / copy.duration, "--to": end / copy.duration });
  const step = TICKS.find((seconds) => seconds * zoom >= TICK_GAP) ?? TICKS.at(-1);
  const count = Math.ceil((end - start) / step) + 1;
  const ticks = Array.from({ length: count }, (_, n) => (Math.floor(start / step) + n) * step);
  const fits = (at) => (copy.duration - at) * zoom >= TICK_WIDTH;
  list($("ruler"), ticks.filter(fits), "tick", (tick, at) =>
    set(tick, { textContent: clock(at, step < 1 ? 1 : 0), "--start": at }),
  );
}

/** What changes as it plays. The view follows the playhead, unless the user has scrolled away. */
function drawPlayhead() {
  const { analysis, zoom } = drawn;
  cancelAnimationFrame(frame);
  if (!analysis) return;
  const position = positionIn(analysis);
  set($("playhead"), { "--start": position });
  set($("clock"), { textContent: `${clock(position, 0)} / ${clock(analysis.copy.duration, 0)}` });
  if (!isPlaying(analysis)) return;
  const past = position * zoom - scroller.scrollLeft - scroller.clientWidth;
  if (past > 0 && past < zoom) reveal(position, position, zoom);
  frame = requestAnimationFrame(drawPlayhead);
}

function reveal(start, end, zoom) {
  const { scrollLeft, clientWidth } = scroller;
  const isInView = start * zoom >= scrollLeft && end * zoom <= scrollLeft + clientWidth;
  if (!isInView) scroller.scrollLeft = start * zoom - 24;
}

function centre(seconds, zoom) {
  scroller.scrollLeft = seconds * zoom - scroller.clientWidth / 2;
}

function zoomBy(factor) {
  update(drawn.analysis, { zoom: Math.min(drawn.zoom * factor, CLOSEST) });
}

function pan({ buttons, clientX, pointerId }) {
  if (buttons !== 1) return;
  $("overview").setPointerCapture(pointerId);
  const { left, width } = $("overview").getBoundingClientRect();
  centre(((clientX - left) / width) * drawn.analysis.copy.duration, drawn.zoom);
}

new ResizeObserver(() => update(state, {})).observe($("timeline"));
scroller.addEventListener("scroll", drawView);
for (const type of ["pointerdown", "pointermove"]) $("overview").addEventListener(type, pan);
on("zoom-in", "click", () => zoomBy(2));
on("zoom-out", "click", () => zoomBy(1 / 2));
on("zoom-all", "click", () => zoomBy(0));
on("play", "click", () => {
  const { analysis } = drawn;
  if (isPlaying(analysis)) return pause();
  return play(analysis, analysis.position < analysis.copy.duration ? analysis.position : 0);
});
onItem("channels", "canvas", (_, { offsetX }) =>
  play(drawn.analysis, (scroller.scrollLeft + offsetX) / drawn.zoom),
);
onItem("channels", ".segment", (segment) => hear(drawn.analysis, segment));
$("channels").addEventListener("keydown", async (event) => {
  if (!Object.hasOwn(MOVES, event.key)) return;
  event.preventDefault();
  await attempt(() => select(drawn.analysis, neighbour(drawn.analysis, MOVES[event.key])));
  $("channels").querySelector("[aria-current=true]").focus({ preventScroll: true });
});
