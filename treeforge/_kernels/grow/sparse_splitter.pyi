from treeforge._kernels.grow.constant_features import ConstantFeatures
from treeforge._kernels.grow.feature_codes import FeatureCodes
from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.grow.splitter import Splitter
from treeforge._kernels.table.layout import SparseIndex

class SparseSplitter(Splitter):
    def __init__(
        self, features: FeatureCodes, constants: ConstantFeatures, settings: Settings, index: SparseIndex
    ) -> None: ...
