// Audio in the browser: decoding for the waveform, WAV files, and the microphone.

import { stream } from "./api.js";

export const RATE = 16000;

/** The samples, or null if this browser cannot decode the file. */
export async function decode(file) {
  try {
    return await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await file.arrayBuffer());
  } catch {
    return null;
  }
}

const toPcm = (sample) => Math.max(-32768, Math.min(32767, Math.round(sample * 32768)));

function wav(parts, channels, rate, name) {
  const size = parts.reduce((sum, part) => sum + part.byteLength, 0);
  const u32 = (...values) => new Uint32Array(values);
  const u16 = (...values) => new Uint16Array(values);
  const format = [u32(16), u16(1, channels), u32(rate, 2 * channels * rate), u16(2 * channels, 16)];
  const header = ["RIFF", u32(36 + size), "WAVEfmt ", ...format, "data", u32(size)];
  return new File([...header, ...parts], name, { type: "audio/wav" });
}

/** One segment as a file, so that asking for its cues does not upload the whole recording again. */
export function excerpt(buffer, { start, end, channel }) {
  const all = [...Array(buffer.numberOfChannels).keys()];
  const rows = (channel === null ? all : [Math.min(channel, all.length - 1)]).map((c) =>
    buffer.getChannelData(c).subarray(Math.round(start * RATE), Math.round(end * RATE)),
  );
  const pcm = new Int16Array(rows.length * rows[0].length);
  rows.forEach((row, c) => row.forEach((sample, i) => (pcm[i * rows.length + c] = toPcm(sample))));
  return wav([pcm], rows.length, RATE, "segment.wav");
}

/** Stream the microphone to the server. Resolves to a function that stops, and gives the file. */
export async function record(onSegment, onError) {
  if (!navigator.mediaDevices) throw new Error("Browsers give the microphone only to HTTPS and localhost.");
  // The browser's clean-up of calls would flatten the very things that carry emotion.
  const audio = { channelCount: 1, echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const microphone = await navigator.mediaDevices.getUserMedia({ audio });
  const context = new AudioContext();
  await context.audioWorklet.addModule("static/capture.js");
  const socket = stream(context.sampleRate);
  const parts = [];
  let sent = 0;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    message.error ? onError(new Error(message.error)) : onSegment(message);
  };
  socket.onerror = () => onError(new Error("No live readings: the server is busy or away. Recording goes on."));
  const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", options);
  capture.port.onmessage = ({ data }) => {
    parts.push(Int16Array.from(data, toPcm));
    while (socket.readyState === WebSocket.OPEN && sent < parts.length) socket.send(parts[sent++]);
  };
  context.createMediaStreamSource(microphone).connect(capture);

  return () => {
    socket.onmessage = socket.onerror = capture.port.onmessage = null;
    socket.close();
    microphone.getTracks().forEach((track) => track.stop());
    context.close();
    const stamp = new Date().toISOString().slice(0, 19).replace(/[T:]/g, "-");
    return wav(parts, 1, context.sampleRate, `recording-${stamp}.wav`);
  };
}
