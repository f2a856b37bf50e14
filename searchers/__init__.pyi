from .estimators import SubsetEnsembleClassifier as SubsetEnsembleClassifier
from .estimators import SubsetEnsembleRegressor as SubsetEnsembleRegressor
from .learners.base import Inputs as Inputs
from .learners.base import Learner as Learner
from .learners.base import Sample as Sample
from .metrics import Metric as Metric
