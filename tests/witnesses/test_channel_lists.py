import pytest

from glitchclust import GlitchclustError
from glitchclust.inputs.auxiliary.channel_lists import chosen_patterns, unsafe_patterns
from glitchclust.inputs.auxiliary.names import ChannelSet

SAFE = "L1:ASC-X_DQ"
UNSAFE = "L1:OMC-DCPD_B"
LIGO_LIST = f"[Output]\nflow = 4\nqhigh = 60\nchannels =\n\t{SAFE} 2048 safe clean\n\t{UNSAFE} 16384 unsafe clean\n"
HVETO = f"[DEFAULT]\n[auxiliary]\nchannels =\n  {SAFE}\n[safety]\nunsafe-channels =\n  %(IFO)s:OMC-DCPD_B\n"


@pytest.mark.parametrize(
    "text",
    [
        LIGO_LIST,
        LIGO_LIST.replace("unsafe", "unsafeabove2kHz"),
        LIGO_LIST.replace("unsafe", "unknown"),
        LIGO_LIST.replace("\n", "\r"),
        HVETO,
        f"channel,rate,safety\n{SAFE},2048,Safe\n{UNSAFE},16384,UNSAFE\n",
        "# from injections\r\nL1:OMC-DCPD_[A-C]  # all three\r\n",
        "[A-Z]1:OMC-DCPD_[A,B]\n",
    ],
)
def test_a_list_gives_its_unsafe_channels_alone(tmp_path, text):
    (tmp_path / "list").write_text(text)
    listed = ChannelSet(unsafe_patterns(tmp_path / "list"))
    assert UNSAFE in listed and SAFE not in listed and not listed.unmatched([UNSAFE])


@pytest.mark.parametrize("text", ["", "# to come\n\n", "channel\n", "[safety]\nunsafe-channels =\n", "[a]\nb = c\n"])
def test_an_empty_list_is_refused(tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(GlitchclustError, match=r"list\.txt: it lists no channel"):
        unsafe_patterns(tmp_path / "list.txt")


def test_channels_are_chosen_by_name_or_by_file(tmp_path):
    (tmp_path / "list.ini").write_text(LIGO_LIST)
    assert chosen_patterns([str(tmp_path / "list.ini"), "A,B*"]) == ([SAFE, UNSAFE, "A", "B*"], [UNSAFE])
    with pytest.raises(GlitchclustError, match=r"typo\.ini"):
        chosen_patterns("typo.ini")


@pytest.mark.parametrize(
    ("pattern", "channel", "fits"),
    [
        ("H1:OMC-DCPD_[A-C]", "H1:OMC-DCPD_B", True),
        ("H1:OMC-DCPD_[A-C]", "H1:OMC-DCPD_D", False),
        ("H1:OMC-DCPD_[!a-c]", "H1:OMC-DCPD_B", False),
        ("h1_omc[-_]dcpd_?", "H1:OMC-DCPD_B", True),
        ("OMC-*", "H1:OMC-DCPD_B", True),
        ("*:OMC-*", "OMC-DCPD_B", True),
        ("H1:OMC-DCPD_B", "OMC-DCPD_B", True),
        ("H1:OMC-DCPD_B", "L1:OMC-DCPD_B", False),
        ("H1:PEM-WIND", "H1:PEM-WIND.mean", True),
        ("H1:PEM-WIND.mean", "H1:PEM-WIND.max", False),
    ],
)
def test_a_pattern_fits_each_spelling_of_a_channel(pattern, channel, fits):
    assert (channel in ChannelSet([pattern])) == fits
