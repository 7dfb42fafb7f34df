"""A model of the library that was fitted on arrays."""

import json
import weakref
from collections.abc import Mapping
from ctypes import c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipsm._job import Job
from ipsm._library import Points, library
from ipsm._options import set_option

# In C order, as the library reads it.
Doubles = NDArray[np.float64]


def address(array: Doubles | None) -> int | None:
    return None if array is None else array.ctypes.data


def points(covariates: Doubles, coordinates: Doubles | None) -> Points:
    return Points(*covariates.shape, address(covariates), address(coordinates))


class Model:
    """It never changes, and is pickled as the text of its model file."""

    def __init__(self, job: Job, make: Any, *arguments: Any) -> None:
        self._handle = c_void_p()
        # Another thread may still predict while Python exits.
        weakref.finalize(self, library.ipsm_model_free, self._handle).atexit = False
        job.call(make, *arguments, self._handle)
        self.description: dict[str, Any] = json.loads(library.ipsm_model_describe(self._handle))

    def saved(self) -> bytes:
        return bytes(library.ipsm_model_save(self._handle))

    def __reduce__(self) -> Any:
        return load, (self.saved(),)

    def predict(
        self, covariates: Doubles, coordinates: Doubles | None, threads: int | None
    ) -> dict[str, Doubles]:
        names = self.description["results"]
        results = np.empty((len(names), len(covariates)))
        with Job("fit") as job:
            set_option(job, "threads", threads)
            at = points(covariates, coordinates)
            job.call(library.ipsm_model_predict, self._handle, at, address(results))
        return dict(zip(names, results, strict=True))


def fit(
    options: Mapping[str, Any],
    covariates: Doubles,
    coordinates: Doubles | None,
    values: Doubles,
    weights: Doubles | None,
) -> Model:
    with Job("fit") as job:
        for name, value in options.items():
            set_option(job, name, value)
        at = points(covariates, coordinates)
        return Model(job, library.ipsm_model_fit, at, address(values), address(weights))


def load(saved: bytes) -> Model:
    with Job("fit") as job:
        return Model(job, library.ipsm_model_load, saved)
