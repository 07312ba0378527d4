- doc: Two samples in each group
  job:
    reads:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: control_1, path: ../test-data/control_1.bed, filetype: bed}
        - {class: File, identifier: control_2, path: ../test-data/control_2.bed, filetype: bed}
        - {class: File, identifier: case_1, path: ../test-data/case_1.bed, filetype: bed}
        - {class: File, identifier: case_2, path: ../test-data/case_2.bed, filetype: bed}
    sheet: {class: File, path: ../test-data/groups.csv, filetype: csv}
    control: control
  outputs:
    regions:
      asserts:
        has_line_matching:
          expression: "chr1\\t.*\\thyp(o|er)\\t.*"
