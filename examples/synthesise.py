"""Synthesise the example speech, with two Piper voices.

    pip install piper-tts huggingface-hub
    python examples/synthesise.py

The voices read in a level tone: the files show the commands at work, not the range of emotions.
"""

from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice

LINES = {
    "greeting": ("ljspeech", "Good morning, and thank you for calling us today."),
    "complaint": ("john", "This is the third time that my order has gone missing!"),
    "apology": ("ljspeech", "I am very sorry to hear that you had to wait so long."),
    "thanks": ("john", "Well that is wonderful news for all of us!"),
}
RATE = 16_000


def speak(voice: str, text: str, path: Path) -> None:
    model = f"en/en_US/{voice}/medium/en_US-{voice}-medium.onnx"
    files = [hf_hub_download("rhasspy/piper-voices", name) for name in (model, f"{model}.json")]
    chunks = list(PiperVoice.load(*files).synthesize(text))
    samples = 0.5 * np.concatenate([chunk.audio_float_array for chunk in chunks])
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = chunks[0].sample_rate
    with av.open(path, "w") as container:
        stream = container.add_stream("flac", RATE, layout="mono")
        container.mux(stream.encode(frame) + stream.encode(None))


if __name__ == "__main__":
    for name, (voice, text) in LINES.items():
        speak(voice, text, Path(__file__).parent / f"{name}.flac")
