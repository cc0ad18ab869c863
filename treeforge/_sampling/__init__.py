"""The ways to draw each tree's rows."""

from treeforge._sampling.all_rows import AllRows
from treeforge._sampling.bootstrap import Bootstrap
from treeforge._sampling.grouped import Grouped
from treeforge._sampling.honest import Honest
from treeforge._sampling.sampler import Sampler
from treeforge._sampling.stratified import Stratified
from treeforge._sampling.subsample import Subsample
from treeforge._sampling.weighted_subsample import WeightedSubsample

SAMPLERS: dict[str, type[Sampler]] = {
    kind.name: kind for kind in (AllRows, Bootstrap, Grouped, Honest, Stratified, Subsample, WeightedSubsample)
}
