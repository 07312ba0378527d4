name: methloom
owner: methloom
description: DNA methylation dynamics along cell lineages and between groups of samples
long_description: |
  Infers trees and clones from methylation, estimates change and island-wide events along a tree of
  cell types, and finds differentially methylated regions in per-CpG, MBD-seq or MeDIP-seq data.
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
