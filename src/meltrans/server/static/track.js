// The waveform, with a lane of segments for each channel under it.

import { $, clock, element, percent } from "./dom.js";

const LEAST_PIXELS_PER_SECOND = 32;
const MOVES = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

export class Track {
  #buttons = [];
  #buffer = null;
  #duration = 1;
  #peak = 1;

  constructor(onSelect, onSeek) {
    this.onSelect = onSelect;
    $("scroller").addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe($("scroller"));
    $("wave").addEventListener("click", ({ offsetX }) =>
      onSeek((($("scroller").scrollLeft + offsetX) / $("track").offsetWidth) * this.#duration),
    );
    $("lanes").addEventListener("keydown", (event) => {
      if (!(event.key in MOVES)) return;
      event.preventDefault();
      const wanted = this.#buttons.indexOf(event.target) + MOVES[event.key];
      const index = Math.max(0, Math.min(wanted, this.#buttons.length - 1));
      onSelect(index, false);
      this.#buttons[index].focus();
    });
  }

  show(segments, buffer, duration) {
    [this.#buffer, this.#duration, this.#peak] = [buffer, Math.max(duration, 0.1), 1e-6];
    for (const row of this.#rows()) {
      for (let i = 0; i < row.length; i += 7) this.#peak = Math.max(this.#peak, Math.abs(row[i]));
    }
    $("track").style.minWidth = `${duration * LEAST_PIXELS_PER_SECOND}px`;
    this.#buttons = segments.map((segment, index) => {
      const button = element("button", "", "segment", this.#place(segment));
      button.addEventListener("click", () => this.onSelect(index, true));
      return button;
    });
    const channels = [...new Set(segments.map((segment) => segment.channel))].sort();
    const lanes = channels.flatMap((channel) => {
      const lane = element("div", "", "lane");
      this.#buttons.forEach((button, i) => segments[i].channel === channel && lane.append(button));
      return channel === null ? [lane] : [element("p", `Channel ${channel}`, "lane-name"), lane];
    });
    $("lanes").replaceChildren(...lanes);
    const step = duration < 12 ? 1 : 5;
    const ticks = Array.from({ length: Math.ceil(duration / step) }, (_, i) => i * step);
    $("ruler").replaceChildren(...ticks.map((t) => element("span", clock(t, 0), "", { left: this.#share(t) })));
    $("scroller").scrollLeft = 0;
    this.cues([]);
    this.playhead(0);
    this.#draw();
  }

  /** Say a segment's label in words and pattern as well as colour. */
  label(index, segment, correction, colours) {
    const button = this.#buttons[index];
    const label = correction ?? segment.label;
    const uncertain = !correction && segment.status === "uncertain";
    button.textContent = correction ? `✓ ${label}` : uncertain ? `${label}?` : label;
    button.classList.toggle("uncertain", uncertain);
    button.style.setProperty("--colour", colours[label]);
    const how = correction ? "corrected" : `${percent(segment.confidence)}${uncertain ? ", uncertain" : ""}`;
    button.title = button.ariaLabel = `${clock(segment.start)} to ${clock(segment.end)}: ${label}, ${how}`;
  }

  select(index) {
    this.#buttons.forEach((button, i) => {
      button.ariaCurrent = String(i === index);
      button.tabIndex = i === index ? 0 : -1;
    });
    this.#reveal(this.#buttons[index].offsetLeft, this.#buttons[index].offsetWidth);
  }

  cues(spans) {
    $("cues").replaceChildren(...spans.map((span) => element("div", "", "", this.#place(span))));
  }

  playhead(seconds, follow = false) {
    $("playhead").style.left = this.#share(seconds);
    if (follow) this.#reveal($("playhead").offsetLeft, 0);
  }

  #reveal(left, width) {
    const { scrollLeft, clientWidth } = $("scroller");
    if (left < scrollLeft || left + width > scrollLeft + clientWidth) $("scroller").scrollLeft = left - 24;
  }

  #share = (seconds) => `${(100 * seconds) / this.#duration}%`;

  #place = ({ start, end }) => ({ left: this.#share(start), width: this.#share(end - start) });

  #rows = () => Array.from({ length: this.#buffer?.numberOfChannels ?? 0 }, (_, c) => this.#buffer.getChannelData(c));

  /** Only what is in view is drawn: a canvas as wide as an hour would be refused. */
  #draw() {
    const canvas = $("wave");
    const { scrollLeft, clientWidth } = $("scroller");
    canvas.hidden = !this.#buffer;
    if (!this.#buffer || !clientWidth) return;
    canvas.style.width = `${clientWidth}px`;
    [canvas.width, canvas.height] = [clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.fillStyle = getComputedStyle(canvas).color;
    const perPixel = (this.#duration * this.#buffer.sampleRate) / $("track").offsetWidth / devicePixelRatio;
    const rows = this.#rows();
    for (let x = 0; x < canvas.width; x++) {
      const first = Math.floor((scrollLeft * devicePixelRatio + x) * perPixel);
      let peak = 0;
      for (const row of rows) {
        for (const sample of row.subarray(first, first + perPixel + 1)) peak = Math.max(peak, Math.abs(sample));
      }
      const height = Math.max((peak / this.#peak) * canvas.height * 0.92, 1);
      pen.fillRect(x, (canvas.height - height) / 2, 1, height);
    }
  }
}
