"""The public names, for type checkers and editors. __init__.py loads each on first use."""

from .api import evaluate as evaluate
from .checks.health.context import HealthContext as HealthContext
from .errors import InputError as InputError
from .model.branches import Branch as Branch
from .model.cases import Case as Case
from .model.corpus import Passage as Passage
from .model.description import Description as Description
from .model.hits import Hit as Hit
from .model.terms import TermList as TermList
from .model.verdicts import NotChecked as NotChecked
from .model.verdicts import Verdict as Verdict
from .reports.report import Report as Report
from .running.results import Result as Result
from .running.runs import Run as Run
