from .estimators.ensembles import SubsetEnsembleClassifier as SubsetEnsembleClassifier
from .estimators.ensembles import SubsetEnsembleRegressor as SubsetEnsembleRegressor
from .estimators.selector import SubsetSelector as SubsetSelector
from .learners.base import Inputs as Inputs
from .learners.base import Learner as Learner
from .learners.base import Sample as Sample
from .metrics.metric import Metric as Metric
