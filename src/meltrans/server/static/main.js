// The page's state, and what each control does to it.

import * as api from "./api.js";
import { decode, excerpt, record } from "./audio.js";
import * as corrections from "./corrections.js";
import { $, clock, download, element, percent, tell } from "./dom.js";
import { Track } from "./track.js";

const player = $("player");
const track = new Track(select, (seconds) => play(seconds, Infinity));
const sizes = new Map(); // of the files opened, by name
let model, shown, selected, analysis, explanation, stopRecording;
let stopAt = Infinity;
let unsavedAudio = null;

function fail(error) {
  if (error.name !== "AbortError") tell("error", error.message);
}

function on(id, event, handler) {
  $(id).addEventListener(event, async (details) => {
    try {
      await handler(details);
    } catch (error) {
      fail(error);
    }
  });
}

async function connect() {
  try {
    model = await api.model();
    $("correction").replaceChildren(new Option("as the model says", ""), ...model.labels.map((l) => new Option(l)));
    tell("error", null);
  } catch (error) {
    if (error.status !== 401 || $("key").value) fail(error.status === 401 ? new Error("That key is wrong.") : error);
    $("key-form").hidden = error.status !== 401;
  }
  $("source").hidden = !model;
  if (model) $("key-form").hidden = true;
}

const mayDropAudio = () => !unsavedAudio || confirm("Your recording has not been downloaded. Discard it?");

async function analyse(file) {
  if (!model || !file || stopRecording || (file !== unsavedAudio && !mayDropAudio())) return;
  if (file !== unsavedAudio) unsavedAudio = null;
  const limit = model.limits.max_upload_mb;
  if (file.size > limit * 2 ** 20) throw new Error(`${file.name}: larger than the limit of ${limit} MB`);
  if ((sizes.get(file.name) ?? file.size) !== file.size && !$("corrections").hidden) {
    throw new Error(`${file.name}: another file had this name, and corrections would mix them up; rename it`);
  }
  sizes.set(file.name, file.size);
  analysis?.abort();
  const { signal } = (analysis = new AbortController());
  const onProgress = (share) => {
    $("stage").textContent = `${share < 1 ? "Uploading" : "Listening to"} ${file.name}`;
    share < 1 ? ($("progress").value = share) : $("progress").removeAttribute("value");
  };
  onProgress(0);
  tell("error", null);
  $("busy").hidden = false;
  try {
    const segments = await api.timeline(file, $("split").checked, { signal, onProgress });
    const buffer = await decode(file);
    signal.throwIfAborted();
    show(file, segments.map((segment) => ({ ...segment, path: file.name })), buffer);
  } catch (error) {
    if (file === unsavedAudio) show(file, [], null, "Not analysed, but you can download the recording.");
    throw error;
  } finally {
    if (analysis.signal === signal) $("busy").hidden = true;
  }
}

function show(file, segments, buffer, problem) {
  const duration = segments.reduce((most, segment) => Math.max(most, segment.end), buffer?.duration ?? 0);
  shown = { file, segments, buffer, duration };
  explanation?.abort();
  $("name").textContent = file.name;
  $("save-audio").hidden = file !== unsavedAudio;
  const notices = segments.flatMap((segment) => segment.warnings ?? []);
  if (!segments.length) notices.push("No speech was found.");
  if (!buffer) notices.push("This browser cannot decode the file, so there is no waveform and there are no cues.");
  tell("notice", problem ?? notices.join(" "));
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(file);
  $("result").hidden = false;
  $("detail").hidden = !segments.length;
  track.show(segments, buffer, duration);
  relabel();
  if (segments.length) select(0, false);
}

function relabel() {
  const times = new Map();
  shown.segments.forEach((segment, index) => {
    const correction = corrections.get(segment);
    track.label(index, segment, correction, model.colours);
    const label = correction ?? (segment.status === "ok" ? segment.label : null);
    times.set(label, (times.get(label) ?? 0) + segment.end - segment.start);
  });
  const total = [...times.values()].reduce((a, b) => a + b, 0);
  const items = [...times].sort((a, b) => b[1] - a[1]).map(([label, time]) =>
    element("li", `${label ?? "uncertain"} ${percent(time / total)}`, label ? "" : "uncertain", { "--colour": model.colours[label] }),
  );
  $("shares").replaceChildren(...items);
}

