from treeforge._kernels.criteria.base import Criterion
from treeforge._kernels.sorting import Sorter

class Contest:
    def __init__(self, criterion: Criterion, sorter: Sorter) -> None: ...
