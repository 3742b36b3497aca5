from .data.dataset import Dataset as Dataset
from .data.variables import Variable as Variable
from .support.errors import ImpossibleEvidenceError as ImpossibleEvidenceError
from .support.errors import InputError as InputError
from .support.errors import LimitError as LimitError
from .support.errors import WitnessError as WitnessError
