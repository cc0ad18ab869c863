"""The ways to draw each tree's rows."""

from treeforge._sampling.all_rows import AllRows
from treeforge._sampling.bootstrap import Bootstrap
from treeforge._sampling.sampler import Sampler

SAMPLERS: dict[str, type[Sampler]] = {sampler.name: sampler for sampler in (AllRows, Bootstrap)}
