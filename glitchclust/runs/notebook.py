"""How a notebook shows a run."""

from html import escape

import pandas as pd

_COLUMNS = ["name", "size", "share", "new", "snr", "peak_frequency", "bandwidth", "duration"]
_ROWS = 60


def titled_table(title: str, clusters: pd.DataFrame) -> str:
    table = clusters[_COLUMNS].to_html(
        index=False,
        na_rep="",
        float_format="{:.4g}".format,
        formatters={"share": "{:.1%}".format},
        max_rows=_ROWS,
        classes=["tex2jax_ignore", "mathjax_ignore"],  # or a name with dollar signs would be set as mathematics
    )
    return f"<div><p><b>{escape(title)}</b></p>{table}</div>"
