class: GalaxyWorkflow
label: Models of methylation change compared
doc: Imports each sample, then ranks models with and without island-wide events.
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
    outputSource: compare/report
  models:
    outputSource: compare/models
  lengths:
    outputSource: compare/lengths
steps:
  import:
    tool_id: methloom_import
    tool_version: 0.1.0+galaxy0
    doc: Read the samples side by side.
    in:
      file: calls
  compare:
    tool_id: methloom_compare
    tool_version: 0.1.0+galaxy0
    doc: Fit and rank the models.
    in:
      files: import/counts
      tree_source|tree: tree
      regions: islands
    state:
      tree_source:
        source: history
