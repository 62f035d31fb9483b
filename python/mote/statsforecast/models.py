"""The models that mote and statsforecast share, under statsforecast's names, and any other of mote's as a `Preset`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mote._errors import UsageError


class Preset:
    """A model of `mote.kalman.forecast`, such as "auto" or "trend", with any keywords of that, such as `transform`."""

    uses_exog = True

    def __init__(
        self, preset: str = "auto", season_length: float | str | Sequence[float | str] | None = None,
        alias: str | None = None, **options: Any,
    ) -> None:  # fmt: skip
        self.alias = alias or preset
        self.options = {"preset": preset, "season": season_length, **options}

    def __repr__(self) -> str:
        return self.alias


def _check(others: Mapping[str, Any], **defaults: Any) -> None:
    """Refuses statsforecast's other arguments, unless they are at the values that mote has too."""
    defaults |= {"prediction_intervals": None, "distribution": "normal", "biasadj": False}
    for name, value in others.items():
        if name not in defaults:
            raise UsageError(f"mote's model takes no `{name}`")
        if value != defaults[name]:
            raise UsageError(f"mote's model takes only `{name}={defaults[name]!r}`")


class AutoARIMA(Preset):
    """The ARIMA model that the stepwise search of Hyndman and Khandakar (2008) finds. `blambda` is a Box-Cox power."""

    def __init__(
        self, *, season_length: int = 1, seasonal: bool = True, blambda: float | None = None, alias: str = "AutoARIMA",
        **others: Any,
    ) -> None:  # fmt: skip
        limits = {"max_p": 5, "max_q": 5, "max_P": 2, "max_Q": 2, "max_d": 2, "max_D": 1, "d": None, "D": None}
        search = {"stepwise": True, "approximation": False, "ic": "aicc", "test": "kpss", "trace": False}
        _check(others, **limits, **search, stationary=False, allowdrift=True, allowmean=True)
        super().__init__("autoarima", season_length if seasonal else 1, alias, transform=blambda)


class ARIMA(Preset):
    """An ARIMA model of given orders, fitted by its exact likelihood. Without differences it has a mean."""

    def __init__(
        self,
        order: Sequence[int] = (0, 0, 0),
        season_length: int = 1,
        seasonal_order: Sequence[int] = (0, 0, 0),
        include_mean: bool = True,
        include_drift: bool = False,
        include_constant: bool | None = None,
        blambda: float | None = None,
        *,
        alias: str = "ARIMA",
        **others: Any,
    ) -> None:
        _check(others, method="ML" if others.get("method") == "ML" else "CSS-ML", fixed=None)
        differences = order[1] + seasonal_order[1]
        if include_constant is not None:
            include_mean, include_drift = include_constant, include_constant and differences == 1
        if differences == 0 and not include_mean:
            raise UsageError("`include_mean=False` is not supported: in mote, a model without differences has a mean")
        if any(seasonal_order) and season_length < 2:
            raise UsageError("`seasonal_order` needs a `season_length` of 2 or more")
        preset = "arima({},{},{})".format(*order)
        if any(seasonal_order):
            preset += "({},{},{})[{}]".format(*seasonal_order, season_length)
        super().__init__(preset + ("+drift" if include_drift else ""), None, alias, transform=blambda)


class AutoRegressive(ARIMA):
    """An autoregression on all the lags up to `lags`."""

    def __init__(self, lags: int, *, alias: str = "AutoRegressive", **others: Any) -> None:
        if not isinstance(lags, int):
            raise UsageError("a list of `lags` is not supported: give the longest, and mote takes all up to it")
        super().__init__((lags, 0, 0), alias=alias, **others)


class Naive(ARIMA):
    """The last value: a random walk."""

    uses_exog = False

    def __init__(self, alias: str = "Naive", **others: Any) -> None:
        super().__init__((0, 1, 0), alias=alias, **others)


class SeasonalNaive(ARIMA):
    """The value of one season before."""

    uses_exog = False

    def __init__(self, season_length: int, alias: str = "SeasonalNaive", **others: Any) -> None:
        order, seasonal = ((0, 1, 0), (0, 0, 0)) if season_length == 1 else ((0, 0, 0), (0, 1, 0))
        super().__init__(order, season_length, seasonal, alias=alias, **others)


class RandomWalkWithDrift(ARIMA):
    """The line through the first value and the last."""

    uses_exog = False

    def __init__(self, alias: str = "RWD", **others: Any) -> None:
        super().__init__((0, 1, 0), include_drift=True, alias=alias, **others)


class HistoricAverage(ARIMA):
    """The mean of the values."""

    uses_exog = False

    def __init__(self, alias: str = "HistoricAverage", **others: Any) -> None:
        super().__init__(alias=alias, **others)


def _lacking(name: str) -> Any:
    if name[:1].isupper():  # An AttributeError would lose its message in an import statement.
        raise ImportError(
            f"mote has no {name}. It has ARIMA, AutoARIMA, AutoRegressive, HistoricAverage, Naive, RandomWalkWithDrift "
            'and SeasonalNaive; and Preset("auto"), Preset("damped") and its other structural models'
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not TYPE_CHECKING:
    __getattr__ = _lacking
