from . import core as core
from . import datasets as datasets
from . import metrics as metrics
from . import plot as plot
from .data.dataset import Dataset as Dataset
from .data.files import read as read
from .data.windows import cut as cut
from .estimators.dkca import DKCA as DKCA
from .estimators.kmeans import KMeans as KMeans
from .estimators.npe import NPE as NPE
from .estimators.npec import NPEC as NPEC
from .estimators.profile import ShapeProfile as ShapeProfile
from .estimators.sdcts import SDCTS as SDCTS
from .persistence import load as load
from .persistence import save as save
from .shapes import compress as compress
from .shapes import feature_points as feature_points
from .shapes import reconstruct as reconstruct
from .shapes import shape_similarity as shape_similarity
from .summary import summarize as summarize
from .sweeps import sweep as sweep

__version__: str
