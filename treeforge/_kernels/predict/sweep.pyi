from treeforge._kernels.predict.packing import PackedForest
from treeforge._kernels.predict.walk import Sink
from treeforge._kernels.table.columns import Columns

class SweptForest:
    def sweep(self, table: Columns, sink: Sink, start: int, stop: int) -> None: ...

def plan_sweep(forest: PackedForest) -> SweptForest | None: ...
