"""Writes the Parquet and Excel files in tables/, with pandas, pyarrow, openpyxl and XlsxWriter."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

here = Path(__file__).parent / "tables"
days = pd.to_datetime(["2024-03-30", "2024-03-31", "2024-04-01"])

frame = pd.DataFrame({"y": [1.5, None, -2.25]}, index=days)
frame.to_parquet(here / "indexed.parquet")
frame.tz_localize("Europe/Berlin").to_parquet(here / "zoned.parquet", compression="zstd")
pd.DataFrame({"y": [4.0, 6.0, 5.0]}, index=[7, 2, 9]).to_parquet(here / "filtered.parquet", compression="gzip")
panel = pd.DataFrame({"unique_id": pd.Categorical(list("baba")), "ds": days[[0, 0, 1, 1]], "y": [1, 2, 3, 4]})
panel.to_parquet(here / "panel.parquet", row_group_size=3)

hours = [dt.datetime(2024, 1, 1, hour) for hour in range(3)]
types = {
    "day": pa.array([dt.date(1969, 12, 31), None, dt.date(2024, 2, 29)]),
    "stamp": pa.array(hours, pa.timestamp("ms")),
    "utc": pa.array(hours, pa.timestamp("ns", "UTC")),
    "clock": pa.array([dt.time(9, 30), dt.time(0, 0, 1, 500000), None], pa.time32("ms")),
    "price": pa.array([Decimal("-1.25"), None, Decimal("300.10")], pa.decimal128(12, 2)),
    "id": pa.array([2**64 - 1, 2**64 - 2, 0], pa.uint64()),
    "half": pa.array(np.array([0.5, -2, 8], np.float16)),
    "single": pa.array([0.25, float("nan"), 1024], pa.float32()),
    "ok": pa.array([True, False, None]),
    "list": pa.array([[1], [], [2, 3]]),
    "word": pa.array(["#a", "b,c", None]),
}
pq.write_table(pa.table(types), here / "types.parquet", store_schema=False)
pq.write_table(pa.table({"t": hours, "y": [1, 2, 3]}), here / "spark.parquet", use_deprecated_int96_timestamps=True)

with xlsxwriter.Workbook(here / "report.xlsx") as book:
    book.add_worksheet("Cover").write_column(0, 0, ["Sales report", "Made by the shop"])
    sheet = book.add_worksheet("Sales")
    sheet.merge_range("B1:D1", "Daily sales, 2024")
    sheet.write_row("B3", ["when", "sold", "twice"])
    date, rounded = book.add_format({"num_format": "dd/mm/yy"}), book.add_format({"num_format": '#,##0 "days"'})
    for i, sold in enumerate([1234.5678, 20, 30]):
        sheet.write_datetime(3 + i, 1, days[i], date)
        sheet.write(3 + i, 2, sold, rounded)
        sheet.write_formula(3 + i, 3, f"=2*C{4 + i}", None, 2 * sold)
    sheet.write("B8", "Source: the till")
    book.add_worksheet("Costs").write_column(0, 0, ["cost", 7, 8, 9])

with xlsxwriter.Workbook(here / "mac.xlsx", {"date_1904": True}) as book:
    sheet = book.add_worksheet()
    for i in range(3):
        sheet.write_datetime(i, 0, hours[i], book.add_format({"num_format": 22}))
        sheet.write(i, 1, 10 * i)

panel.sort_values("unique_id").set_index(["unique_id", "ds"]).to_excel(here / "merged.xlsx")

book = openpyxl.Workbook()
for row in [["a", "b"], [1, 5], [4, "=A3*2"], [2, 7]]:
    book.active.append(row)
book.save(here / "uncomputed.xlsx")
