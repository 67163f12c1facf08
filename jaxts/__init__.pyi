from . import core as core
from . import datasets as datasets
from . import metrics as metrics
from . import plot as plot
from .estimators.dkca import DKCA as DKCA
from .estimators.kmeans import KMeans as KMeans
from .estimators.npe import NPE as NPE
from .estimators.npec import NPEC as NPEC
from .estimators.profile import ShapeProfile as ShapeProfile
from .estimators.sdcts import SDCTS as SDCTS
from .io.files import read as read
from .io.models import load as load
from .io.models import save as save
from .series.dataset import Dataset as Dataset
from .series.windows import cut as cut
from .shapes import compress as compress
from .shapes import feature_points as feature_points
from .shapes import reconstruct as reconstruct
from .shapes import shape_similarity as shape_similarity
from .summary import summarize as summarize
from .sweeps import sweep as sweep

__version__: str
from .estimators.elastic_kmeans import KShape as KShape
from .estimators.elastic_kmeans import TimeSeriesKMeans as TimeSeriesKMeans
