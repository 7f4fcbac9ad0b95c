// Small helpers for the page. Text goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, text = "", className = "", style = {}) {
  const node = Object.assign(document.createElement(tag), { textContent: text, className });
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  return node;
}

/** Show a message in an element, or hide the element if there is none. */
export function tell(id, message) {
  Object.assign($(id), { textContent: message ?? "", hidden: !message });
}

export function download(content, name) {
  const link = element("a");
  link.href = URL.createObjectURL(content instanceof Blob ? content : new Blob([content]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}
