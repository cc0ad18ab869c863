from treeforge._kernels.common.sorting import Sorter
from treeforge._kernels.grow.criteria.base import Criterion

class SplitSearch:
    def __init__(self, criterion: Criterion, sorter: Sorter) -> None: ...
