class: GalaxyWorkflow
label: Differentially methylated regions from MBD-seq or MeDIP-seq
doc: Counts each sample's reads, then compares the two groups.
license: MIT
creator:
  - class: Organization
    name: methloom
inputs:
  controls:
    type: collection
    collection_type: list
    doc: Aligned reads of each control sample.
  cases:
    type: collection
    collection_type: list
    doc: Aligned reads of each case sample.
  genes:
    type: data
    optional: true
    doc: Gene models, as GTF, GFF3 or BED, for annotation.
outputs:
  report:
    outputSource: dmr/report
  regions:
    outputSource: dmr/dmrs
  regions_bed:
    outputSource: dmr/dmrs_bed
  tracks:
    outputSource: dmr/tracks
steps:
  count_controls:
    tool_id: methloom_count
    tool_version: 0.1.0+galaxy0
    doc: Count the control samples side by side.
    in:
      file: controls
  count_cases:
    tool_id: methloom_count
    tool_version: 0.1.0+galaxy0
    doc: Count the case samples side by side.
    in:
      file: cases
  dmr:
    tool_id: methloom_dmr
    tool_version: 0.1.0+galaxy0
    doc: Find the regions that differ.
    in:
      design|control_files: count_controls/counts
      design|case_files: count_cases/counts
      genes: genes
    state:
      design:
        source: groups
        control: control
        case: case