function select(index, aloud) {
  const segment = shown.segments[(selected = index)];
  track.select(index);
  $("verdict").textContent = `${segment.label}, ${percent(segment.confidence)}`;
  const channel = segment.channel === null ? "" : `, channel ${segment.channel}`;
  $("when").textContent = `Segment ${index + 1} of ${shown.segments.length}: ${clock(segment.start)} to ${clock(segment.end)}${channel}`;
  $("doubt").hidden = segment.status !== "uncertain";
  $("correction").value = corrections.get(segment) ?? "";
  // Training hears the mix, which would put this label on the other channel's voice too.
  const overlaps = shown.segments.some((s) => s.channel !== segment.channel && s.start < segment.end - 0.5 && s.end > segment.start + 0.5);
  $("correction").disabled = overlaps;
  $("correction").title = overlaps ? "Two voices overlap here, so it cannot be trained on" : "";
  $("previous").disabled = index === 0;
  $("next").disabled = index === shown.segments.length - 1;
  const rows = Object.entries(segment.probabilities).map(([label, share]) => {
    const [row, bar] = [element("tr"), element("td", "", "bar")];
    bar.append(element("div", "", "", { width: `${100 * share}%`, "--colour": model.colours[label] }));
    row.append(element("th", label), bar, element("td", percent(share)));
    return row;
  });
  $("probabilities").replaceChildren(...rows);
  if (aloud) play(segment.start, segment.end);
  showCues(segment).catch((error) => error.name === "AbortError" || tell("why", `No cues: ${error.message}`));
}

async function showCues(segment) {
  explanation?.abort();
  track.cues([]);
  tell("why", shown.buffer && "Finding the cues…");
  if (!shown.buffer) return;
  const { signal } = (explanation = new AbortController());
  const { cues = [], label } = await api.explain(excerpt(shown.buffer, segment), { signal });
  const spans = label === segment.label ? cues.map((c) => ({ start: segment.start + c.start, end: segment.start + c.end })) : [];
  track.cues(spans);
  const times = spans.map(({ start, end }) => `${clock(start)} to ${clock(end)}`).join(", ");
  tell("why", times ? `Cues, marked on the waveform: ${times}` : "No single moment stands out as a cue.");
}

function play(start, end) {
  [player.currentTime, stopAt] = [start, end];
  player.play().catch((error) => error.name === "AbortError" || fail(new Error("This browser cannot play the file.")));
}

function follow() {
  if (player.currentTime >= stopAt) player.pause();
  track.playhead(player.currentTime, !player.paused);
  if (!player.paused) requestAnimationFrame(follow);
}

async function toggleRecording() {
  const stop = stopRecording;
  if (!stop && !mayDropAudio()) return;
  const live = ({ label, confidence, status, provisional }) =>
    tell("live", `${label}, ${percent(confidence)}${status === "uncertain" ? ", uncertain" : ""}${provisional ? " (provisional)" : ""}`);
  $("record").disabled = true;
  try {
    stopRecording = stop ? null : await record(live, fail);
  } finally {
    $("record").disabled = false;
    $("record").focus();
  }
  $("record").textContent = stop ? "Use the microphone" : "Stop recording";
  $("record").classList.toggle("on", !stop);
  $("choose").disabled = !stop;
  tell("live", stop ? null : "Listening…");
  tell("error", null);
  stop ? await analyse((unsavedAudio = stop())) : player.pause();
}

on("key-form", "submit", (event) => (event.preventDefault(), api.setKey($("key").value), connect()));
on("choose", "click", () => $("file").click());
on("file", "change", () => {
  const [file] = $("file").files;
  $("file").value = "";
  return analyse(file);
});
on("split", "change", () => analyse(shown?.file));
on("record", "click", toggleRecording);
on("cancel", "click", () => analysis.abort());
on("previous", "click", () => select(selected - 1, true));
on("replay", "click", () => select(selected, true));
on("next", "click", () => select(selected + 1, true));
on("player", "play", follow);
on("player", "seeked", () => track.playhead(player.currentTime));
on("player", "pause", () => player.paused && (stopAt = Infinity));
on("correction", "change", () => (corrections.set(shown.segments[selected], $("correction").value), relabel()));
on("save-corrections", "click", corrections.save);
on("save-audio", "click", () => (download(shown.file, shown.file.name), (unsavedAudio = null)));
on("downloads", "click", async ({ target: { dataset } }) => {
  if (!dataset.format) return;
  const segments = shown.segments.map((segment) => {
    const label = corrections.get(segment);
    return label ? { ...segment, label, status: "ok", confidence: null, probabilities: null } : segment;
  });
  const stem = shown.file.name.replace(/\.[^.]*$/, "");
  download(await api.exported(dataset.format, segments, shown.duration), `${stem}.emotions.${dataset.suffix}`);
});

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") analyse(event.dataTransfer.files[0]).catch(fail);
  });
}
addEventListener("beforeunload", (event) => {
  if (corrections.isUnsaved() || unsavedAudio || stopRecording) event.preventDefault();
});
connect();
