"""`meltrans batch`: a collection of any size, on Ray Data."""

from meltrans.errors import require_extra

require_extra("ray", "ray", "pyarrow")
