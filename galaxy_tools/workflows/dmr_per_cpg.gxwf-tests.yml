- doc: Two samples in each group, with no sheet
  job:
    calls:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: control_1, path: ../test-data/control_1.cov, filetype: tabular}
        - {class: File, identifier: control_2, path: ../test-data/control_2.cov, filetype: tabular}
        - {class: File, identifier: case_1, path: ../test-data/case_1.cov, filetype: tabular}
        - {class: File, identifier: case_2, path: ../test-data/case_2.cov, filetype: tabular}
    control: control
  outputs:
    regions:
      asserts:
        has_line_matching:
          expression: "chr1\\t.*\\thyp(o|er)\\t.*"
