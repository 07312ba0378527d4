# conda build -c conda-forge -c bioconda recipe
package:
  name: methloom
  version: 0.2.0

source:
  git_url: ..

build:
  number: 0
  noarch: python
  script: "{{ PYTHON }} -m pip install . --no-deps --no-build-isolation --no-cache-dir -vv"
  entry_points:
    - methloom = methloom.cli:main
  run_exports:
    - "{{ pin_subpackage('methloom', max_pin='x.x') }}"

requirements:
  host:
    - python >=3.14
    - hatchling >=1.27
    - pip
  run:
    - python >=3.14
    - arviz-stats >=0.8
    - click >=8.2
    - python-isal >=1.8
    - jinja2 >=3.1
    - jsonschema >=4.18
    - matplotlib-base >=3.10.5
    - numba >=0.63
    - numpy >=2.3.2
    - platformdirs >=4
    - pluggy >=1.5
    - polars >=1.36.1
    - pysam >=0.24
    - pyyaml >=6.0.3
    - rich >=13
    - scipy >=1.16.1
    - threadpoolctl >=3.5
  # Only Excel workbooks need it, and not every mirror of conda-forge has it for Python 3.14.
  run_constrained:
    - fastexcel >=0.16

test:
  imports:
    - methloom
  commands:
    - methloom demo
    - methloom export galaxy

about:
  summary: DNA methylation dynamics along cell lineages and between groups of samples
  license: MIT
  license_family: MIT
  license_file: LICENSE
