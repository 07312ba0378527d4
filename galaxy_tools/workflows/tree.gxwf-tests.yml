- doc: Four samples
  job:
    calls:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: control_1, path: ../test-data/control_1.cov, filetype: tabular}
        - {class: File, identifier: control_2, path: ../test-data/control_2.cov, filetype: tabular}
        - {class: File, identifier: case_1, path: ../test-data/case_1.cov, filetype: tabular}
        - {class: File, identifier: case_2, path: ../test-data/case_2.cov, filetype: tabular}
  outputs:
    clones:
      asserts:
        has_n_lines:
          n: 5
