# Glitches that repeat one waveform, such as those of a relay or a digital fault. Give the input as an option.
signal:
  sample_rate: 2048
  low_frequency: 20
model:
  likelihood: templates
