# methloom is on no public channel. Build recipe/ first, which puts it in the local one.
channels:
  - local
  - conda-forge
  - bioconda
dependencies:
  - local::methloom=0.2.0
