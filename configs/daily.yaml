# A day's Omicron triggers, sorted into the families of the day before. Paths are relative to this file.
strain: frames.lcf
channel: L1:GDS-CALIB_STRAIN
triggers: omicron/*.h5
segments: observing.txt
catalog: yesterday
out: today
