"""The public names, for type checkers and editors. __init__.py loads each on first use."""

from .api import evaluate as evaluate
from .api import replay as replay
from .core.cases import Case as Case
from .core.corpus import Passage as Passage
from .core.dataset import TermList as TermList
from .core.description import Branch as Branch
from .core.description import Description as Description
from .core.errors import InputError as InputError
from .core.hits import Hit as Hit
from .core.verdicts import NotChecked as NotChecked
from .core.verdicts import Verdict as Verdict
from .evaluation.results import Result as Result
from .evaluation.runs import Run as Run
from .features.health.extra import HealthContext as HealthContext
from .report.report import Report as Report
