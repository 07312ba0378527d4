class: GalaxyWorkflow
label: Methylation change along a cell lineage
doc: Imports each sample, then estimates branch lengths and island-wide events.
license: MIT
creator:
  - class: Organization
    name: methloom
inputs:
  calls:
    type: collection
    collection_type: list
    doc: Methylation calls or reads of each sample, named as in the tree.
  tree:
    type: data
    doc: The rooted tree, as Newick or NEXUS.
  islands:
    type: data
    format: bed
    doc: The CpG islands.
outputs:
  report:
    outputSource: lineage/report
  branches:
    outputSource: lineage/branches
  events:
    outputSource: lineage/events
  fitted_tree:
    outputSource: lineage/fitted_tree
steps:
  import:
    tool_id: methloom_import
    tool_version: 0.1.0+galaxy0
    doc: Read the samples side by side.
    in:
      file: calls
  lineage:
    tool_id: methloom_lineage
    tool_version: 0.1.0+galaxy0
    doc: Fit the model along the tree.
    in:
      files: import/counts
      tree_source|tree: tree
      regions: islands
    state:
      tree_source:
        source: history
