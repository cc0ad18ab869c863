from treeforge._data.table import Table

class Columns:
    def __init__(self, table: Table) -> None: ...
