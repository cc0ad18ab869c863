from treeforge._kernels.table.layout import Sparse, SparseIndex

class SparseEntries:
    def __init__(self, table: Sparse, index: SparseIndex) -> None: ...
