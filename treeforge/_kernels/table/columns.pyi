from treeforge._kernels.table.layout import Table

class Columns:
    def __init__(self, table: Table) -> None: ...
