from .dataset import Dataset as Dataset
from .errors import InputError as InputError
from .family import Column as Column
from .family import Memory as Memory
from .snapshots.cutting import make_snapshots as make_snapshots
from .transformer import FeatureBank as FeatureBank
