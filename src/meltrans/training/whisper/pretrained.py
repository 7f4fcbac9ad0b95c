"""Whisper's published weights, under the front end's names."""

import re

from safetensors import safe_open

from meltrans.hub import download
from meltrans.nn import Architecture, MelTrans
from meltrans.nn.architecture import UNPRUNED
from meltrans.nn.front_ends import parse_front_end

REVISIONS = {
    "whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "whisper-medium": "abdf7c39ab9d0397620ccaea8974cc764cd0953e",
    "whisper-large-v3": "06f233fe06e710322aca913c1bc4249a0d71fce1",
    "whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
}
THEIR_NAMES = {
    "attention_norm": "self_attn_layer_norm",
    "attention.query": "self_attn.q_proj",
    "attention.key": "self_attn.k_proj",
    "attention.value": "self_attn.v_proj",
    "attention.out": "self_attn.out_proj",
    "feed_forward_norm": "final_layer_norm",
    "up": "fc1",
    "down": "fc2",
}


def pretrained(architecture: Architecture, classes: int) -> MelTrans:
    """A network whose front end has its weights, from the model hub or the hub's local cache.

    It is not pruned, whatever the architecture says, since pruning needs speech.
    """
    architecture = architecture.model_copy(update=UNPRUNED)
    network = MelTrans(architecture, classes).eval()
    family, _ = parse_front_end(architecture.front_end)
    if family == "mel":
        return network
    path = download(f"openai/{family}", "model.safetensors", REVISIONS[family])
    state = {}
    with safe_open(path, "pt") as weights:
        for ours in network.front_end.state_dict():
            theirs = re.sub(r"(?<=\d\.).+(?=\.)", lambda match: THEIR_NAMES[match[0]], ours)
            tensor = weights.get_tensor(f"model.encoder.{theirs}")
            state[ours] = tensor.transpose(1, 2).flatten(1) if tensor.ndim == 3 else tensor
    network.front_end.load_state_dict(state)
    return network
