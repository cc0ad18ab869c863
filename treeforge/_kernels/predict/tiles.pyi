from treeforge._kernels.table.layout import Dense, Sparse

class Rows:
    n_rows: int
    n_features: int
    n_cells: int

class DenseRows(Rows):
    def __init__(self, table: Dense) -> None: ...

class SparseRows(Rows):
    def __init__(self, table: Sparse) -> None: ...
