"""statsforecast's interface, on mote's forecasters:

from mote.statsforecast import StatsForecast
from mote.statsforecast.models import AutoARIMA

StatsForecast(models=[AutoARIMA(season_length=12)], freq="MS").forecast(df=df, h=12, level=[95])
"""

from mote.statsforecast._core import StatsForecast
from mote.statsforecast.models import (
    ARIMA,
    AutoARIMA,
    AutoRegressive,
    HistoricAverage,
    Naive,
    Preset,
    RandomWalkWithDrift,
    SeasonalNaive,
)

__all__ = [
    "ARIMA", "AutoARIMA", "AutoRegressive", "HistoricAverage", "Naive", "Preset", "RandomWalkWithDrift",
    "SeasonalNaive", "StatsForecast",
]  # fmt: skip
