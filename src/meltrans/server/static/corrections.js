// The labels that the user has corrected, over all recordings opened on this page.

import { exported } from "./api.js";
import { $, download } from "./dom.js";

const corrected = new Map();
let unsaved = false;

const keyOf = ({ path, channel, start }) => JSON.stringify([path, channel, start]);

export const get = (segment) => corrected.get(keyOf(segment))?.label;

export const isUnsaved = () => unsaved;

/** An empty label takes the correction back. */
export function set(segment, label) {
  label ? corrected.set(keyOf(segment), { ...segment, label }) : corrected.delete(keyOf(segment));
  show(corrected.size > 0);
}

export async function save() {
  download(await exported("manifest", [...corrected.values()], 0), "corrections.csv");
  show(false);
}

function show(changed) {
  unsaved = changed;
  $("corrections").hidden = !corrected.size;
  const noun = corrected.size === 1 ? "correction" : "corrections";
  $("count").textContent = `${corrected.size} ${noun}, ${unsaved ? "not yet saved" : "saved"}`;
}
