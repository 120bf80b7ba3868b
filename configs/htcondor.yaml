# Read and measure the strain in HTCondor jobs; see docs/running.md. Give the input as an option.
batch:
  system: htcondor
  jobs: 20
  cores: 2
  memory: 4GB
  directives:
    - accounting_group = your.group
