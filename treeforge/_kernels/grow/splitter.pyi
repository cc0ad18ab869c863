from treeforge._kernels.grow.constant_features import ConstantFeatures
from treeforge._kernels.grow.feature_codes import FeatureCodes
from treeforge._kernels.grow.settings import Settings

class Splitter:
    def __init__(self, features: FeatureCodes, constants: ConstantFeatures, settings: Settings) -> None: ...
