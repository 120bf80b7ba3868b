# The version of glitchclust that wrote this file.
version: "0.3.0"
# Strain: files, folders, globs, LAL caches or FFL lists.
strain: []
# Channel name; null picks the only strain channel.
channel: null
# Detector, such as L1. With no strain, its open data is fetched.
detector: null
# Trigger files, folders, globs or caches; none searches the strain.
triggers: []
# Cut-outs around glitches (.h5 or .npy), in place of strain.
snippets: <in memory>
# Sample rate in Hz of snippets that do not state it.
snippet_rate: 4096.0
# An earlier run whose families keep their names.
catalog: <in memory>
# Tables of times and labels, which name the families.
examples: []
# First time to analyse, as GPS or UTC.
start: null
# Last time to analyse, as GPS or UTC.
end: null
# Segment files; only times within them are analysed.
segments: []
# GWOSC quality flags that must pass, such as BURST_CAT2.
quality:
- DATA
# Also analyse times that GWOSC marks as transient hardware injections.
keep_injections: false
# Skip glitches below this SNR.
min_snr: null
# Skip glitches above this SNR.
max_snr: null
# Skip glitches that peak below this frequency, in Hz.
min_frequency: null
# Skip glitches that peak above this frequency, in Hz.
max_frequency: null
# The run folder to write.
out: null
# Folder for finished work; null is .glitchclust-cache beside the run folder.
cache: null
# Seed of every random choice.
seed: 0
# Cores to use; null uses all. The result does not depend on it.
workers: 1
# Address of a Dask scheduler (needs the dask extra).
scheduler: null

# Whitening and the trigger search.
signal:
  # Rate in Hz at which glitches are analysed.
  sample_rate: 1024
  # Data below this frequency, in Hz, is ignored.
  low_frequency: 10.0
  # Tile SNR at which the search raises a trigger.
  search_snr: 7.5

# The mixture model.
model:
  # families: shapes vary within a family. templates: one waveform repeats.
  likelihood: families
  # pitman_yor; mfm, a mixture of finite mixtures; or bic, the finite mixture with the best BIC.
  prior: pitman_yor
  # Pitman-Yor concentration; null infers it.
  concentration: null
  # Pitman-Yor discount; null infers it.
  discount: null
  # Prior mass of the noise atom; null infers it.
  noise_mass: null
  # Prior mass of all catalogue atoms; null infers it.
  catalog_mass: null
  # Depth of the valley that parts two families; 1 is the level of the test.
  valley: 1.0

# The Gibbs sampler.
sampler:
  # Independent chains.
  chains: 2
  # Sweeps of each chain; the first half is burn-in.
  sweeps: 40
  # Chains that disagree sample on, up to this many sweeps.
  max_sweeps: 80
  # Glitches seated by the sampler; the rest by its predictive.
  max_glitches: 3000

# Dask workers from a batch system (needs the dask extra).
batch:
  # htcondor or slurm; null runs on this machine.
  system: null
  # Jobs to submit.
  jobs: 4
  # Cores of each job.
  cores: 1
  # Memory of each job.
  memory: 2GB
  # Disk of each HTCondor job.
  disk: 1GB
  # Further lines of the job script, such as an accounting group.
  directives: []
  # Python as the jobs see it, with the same glitchclust; null is this one.
  python: null
  # Seconds without any worker, also of a `scheduler`, before the run stops.
  wait: 1800.0
