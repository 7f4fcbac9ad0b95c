"""The MelTrans network as plain torch modules. Equation numbers are the paper's.

Shapes: B clips, T samples, N frames, Nx word tokens, D width. Every tensor of frames travels with
`lengths` (B,), and nothing past a clip's length reaches its result.
"""

from meltrans.nn.architecture import Architecture
from meltrans.nn.cue import CueStream
from meltrans.nn.network import Head, MelTrans, Output
from meltrans.nn.relationship import JointingBlock, ObjectEncoder, RelationshipStream, WordEncoder

__all__ = [
    "Architecture",
    "CueStream",
    "Head",
    "JointingBlock",
    "MelTrans",
    "ObjectEncoder",
    "Output",
    "RelationshipStream",
    "WordEncoder",
]
