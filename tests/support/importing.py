"""A file's cases as an import reads them, with all that it says."""

import warnings

from pytest_ragcheck.readers.importing import import_file, import_judged
from pytest_ragcheck.readers.mapping.field_map import CaseMap, fields_from_flags


class Import:
    """The cases of a file, their gold by query, the warnings, and the choices that were printed."""

    def __init__(self, path, *fields, qrels=None, grades=None, passed=()):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            imported = (
                import_judged(path, qrels)
                if qrels
                else import_file(path, CaseMap(fields_from_flags(fields, "--field"), grades or {}, passed))
            )
        self.cases = imported.cases
        self.gold = {case.query: [entry.to_json() for entry in case.gold] for case in self.cases}
        self.said = "\n".join(str(warning.message) for warning in caught)
        self.choices = "\n".join(imported.account)
