# Search two hours of LIGO Livingston's open data, without the times that the burst searches veto.
detector: L1
start: 2019-04-02 00:00
end: 2019-04-02 02:00
quality: [DATA, BURST_CAT2]
min_snr: 8
