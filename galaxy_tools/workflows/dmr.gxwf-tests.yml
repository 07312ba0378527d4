- doc: Two samples in each group
  job:
    controls:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: control_1, path: ../test-data/control_1.bed, filetype: bed}
        - {class: File, identifier: control_2, path: ../test-data/control_2.bed, filetype: bed}
    cases:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: case_1, path: ../test-data/case_1.bed, filetype: bed}
        - {class: File, identifier: case_2, path: ../test-data/case_2.bed, filetype: bed}
  outputs:
    regions:
      asserts:
        has_line_matching:
          expression: "chr1\\t.*\\thyp(o|er)\\t.*"
