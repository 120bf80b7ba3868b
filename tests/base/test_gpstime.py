import datetime as dt

import numpy as np
import pytest
from astropy.time import Time
from hypothesis import given
from hypothesis import strategies as st

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import to_gps, to_utc

GW150914 = 1126259462


@pytest.mark.parametrize(
    "time",
    [
        GW150914,
        np.int64(GW150914),
        " 1126259462.0 ",
        "2015-09-14 09:50:45",
        "2015-09-14T09:50:45Z",
        "2015/09/14 09:50:45 UTC",
        "2015-09-14T11:50:45+02:00",
        "2015-09-14 11:50:45 UTC+2",
        "Sep 14 2015 9:50:45 am",
        "14 September 2015, 09:50:45 GMT",
        "14.09.2015 09:50:45",
        "9/14/2015 09:50:45",
        dt.datetime(2015, 9, 14, 9, 50, 45),
        dt.datetime(2015, 9, 14, 4, 50, 45, tzinfo=dt.timezone(dt.timedelta(hours=-5))),
    ],
)
def test_spellings_of_one_time(time):
    assert to_gps(time) == GW150914


def test_a_date_is_its_midnight():
    assert to_gps(dt.date(2015, 9, 14)) == to_gps("2015-09-14") == GW150914 - (9 * 3600 + 50 * 60 + 45)


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("01/02/2019", "ambiguous"),
        ("14/09/15", "ambiguous"),
        ("2019-04-01 15:00 CST", "time zone CST"),
        ("15:00:00", "neither"),
        ("April 2019", "neither"),
        ("2019-02-30", "neither"),
        ("", "neither"),
        ("nan", "not a time"),
        ("1970-01-01", "before GPS"),
    ],
)
def test_what_is_not_one_time_is_refused(time, cause):
    with pytest.raises(GlitchclustError, match=cause):
        to_gps(time)


@given(st.datetimes(dt.datetime(1980, 1, 6), dt.datetime(2024, 1, 1)))
def test_agrees_with_astropy_and_round_trips(moment):
    gps = to_gps(moment.isoformat())
    assert gps == pytest.approx(Time(moment).gps, abs=1e-6)
    assert to_utc([gps])[0] == np.datetime64(moment)


def test_across_a_leap_second():
    utc = to_utc(1167264016 + np.arange(3)).astype("datetime64[s]").astype(str)
    assert utc.tolist() == ["2016-12-31T23:59:59", "2016-12-31T23:59:59", "2017-01-01T00:00:00"]
    assert to_gps("2017-01-01") == 1167264018
