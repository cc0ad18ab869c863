from treeforge._kernels.tree.arrays import Routing

class Payloads: ...

class PackedForest:
    n_trees: int
    n_features: int
    n_records: int
    total_depth: int
    def __init__(self, routings: list[Routing], n_features: int) -> None: ...
    def pack(self, payloads: Payloads, start: int, stop: int) -> None: ...
