// Calls to the server.

let key = null;

export function setKey(value) {
  key = value;
}

/** XMLHttpRequest, because fetch cannot report how far an upload has come. */
function call(path, body, { signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(body ? "POST" : "GET", path);
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onerror = () => reject(new Error("The server cannot be reached."));
    request.onabort = () => reject(signal.reason);
    request.onload = () => {
      if (request.status === 200) return resolve(request.responseText);
      const isJson = request.getResponseHeader("Content-Type")?.includes("json");
      const cause = isJson ? JSON.parse(request.responseText).error : `Error ${request.status}`;
      reject(Object.assign(new Error(cause), { status: request.status }));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

async function upload(path, file, options) {
  const form = new FormData();
  form.append("file", file);
  return JSON.parse(await call(path, form, options));
}

export const model = async () => JSON.parse(await call("v1/model"));

export const timeline = (file, split, options) =>
  upload(`v1/timeline?channels=${split ? "split" : "mix"}`, file, options);

export const explain = (file, options) => upload("v1/predict?explain=true", file, options);

export const exported = (format, segments, duration) =>
  call("v1/export", JSON.stringify({ format, segments, duration }));

export function stream(rate) {
  const url = new URL(`v1/stream?sample_rate=${rate}`, location.href.replace(/^http/, "ws"));
  const hex = [...new TextEncoder().encode(key ?? "")].map((b) => b.toString(16).padStart(2, "0"));
  return new WebSocket(url, key ? ["meltrans", `key.${hex.join("")}`] : ["meltrans"]);
}
