- doc: Three cell types
  job:
    calls:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: right, path: ../test-data/right.cov, filetype: tabular}
        - {class: File, identifier: stem, path: ../test-data/stem.cov, filetype: tabular}
        - {class: File, identifier: left, path: ../test-data/left.cov, filetype: tabular}
    tree: {class: File, path: ../test-data/tree.nwk, filetype: newick}
    islands: {class: File, path: ../test-data/islands.bed, filetype: bed}
  outputs:
    branches:
      asserts:
        has_line_matching:
          expression: "left\\tstem\\t.*"
