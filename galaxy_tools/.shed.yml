name: methloom
owner: methloom
description: DNA methylation dynamics along cell lineages and between groups of samples
long_description: |
  Estimates methylation change and island-wide events along a tree of cell types from bisulfite or
  long-read data, and finds differentially methylated regions in MBD-seq or MeDIP-seq data.
categories:
  - Epigenetics
  - Phylogenetics
type: unrestricted
exclude:
  - workflows
auto_tool_repositories:
  name_template: "{{ tool_id }}"
  description_template: "{{ tool_name }}, of the methloom suite"
suite:
  name: suite_methloom
  description: DNA methylation dynamics along cell lineages and between groups of samples
