"""Making a model: augmentation, the loop, calibration, export and cross-validation."""

import os

from meltrans.errors import require_extra

# By default OpenMP threads spin so long that one other busy program slows training tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

require_extra("train", "torch", "lightning_fabric", "onnxscript", "sklearn")
