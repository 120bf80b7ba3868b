import numpy as np
import pandas as pd
import pytest
from auxiliary_days import (
    START,
    clear_verdicts,
    glitches,
    triggers,
    verdicts,
    write_table,
)
from shared_files import shared

from glitchclust import witness
from glitchclust.runs.witnesses import union


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    return glitches(rng, blip=300, tomte=200, whistle=200)


def times_of(table, label):
    return table.gps_time[table.label == label].to_numpy()


def test_a_witness_is_found_with_its_lag_share_and_dead_time(rng, table, tmp_path):
    seer = triggers(rng, "L1:A", times_of(table, "blip")[::2], lag=-1.3)
    found = witness(table, write_table(tmp_path, seer, triggers(rng, "L1:B")))
    assert clear_verdicts(found) == {("blip", "L1:A"): "witness"}
    row = found.table.iloc[0]
    assert (row.lag, row.share) == (pytest.approx(-1.3, abs=0.003), pytest.approx(0.5, abs=0.04))
    assert row.dead_time == pytest.approx(row.window * (seer.snr >= row.snr_threshold).sum(), rel=0.05)


def test_the_p_value_is_corrected_for_the_channels_tried(rng, table, tmp_path):
    seer = triggers(rng, "L1:A", times_of(table, "blip")[:20])
    others = [triggers(rng, f"L1:{n}") for n in range(4)]
    alone, among = (witness(table, write_table(tmp_path, seer, *some)).table.p_value[0] for some in ([], others))
    assert among / alone == pytest.approx(5)


def test_echoes_are_told_from_witnesses(rng, table, tmp_path):
    loud = table.snr > 25
    blip = table.label == "blip"
    seen = {
        "L1:ECHO": loud,
        "L1:BLURRED": table.snr * rng.lognormal(0, 0.3, len(table)) > 25,
        "L1:COPY": table.snr > 0,
        "L1:BOTH": loud | blip,
        "L1:LOUD_BLIPS": loud & blip,
        "L1:LISTED-A_B": blip,
        "L1:GDS-CALIB_STRAIN": blip,
    }
    aux = write_table(tmp_path, *(triggers(rng, name, table.gps_time[rows]) for name, rows in seen.items()))
    (tmp_path / "unsafe.txt").write_text("\ufeffchannel\r\nlisted_a_*  # from injections\r\n")
    found = clear_verdicts(witness(table, aux, unsafe=tmp_path / "unsafe.txt"))
    assert {pair for pair in found if found[pair] == "witness"} == {("blip", "L1:BOTH"), ("blip", "L1:LOUD_BLIPS")}
    assert {channel for _, channel in found} == set(seen)


def test_a_copy_of_the_strain_is_an_echo_under_any_name(rng):
    table = glitches(rng, blip=100, tomte=100)
    copy = pd.DataFrame({"time": table.gps_time, "snr": table.snr * rng.lognormal(0, 0.2, len(table))})
    names = ["V1:h_16384Hz", "G1:DER_DATA_H", "H1:LDAS-STRAIN", "K1:DAC-STRAIN_C20", "L1:CAL-DELTAL_EXTERNAL_DQ"]
    aux = {"L1:MY-COPY": copy} | dict.fromkeys([*names, "L1:PEM-STRAINMETER"], table.gps_time)
    assert set(witness(table, aux).vetoes["blip"]) == {"L1:PEM-STRAINMETER"}


def test_an_unlabelled_table_is_one_family(rng, table, tmp_path):
    channels = triggers(rng, "L1:ALL", table.gps_time), triggers(rng, "L1:ECHO", table.gps_time[table.snr > 25])
    found = witness(table.drop(columns="label"), write_table(tmp_path, *channels))
    assert verdicts(found) == {("all", "L1:ALL"): "witness", ("all", "L1:ECHO"): "echo"}


def test_a_tables_episodes_count_once(rng, tmp_path):
    train = pd.DataFrame({"gps_time": START + 15.0 * np.arange(40)})
    aux = write_table(tmp_path, triggers(rng, "L1:A", train.gps_time))
    assert clear_verdicts(witness(train, aux)) and not clear_verdicts(witness(train.assign(episode=7), aux))


@pytest.mark.parametrize("differ", [True, False])
def test_two_causes_are_noted_with_the_feature_that_parts_them(rng, table, tmp_path, differ):
    blips = table[table.label == "blip"]
    first = blips.iloc[0::3]
    second = blips.iloc[1::3]
    table["peak_frequency"] = 100.0 + 60 * differ * table.index.isin(second.index)
    table["snr"] = 10.0
    seen = {"L1:A": first, "L1:A_AGAIN": first[:40], "L1:B": second}
    aux = write_table(tmp_path, *(triggers(rng, name, rows.gps_time) for name, rows in seen.items()))
    (pair,) = witness(table, aux).causes.itertuples()
    assert {pair.channel, pair.other_channel} == {"L1:A", "L1:B"}
    assert pair.feature == "peak_frequency" * differ
    assert not differ or {pair.median, pair.other_median} == {100, 160}


def test_the_real_sets_give_their_known_answers():
    real = shared("data/auxiliary")
    day = witness(next(real.glob("hveto_day/*RAW*")), real / "hveto_day/*WINNER*")
    assert list(verdicts(day).values()) == ["witness"] * 8
    transmon = witness(real / "transmon/glitches.csv", real / "transmon/aux.csv").table.set_index("family")
    assert transmon.share["Scattered_Light"] > 10 * transmon.chance_share["Scattered_Light"]
    seen = set(transmon.index)
    assert "Scattered_Light" in seen and not seen & {"Blip", "Tomte", "Koi_Fish"}
    related = witness(real / "ground/glitches.csv", trends=real / "ground/trends.hdf5").trends.query("related")
    assert "BLRMS_1_3" in related.channel[related.family == "None_of_the_Above"].iloc[0]
    assert "Blip" not in set(related.family)


def test_held_out_figures_follow_the_padding_and_the_union(rng, table, tmp_path):
    blips = times_of(table, "blip")
    aux = write_table(tmp_path, triggers(rng, "L1:A", blips[0::3]), triggers(rng, "L1:B", blips[1::3], lag=1.0))
    vetoes = witness(table, aux).vetoes["blip"]
    one = vetoes["L1:A"].held_out_figures(blips)
    both = union(vetoes.values()).held_out_figures(blips)
    assert (one.efficiency, both.efficiency) == pytest.approx((1 / 3, 2 / 3), abs=0.03)
    assert one.dead_time == pytest.approx(np.diff(vetoes["L1:A"].active).sum(), rel=0.5)
    assert vetoes["L1:A"].padded(0.5).held_out_figures(blips).dead_time == pytest.approx(500, rel=0.1)


def test_a_coincidence_of_one_stretch_has_no_held_out_efficiency(rng, table, tmp_path):
    blips = times_of(table, "blip")
    found = witness(table, write_table(tmp_path, triggers(rng, "L1:A", blips[:7], own=2000, scatter=1e-4)))
    assert found.table.seen[0] >= 7
    assert found.vetoes["blip"]["L1:A"].held_out_figures(blips).efficiency < 2 / len(blips)
